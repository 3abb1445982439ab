// PyOpenCL's complex numbers: `cfloat_t`, and `cdouble_t` if `PYOPENCL_DEFINE_CDOUBLE` is defined.
#pragma once

#define PYOPENCL_COMPLEX(T, c, Z) \
    typedef union { struct { T x, y; }; struct { T real, imag; }; } Z; \
    inline Z c##_new(T re, T im) { Z z; z.x = re; z.y = im; return z; } \
    inline Z c##_fromreal(T re) { return c##_new(re, 0); } \
    inline T c##_real(Z z) { return z.x; } \
    inline T c##_imag(Z z) { return z.y; } \
    inline T c##_abs(Z z) { return hypot(z.x, z.y); } \
    inline T c##_abs_squared(Z z) { return z.x * z.x + z.y * z.y; } \
    inline Z c##_neg(Z z) { return c##_new(-z.x, -z.y); } \
    inline Z c##_conj(Z z) { return c##_new(z.x, -z.y); } \
    inline Z c##_add(Z a, Z b) { return c##_new(a.x + b.x, a.y + b.y); } \
    inline Z c##_addr(Z a, T b) { return c##_new(a.x + b, a.y); } \
    inline Z c##_radd(T a, Z b) { return c##_addr(b, a); } \
    inline Z c##_sub(Z a, Z b) { return c##_new(a.x - b.x, a.y - b.y); } \
    inline Z c##_mul(Z a, Z b) { return c##_new(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); } \
    inline Z c##_mulr(Z a, T b) { return c##_new(a.x * b, a.y * b); } \
    inline Z c##_rmul(T a, Z b) { return c##_mulr(b, a); } \
    inline Z c##_fma(Z a, Z b, Z sum) { return c##_add(c##_mul(a, b), sum); } \
    inline Z c##_divider(Z a, T b) { return c##_new(a.x / b, a.y / b); } \
    inline Z c##_divide(Z a, Z b) { \
        T scale = fabs(b.x) + fabs(b.y); /* so that the squares can't overflow */ \
        Z q = c##_divider(b, scale); \
        return c##_divider(c##_mul(c##_divider(a, scale), c##_conj(q)), c##_abs_squared(q)); \
    } \
    inline Z c##_rdivide(T a, Z b) { return c##_divide(c##_fromreal(a), b); } \
    inline Z c##_exp(Z z) { return c##_mulr(c##_new(cos(z.y), sin(z.y)), exp(z.x)); } \
    inline Z c##_log(Z z) { return c##_new(log(c##_abs(z)), atan2(z.y, z.x)); } \
    inline Z c##_pow(Z a, Z b) { return c##_exp(c##_mul(c##_log(a), b)); } \
    inline Z c##_powr(Z a, T b) { return c##_exp(c##_mulr(c##_log(a), b)); } \
    inline Z c##_rpow(T a, Z b) { return c##_exp(c##_mulr(b, log(a))); } \
    inline Z c##_sqrt(Z z) { \
        T large = sqrt(fabs(z.x) / 2 + c##_abs(z) / 2); \
        T small = large == 0 ? large : fabs(z.y) / (2 * large); \
        return c##_new(z.x < 0 ? small : large, (z.x < 0 ? large : small) * (z.y < 0 ? -1 : 1)); \
    } \
    inline Z c##_sinh(Z z) { return c##_new(sinh(z.x) * cos(z.y), cosh(z.x) * sin(z.y)); } \
    inline Z c##_cosh(Z z) { return c##_new(cosh(z.x) * cos(z.y), sinh(z.x) * sin(z.y)); } \
    inline Z c##_tanh(Z z) { \
        T along = tanh(z.x), across = tan(z.y), secant = 1 / cosh(z.x), both = along * across; \
        Z above = c##_new(along * (1 + across * across), across * secant * secant); \
        return c##_divider(above, 1 + both * both); \
    } \
    inline Z c##_sin(Z z) { Z w = c##_sinh(c##_new(z.y, z.x)); return c##_new(w.y, w.x); } \
    inline Z c##_cos(Z z) { return c##_cosh(c##_new(-z.y, z.x)); } \
    inline Z c##_tan(Z z) { Z w = c##_tanh(c##_new(z.y, z.x)); return c##_new(w.y, w.x); }

PYOPENCL_COMPLEX(float, cfloat, cfloat_t)
#define cfloat_cast(z) cfloat_new((z).real, (z).imag)

#ifdef PYOPENCL_DEFINE_CDOUBLE
PYOPENCL_COMPLEX(double, cdouble, cdouble_t)
#define cdouble_cast(z) cdouble_new((z).real, (z).imag)
#endif
