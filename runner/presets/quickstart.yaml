methods: [siamese]
seeds: 2
samples: 300
systems:
  - {model: bond-dp, sizes: [8, 12, 16], points: 41}
