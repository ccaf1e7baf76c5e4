cpu_minutes: 1
systems:
  - model: blume_capel.py:BlumeCapel
    anisotropy: 0
    sizes: [8, 12, 16, 24]
