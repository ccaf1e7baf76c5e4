# Toom's rule: each spin takes the majority of itself, north and east, but errs with probability p.
lattice: square
spin: ising
parameters: {p: 0.25}
control: p
range: [0.005, 0.5]
rule:
  - {from: -1, to: 1, sites: [[1, 0], [0, 1]], probability: "1 - p if count(1) == 2 else p"}
  - {from: 1, to: -1, sites: [[1, 0], [0, 1]], probability: "1 - p if count(-1) == 2 else p"}
