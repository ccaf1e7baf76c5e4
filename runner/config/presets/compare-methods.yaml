# Accuracy and time of each method on the same configurations of the 3-state Potts model.
methods: [dann, cnn-1d, cnn-2d, siamese, confusion]
seeds: 2
samples: 1000
systems:
  - model: potts
    q: 3
    range: [0.05, 4]
    sizes: [20, 30, 40, 50, 60]
    points: 125
    first_interval: [0.1, 3.9]
