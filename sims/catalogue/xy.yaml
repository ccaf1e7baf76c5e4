# Planar unit vectors: H = −J Σ cos(θi − θj).
lattice: square
spin: xy
parameters: {J: 1}
energy:
  - {neighbours: 1, term: "-J * dot(a, b)"}
