# Spin 1 in a crystal field: H = −J Σ si sj + D Σ si².
lattice: square
spin: [-1, 0, 1]
parameters: {J: 1, D: 0}
energy:
  - {neighbours: 1, term: "-J * a * b"}
  - {term: "D * a**2"}
