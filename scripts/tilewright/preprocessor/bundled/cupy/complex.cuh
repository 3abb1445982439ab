// CuPy's `complex` is Thrust's, with a few more functions.
#pragma once
#include <thrust/complex.h>

using thrust::complex;

template <class T> __device__ bool isnan(complex<T> z) { return isnan(z.real()) || isnan(z.imag()); }
template <class T> __device__ bool isinf(complex<T> z) { return isinf(z.real()) || isinf(z.imag()); }
template <class T> __device__ bool isfinite(complex<T> z) { return !isnan(z) && !isinf(z); }
template <class T> __device__ complex<T> log1p(complex<T> z) { return log(z + T(1)); }
template <class T> __device__ complex<T> log2(complex<T> z) { return log(z) / T(M_LN2); }
template <class T> __device__ complex<T> expm1(complex<T> z) { return exp(z) - T(1); }
template <class T> __device__ complex<T> rint(complex<T> z) { return {rint(z.real()), rint(z.imag())}; }

// They are ordered as in NumPy: by the real part, and then by the imaginary one.
template <class T> __device__ bool operator<(complex<T> a, complex<T> b) {
    return !isnan(a) && !isnan(b) && (a.real() == b.real() ? a.imag() < b.imag() : a.real() < b.real());
}
template <class T> __device__ bool operator>(complex<T> a, complex<T> b) { return b < a; }
template <class T> __device__ bool operator<=(complex<T> a, complex<T> b) { return a < b || a == b; }
template <class T> __device__ bool operator>=(complex<T> a, complex<T> b) { return b < a || a == b; }
template <class T> __device__ complex<T> min(complex<T> a, complex<T> b) { return isnan(a) || b < a ? b : a; }
template <class T> __device__ complex<T> max(complex<T> a, complex<T> b) { return isnan(a) || a < b ? b : a; }
