# tilewright run examples/chemistry.yaml --target cpu
# Needs the `chemistry` extra, which also brings this mechanism. docs/chemistry.md has the keys.
budget: 8
kernels:
  rates:
    mechanism: gri30.yaml
    quantity: production_rates
    scalars: {N: 16384}
  viscosity:
    mechanism: gri30.yaml
    quantity: viscosity
    scalars: {N: 16384}
  conductivity:
    mechanism: gri30.yaml
    quantity: conductivity
    scalars: {N: 16384}
  diffusion:
    mechanism: gri30.yaml
    quantity: diffusion
    scalars: {N: 16384}
