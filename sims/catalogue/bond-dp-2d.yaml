# Bond directed percolation in 2+1 dimensions: each of a site's four parents reaches it with chance p.
lattice: square
spin: [0, 1]
parameters: {p: 0.5}
control: p
rule:
  - {from: 0, to: 1, sites: [[0, 0], [1, 0], [0, 1], [1, 1]], probability: "1 - (1 - p)**count(1)"}
  - {from: 1, to: 0, sites: [[0, 0], [1, 0], [0, 1], [1, 1]], probability: "(1 - p)**count(1)"}
