# A lattice gas at chemical potential mu, in which no two neighbours are both occupied.
# Its order fits sizes that are multiples of 3.
lattice: triangular
spin: [0, 1]
parameters: {mu: 2}
control: mu
energy:
  - {term: "-mu * a"}
  - {neighbours: 1, forbid: "a * b"}
