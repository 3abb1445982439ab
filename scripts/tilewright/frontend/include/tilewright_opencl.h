// Read before every OpenCL source. Clang declares the built-in functions itself.
#pragma clang system_header
#include <opencl-c-base.h>

#undef NAN
#define NAN (__builtin_nanf(""))

// Clang's as_float() is a built-in that libclang shows as a conversion of value.
// As functions, these are told apart by name.
#define __builtin_astype(value, type) __tw_as_##type(value)
#define TW_AS(to, from) to __attribute__((overloadable)) __tw_as_##to(from);
#define TW_AS_ANY_WIDTH(to, from) \
    TW_AS(to, from) TW_AS(to##2, from##2) TW_AS(to##3, from##3) TW_AS(to##4, from##4) \
    TW_AS(to##8, from##8) TW_AS(to##16, from##16)
#define TW_AS_FROM(to, integer) TW_AS_ANY_WIDTH(to, integer) TW_AS_ANY_WIDTH(to, u##integer)
#define TW_AS_INTEGERS(integer) TW_AS_FROM(integer, integer) TW_AS_FROM(u##integer, integer)
#define TW_AS_FLOATS(real, integer) \
    TW_AS_INTEGERS(integer) TW_AS_FROM(real, integer) TW_AS_ANY_WIDTH(real, real) \
    TW_AS_ANY_WIDTH(integer, real) TW_AS_ANY_WIDTH(u##integer, real)
TW_AS_INTEGERS(char) TW_AS_INTEGERS(short) TW_AS_FLOATS(float, int) TW_AS_FLOATS(double, long)
