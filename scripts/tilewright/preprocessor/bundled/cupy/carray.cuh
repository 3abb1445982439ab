// What raw kernels include this for. `CArray` and `CIndexer` serve CuPy's generated kernels only.
#pragma once
#include <cupy/float16.cuh>

#define CUPY_FOR(i, n) \
    for (ptrdiff_t i = ptrdiff_t(blockIdx.x) * blockDim.x + threadIdx.x; i < (n); \
         i += ptrdiff_t(gridDim.x) * blockDim.x)
