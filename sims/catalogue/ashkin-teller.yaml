# Two Ising spins a site: H = −K Σ (σi σj + τi τj) − K4 Σ σi σj τi τj.
lattice: square
spin: [[1, 1], [1, -1], [-1, 1], [-1, -1]]
parameters: {K: 1, K4: 0.5}
energy:
  - {neighbours: 1, term: "-K * dot(a, b)"}
  - {neighbours: 1, term: "-K4 * a[0] * b[0] * a[1] * b[1]"}
