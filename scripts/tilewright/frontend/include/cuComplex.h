// CUDA's complex numbers. The original gets this text too.
#ifndef TW_COMPLEX
#define TW_COMPLEX
#define TW_COMPLEX_FUNCTIONS(Complex, T, f) \
    typedef T##2 Complex; \
    __device__ inline Complex make_##Complex(T real, T imaginary) { return {real, imaginary}; } \
    __device__ inline T cuCreal##f(Complex a) { return a.x; } \
    __device__ inline T cuCimag##f(Complex a) { return a.y; } \
    __device__ inline T cuCabs##f(Complex a) { return hypot(a.x, a.y); } \
    __device__ inline Complex cuConj##f(Complex a) { return {a.x, -a.y}; } \
    __device__ inline Complex cuCadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; } \
    __device__ inline Complex cuCsub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; } \
    __device__ inline Complex cuCmul##f(Complex a, Complex b) { \
        return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; \
    } \
    __device__ inline Complex cuCfma##f(Complex a, Complex b, Complex c) { \
        return {a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x}; \
    } \
    __device__ inline Complex cuCdiv##f(Complex a, Complex b) { \
        T scale = 1 / (fabs(b.x) + fabs(b.y)); \
        a = {a.x * scale, a.y * scale}, b = {b.x * scale, b.y * scale}; \
        scale = 1 / (b.x * b.x + b.y * b.y); \
        return {(a.x * b.x + a.y * b.y) * scale, (a.y * b.x - a.x * b.y) * scale}; \
    }
TW_COMPLEX_FUNCTIONS(cuFloatComplex, float, f) TW_COMPLEX_FUNCTIONS(cuDoubleComplex, double, )
typedef cuFloatComplex cuComplex, cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
typedef float cufftReal;
typedef double cufftDoubleReal;
__device__ inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
__device__ inline cuDoubleComplex cuComplexFloatToDouble(cuComplex a) { return {a.x, a.y}; }
__device__ inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
    return {float(a.x), float(a.y)};
}
#endif
