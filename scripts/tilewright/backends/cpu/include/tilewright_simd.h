// Vectors of TW_LANES lanes and masks over them, for Tilewright's CPU code.
//
// Arithmetic is the compiler's vector extension. Everything here has a portable form, which is
// what NEON gets; AVX-512 and AVX2 replace the ones for which they have an instruction.
#pragma once
#include "tilewright_scalar.h"

#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512DQ__) && defined(__AVX512BW__)
#define TW_AVX512 1
#endif
#ifdef __AVX2__
#include "tilewright_intrinsics.h"
#endif
#pragma GCC diagnostic ignored "-Wpsabi"
#pragma GCC diagnostic ignored "-Wignored-attributes"

#define TW_VECTOR(name, T) typedef T name __attribute__((vector_size(TW_LANES * sizeof(T))));
TW_VECTOR(vint8, signed char)
TW_VECTOR(vuint8, unsigned char)
TW_VECTOR(vint16, short)
TW_VECTOR(vuint16, unsigned short)
TW_VECTOR(vint32, int)
TW_VECTOR(vuint32, unsigned)
TW_VECTOR(vint64, long long)
TW_VECTOR(vuint64, unsigned long long)
TW_VECTOR(vfloat32, float)
TW_VECTOR(vfloat64, double)
#undef TW_VECTOR

#define TW_EACH_LANE(l) _Pragma("GCC unroll 16") for (int l = 0; l < TW_LANES; l++)

#include "tilewright_registers.h"
#include "tilewright_masks.h"
#include "tilewright_conversions.h"
#include "tilewright_memory.h"
#include "tilewright_wide.h"
#include "tilewright_math.h"
#include "tilewright_interleaved.h"
#include "tilewright_nearby.h"
#include "tilewright_library.h"
#include "tilewright_series.h"
#include "tilewright_exponentials.h"
#include "tilewright_logarithms.h"
#include "tilewright_trigonometry.h"
#include "tilewright_reciprocals.h"
#include "tilewright_together.h"
#include "tilewright_across.h"
