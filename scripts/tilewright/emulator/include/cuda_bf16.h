// CUDA's bfloat16 types, for the host.
#pragma once
#include "cuda_small_types.h"

TW_SMALL_FLOAT(__nv_bfloat16, bfloat16, Bfloat16)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
