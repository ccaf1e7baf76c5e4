# A lattice gas on the kagome lattice. Neighbours exclude each other; second neighbours attract.
lattice: kagome
spin: [0, 1]
parameters: {mu: 1, J: 0.3}
control: mu
energy:
  - {term: "-mu * a"}
  - {neighbours: 1, forbid: "a * b"}
  - {neighbours: 2, term: "-J * a * b"}
