// CUDA's half types, for the host.
#pragma once
#include "cuda_small_types.h"

TW_SMALL_FLOAT(__half, half, Half)
typedef __half half;
typedef __half2 half2;
