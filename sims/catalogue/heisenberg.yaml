# Unit vectors in space: H = −J Σ Si · Sj.
lattice: cubic
spin: heisenberg
parameters: {J: 1}
energy:
  - {neighbours: 1, term: "-J * dot(a, b)"}
