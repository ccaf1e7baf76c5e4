# The ±J Ising spin glass: H = −Σ Jij si sj, where a bond is −1 with chance p, and otherwise 1.
lattice: cubic
spin: ising
parameters: {p: 0.5}
energy:
  - {neighbours: 1, term: "-J * a * b", random: {J: {values: [1, -1], weights: [1 - p, p]}}}
