# Planar unit vectors at q equally spaced angles: H = −J Σ cos(θi − θj).
lattice: square
spin: {clock: q}
parameters: {q: 6, J: 1}
energy:
  - {neighbours: 1, term: "-J * dot(a, b)"}
