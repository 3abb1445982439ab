# GRI-Mech 3.0 with enough points to fill a data-centre GPU. See docs/gpu-benchmark.md.
targets: [cuda]
kernels:
  rates:
    mechanism: gri30.yaml
    quantity: production_rates
    scalars: {N: 262144}
  viscosity:
    mechanism: gri30.yaml
    quantity: viscosity
    scalars: {N: 262144}
  diffusion:
    mechanism: gri30.yaml
    quantity: diffusion
    scalars: {N: 262144}
