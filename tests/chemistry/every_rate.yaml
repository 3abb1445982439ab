description: Made-up reactions, one for each kind of rate and each of its corner cases.
units: {length: cm, quantity: mol, activation-energy: cal/mol}

phases:
- name: gas
  thermo: ideal-gas
  species:
  - h2o2.yaml/species: [H2, H, OH, H2O, HO2, H2O2, AR]
  - airNASA9.yaml/species: [O2, O, N2, N, 'NO']
  kinetics: gas
  skip-undeclared-third-bodies: true

reactions:
- equation: O + H2 <=> H + OH
  rate-constant: [4.0e4, 2.7, 6000]
- equation: N2 + O <=> NO + N
  rate-constant: [2.0e14, 0, 76000]
- equation: 2 OH <=> O + H2O
  rate-constant: [3.0e13, 0, 0]
  duplicate: true
- equation: 2 OH <=> O + H2O
  rate-constant: [-1.0e12, 0.1, 500]
  negative-A: true
  duplicate: true
- equation: N + O2 => NO + O
  rate-constant: [0, 0, 0]
- equation: 2 O + M <=> O2 + M
  rate-constant: [1.0e17, -1, 0]
  efficiencies: {H2: 2.4, H2O: 15, AR: 0, HE: 0.5}
- equation: 2 N + M <=> N2 + M
  rate-constant: [1.0e15, 0, 0]
  default-efficiency: 0.3
  efficiencies: {N2: 2}
- equation: H + O2 + H2O <=> HO2 + H2O
  rate-constant: [1.0e19, -0.8, 0]
- equation: N + O (+M) <=> NO (+M)
  type: falloff
  low-P-rate-constant: [7.0e16, -0.5, 0]
  high-P-rate-constant: [1.0e12, 0.2, 300]
- equation: 2 OH (+M) <=> H2O2 (+M)
  type: falloff
  low-P-rate-constant: [2.0e18, -0.9, -1700]
  high-P-rate-constant: [7.0e13, -0.4, 0]
  Troe: {A: 0.7, T3: 90, T1: 1800, T2: 5000}
  efficiencies: {H2O: 6}
- equation: H + O2 (+AR) <=> HO2 (+AR)
  type: falloff
  low-P-rate-constant: [7.0e18, -1.2, 0]
  high-P-rate-constant: [5.0e12, 0.4, 0]
  Troe: {A: 0.5, T3: 1.0e-30, T1: 1.0e30}
- equation: H + OH (+M) <=> H2O (+M)
  type: falloff
  low-P-rate-constant: [4.0e22, -2, 0]
  high-P-rate-constant: [2.0e13, 0.2, 0]
  Troe: {A: 0.6, T3: 0, T1: 900, T2: 0}
- equation: 2 H (+M) <=> H2 (+M)
  type: falloff
  low-P-rate-constant: [1.0e18, -1, 0]
  high-P-rate-constant: [1.0e13, 0, 100]
  SRI: {A: 0.5, B: 800, C: 1000}
- equation: O + H (+M) <=> OH (+M)
  type: falloff
  low-P-rate-constant: [5.0e17, -1, 0]
  high-P-rate-constant: [1.0e13, 0, 100]
  SRI: {A: 1.1, B: -200, C: 0, D: 1.3, E: 0.1}
- equation: O + OH (+M) <=> HO2 (+M)
  type: falloff
  low-P-rate-constant: [1.0e17, -0.5, 0]
  high-P-rate-constant: [1.0e13, 0, 0]
  Tsang: {A: 0.95, B: -1.0e-4}
- equation: H + HO2 (+M) <=> 2 OH (+M)
  type: chemically-activated
  low-P-rate-constant: [8.0e13, 0, 600]
  high-P-rate-constant: [4.0e7, 0.5, 2000]
  Troe: {A: 1.7, T3: 430, T1: 2900, T2: 3900}
- equation: H2O2 + H <=> HO2 + H2
  type: pressure-dependent-Arrhenius
  rate-constants:
  - {P: 0.5 atm, A: 1.0e7, b: 2, Ea: 5000}
  - {P: 2 atm, A: 3.0e8, b: 1.6, Ea: 6000}
  - {P: 30 atm, A: 1.0e11, b: 1, Ea: 9000}
- equation: H2O2 + OH <=> HO2 + H2O
  type: pressure-dependent-Arrhenius
  rate-constants:
  - {P: 10 atm, A: 2.0e18, b: 0, Ea: 29000}
  - {P: 1 atm, A: 2.0e12, b: 0, Ea: 400}
  - {P: 1 atm, A: -1.0e11, b: 0.1, Ea: 900}
  - {P: 10 atm, A: 1.0e12, b: 0, Ea: 0}
- equation: NO + H => N + OH
  type: pressure-dependent-Arrhenius
  rate-constants:
  - {P: 1 atm, A: 2.0e14, b: 0, Ea: 49000}
- equation: HO2 + O <=> OH + O2
  type: Chebyshev
  temperature-range: [400, 2500]
  pressure-range: [0.5 atm, 50 atm]
  data:
  - [11.3, -0.8, -0.1, 0.02]
  - [1.2, 0.7, 0.06, -0.02]
  - [0.3, 0.1, 0.04, 0.01]
- equation: H2 + 0.5 O2 => H2O
  rate-constant: [1.0e9, 0, 30000]
  orders: {H2: 0.25, O2: 1.5, AR: -0.3}
  negative-orders: true
  nonreactant-orders: true
- equation: 2 NO => N2 + O2
  rate-constant: [1.0e9, 0, 60000]
  orders: {'NO': 0}
- equation: H2O2 <=> H2O + 0.5 O2
  rate-constant: [1.0e8, 0, 40000]
- equation: 3 H2O2 <=> 6 OH
  rate-constant: [1.0e20, 0, 90000]
