# "Study of phase transition of Potts model with Domain Adversarial Neural Network".
methods: [dann]
seeds: 5
samples: 1000
systems:
  - &potts
    model: potts
    q: 3
    range: [0.05, 4]
    sizes: [20, 30, 40, 50, 60]
    points: 125
    first_interval: [0.1, 3.9]
    histogram_test: {size: 20, samples: 100000}
  - {<<: *potts, q: 4, sizes: [20, 30, 40, 50, 60, 120]}
  - {<<: *potts, q: 5}
  - {<<: *potts, q: 7}
  - {<<: *potts, q: 10}
