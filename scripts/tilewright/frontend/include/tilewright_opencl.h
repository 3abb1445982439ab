// Read before every OpenCL source. Clang declares the built-in functions itself.
#pragma clang system_header
#include <opencl-c-base.h>

#undef NAN
#define NAN (__builtin_nanf(""))

// Clang's as_float() is a built-in that libclang shows as a conversion of value.
// As functions, these are told apart by name. There is one for each two types of one size.
#define __builtin_astype(value, type) __tw_as_##type(value)
#define __TW_AS(to, from) to __attribute__((overloadable)) __tw_as_##to(from);
#define __TW_INTEGER(to, from) __TW_AS(to, from) __TW_AS(to, u##from)
#define __TW_BOTH(each, to) each(to) each(u##to)

#ifdef cl_khr_fp64
#define __TW_FP64(declarations) declarations
#else
#define __TW_FP64(declarations)
#endif

#define __TW_1(to) __TW_INTEGER(to, char)
__TW_BOTH(__TW_1, char)

#define __TW_2(to) __TW_INTEGER(to, char2) __TW_INTEGER(to, short)
__TW_BOTH(__TW_2, char2) __TW_BOTH(__TW_2, short)

#define __TW_4(to) __TW_INTEGER(to, char3) __TW_INTEGER(to, char4) __TW_INTEGER(to, short2) \
    __TW_INTEGER(to, int) __TW_AS(to, float)
__TW_BOTH(__TW_4, char3) __TW_BOTH(__TW_4, char4) __TW_BOTH(__TW_4, short2)
    __TW_BOTH(__TW_4, int) __TW_4(float)

#define __TW_8(to) __TW_INTEGER(to, char8) __TW_INTEGER(to, short3) __TW_INTEGER(to, short4) \
    __TW_INTEGER(to, int2) __TW_INTEGER(to, long) __TW_AS(to, float2) \
    __TW_FP64(__TW_AS(to, double))
__TW_BOTH(__TW_8, char8) __TW_BOTH(__TW_8, short3) __TW_BOTH(__TW_8, short4)
    __TW_BOTH(__TW_8, int2) __TW_BOTH(__TW_8, long) __TW_8(float2) __TW_FP64(__TW_8(double))

#define __TW_16(to) __TW_INTEGER(to, char16) __TW_INTEGER(to, short8) __TW_INTEGER(to, int3) \
    __TW_INTEGER(to, int4) __TW_INTEGER(to, long2) __TW_AS(to, float3) __TW_AS(to, float4) \
    __TW_FP64(__TW_AS(to, double2))
__TW_BOTH(__TW_16, char16) __TW_BOTH(__TW_16, short8) __TW_BOTH(__TW_16, int3)
    __TW_BOTH(__TW_16, int4) __TW_BOTH(__TW_16, long2) __TW_16(float3) __TW_16(float4)
    __TW_FP64(__TW_16(double2))

#define __TW_32(to) __TW_INTEGER(to, short16) __TW_INTEGER(to, int8) __TW_INTEGER(to, long3) \
    __TW_INTEGER(to, long4) __TW_AS(to, float8) \
    __TW_FP64(__TW_AS(to, double3)) __TW_FP64(__TW_AS(to, double4))
__TW_BOTH(__TW_32, short16) __TW_BOTH(__TW_32, int8) __TW_BOTH(__TW_32, long3)
    __TW_BOTH(__TW_32, long4) __TW_32(float8)
    __TW_FP64(__TW_32(double3)) __TW_FP64(__TW_32(double4))

#define __TW_64(to) __TW_INTEGER(to, int16) __TW_INTEGER(to, long8) __TW_AS(to, float16) \
    __TW_FP64(__TW_AS(to, double8))
__TW_BOTH(__TW_64, int16) __TW_BOTH(__TW_64, long8) __TW_64(float16) __TW_FP64(__TW_64(double8))

#define __TW_128(to) __TW_INTEGER(to, long16) __TW_FP64(__TW_AS(to, double16))
__TW_BOTH(__TW_128, long16) __TW_FP64(__TW_128(double16))
