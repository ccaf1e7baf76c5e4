# Three Ising spins on every triangle: H = −J Σ si sj sk.
# Its order fits sizes that are multiples of 3.
lattice: triangular
spin: ising
parameters: {J: 1}
energy:
  - {sites: [[0, 0], [1, 0], [0, 1]], term: "-J * a * b * c"}
  - {sites: [[1, 1], [1, 0], [0, 1]], term: "-J * a * b * c"}
