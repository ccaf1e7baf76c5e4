# Ising spins whose second neighbours compete with the first: H = −Σ₁ si sj + g Σ₂ si sj.
lattice: square
spin: ising
parameters: {g: 1}
energy:
  - {neighbours: 1, term: "-a * b"}
  - {neighbours: 2, term: "g * a * b"}
