#pragma once
#include <cuda_fp16.h>

TW_HALVES(__nv_bfloat16, __nv_bfloat162, __bf16, float, bfloat16)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
