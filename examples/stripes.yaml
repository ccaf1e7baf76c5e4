cpu_minutes: 1
systems:
  - name: stripes
    model:
      lattice: square
      spin: ising
      parameters: {g: 2}
      energy:
        - {neighbours: 1, term: "-a * b"}
        - {neighbours: 2, term: "g * a * b"}
