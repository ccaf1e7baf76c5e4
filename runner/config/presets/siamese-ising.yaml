# The Ising model as in "Learning phase transitions by siamese neural network", section 4.4.
methods: [siamese]
seeds: 5
samples: 1000
systems:
  - model: ising
    range: [1.02, 4.02]
    sizes: [8, 16, 32, 48, 64]
    points: 301
    first_interval: [1.52, 3.52]
    anchors: [1.02, 1.52, 3.52, 4.02]
    anchor_scan: {anchors: [2.27]}  # the peaked curves of Fig. 8(d); they enter no estimate
