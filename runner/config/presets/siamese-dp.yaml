# Directed percolation as in "Learning phase transitions by siamese neural network".
methods: [siamese]
seeds: 5
samples: 1000
systems:
  - model: bond-dp
    sizes: [8, 16, 32, 48, 64]
    points: 101
    refine: 0
    first_interval: [0.1, 0.9]
    anchors: [0, 0.4, 0.8, 1]
    anchor_scan:  # Fig. 9
      sizes: [32]
      anchors: [0.1, 0.2, 0.3, 0.4, 0.5, 0.62, 0.63, 0.64, 0.65, 0.66, 0.75, 0.8, 0.85, 0.9, 0.95]
