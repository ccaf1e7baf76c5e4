methods: [own_network.py:SmallPerceptron]
intervals: first
seeds: 2
samples: 200
systems:
  - {model: bond-dp, sizes: [8, 12, 16], points: 41}
