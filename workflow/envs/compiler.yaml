# With `--software-deployment-method conda`, jobs take their C++ compiler from here.
# They keep the Python that started the run, which has Tilewright.
channels:
  - conda-forge
dependencies:
  - cxx-compiler
