# The contact process: an active site dies at rate 1, and infects a neighbour at rate lam.
lattice: chain
spin: [0, 1]
parameters: {lam: 1}
control: lam
rule:
  - {from: 1, to: 0, rate: "1"}
  - {from: 0, to: 1, rate: "lam * count(1) / (count(0) + count(1))"}
