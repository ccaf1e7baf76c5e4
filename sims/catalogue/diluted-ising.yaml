# Ising spins on sites that are empty with chance x: H = −Σ si sj.
lattice: cubic
spin: ising
parameters: {x: 0.2}
vacancies: x
energy:
  - {neighbours: 1, term: "-a * b"}
