# The default method on a small budget. It is told nothing but the model.
cpu_minutes: 0.15
systems:
  - {model: bond-dp, sizes: [16, 24, 32, 48, 64]}
