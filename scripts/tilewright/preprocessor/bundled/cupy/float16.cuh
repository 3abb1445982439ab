// CuPy's `float16` is stored as a half, and computes as a float.
#pragma once
#include <cuda_fp16.h>

struct float16 {
    __half __value;

    float16() = default;
    __device__ float16(float value) : __value(value) {}
    template <class T> explicit __device__ float16(T value) : __value(float(value)) {}
    explicit __device__ float16(double value) : __value(value) {}
    __device__ operator float() const { return float(__value); }

    template <class T> __device__ float16& operator+=(T other) { return *this = float16(*this + other); }
    template <class T> __device__ float16& operator-=(T other) { return *this = float16(*this - other); }
    template <class T> __device__ float16& operator*=(T other) { return *this = float16(*this * other); }
    template <class T> __device__ float16& operator/=(T other) { return *this = float16(*this / other); }
};

__device__ inline float16 min(float16 a, float16 b) { return fminf(a, b); }
__device__ inline float16 max(float16 a, float16 b) { return fmaxf(a, b); }
__device__ inline float16 fmin(float16 a, float16 b) { return fminf(a, b); }
__device__ inline float16 fmax(float16 a, float16 b) { return fmaxf(a, b); }
__device__ inline bool isnan(float16 a) { return isnan(float(a)); }
__device__ inline bool isinf(float16 a) { return isinf(float(a)); }
__device__ inline bool isfinite(float16 a) { return isfinite(float(a)); }
__device__ inline bool signbit(float16 a) { return signbit(float(a)); }
