# Ising spins whose bonds are 1 or r, with equal chance: H = −Σ Jij si sj.
lattice: square
spin: ising
parameters: {r: 0.25}
energy:
  - {neighbours: 1, term: "-J * a * b", random: {J: [1, r]}}
