// The x86 intrinsics that the other headers use. A part of tilewright_simd.h.
//
// To read <immintrin.h> takes GCC longer than to compile most kernels. So the versions whose
// built-in functions are known get just these, and any other compiler gets that header.
#pragma once

#if defined(__clang__) || defined(__NVCOMPILER) || __GNUC__ > 15 || !defined(__OPTIMIZE__) || defined(_XMMINTRIN_H_INCLUDED)
#include <immintrin.h>
#else
#if __has_include(<features.h>)
#include <features.h>  // tells whether there is a libmvec
#endif

namespace tw {
inline namespace {

#define TW_REGISTERS(bits)                                                            \
    typedef float __m##bits __attribute__((vector_size(bits / 8), may_alias));        \
    typedef double __m##bits##d __attribute__((vector_size(bits / 8), may_alias));    \
    typedef long long __m##bits##i __attribute__((vector_size(bits / 8), may_alias)); \
    typedef char I8x##bits __attribute__((vector_size(bits / 8)));                    \
    typedef short I16x##bits __attribute__((vector_size(bits / 8)));                  \
    typedef int I32x##bits __attribute__((vector_size(bits / 8)));                    \
    typedef long long I64x##bits __attribute__((vector_size(bits / 8)));
TW_REGISTERS(128) TW_REGISTERS(256) TW_REGISTERS(512)

enum { _CMP_EQ_OQ = 0, _CMP_NEQ_UQ = 4, _CMP_ORD_Q = 7, _CMP_LT_OQ = 17, _CMP_LE_OQ = 18 };
enum { _MM_CMPINT_EQ, _MM_CMPINT_LT, _MM_CMPINT_LE, _MM_CMPINT_NE = 4, _MM_CMPINT_GT = 6 };
enum {
    _MM_FROUND_TO_NEAREST_INT, _MM_FROUND_TO_NEG_INF, _MM_FROUND_TO_POS_INF, _MM_FROUND_TO_ZERO,
    _MM_FROUND_CUR_DIRECTION, _MM_FROUND_NO_EXC = 8
};

#define TW_INTRINSIC(Result, name, parameters, builtin, ...) \
    TW_INLINE Result name parameters { return (Result)__builtin_ia32_##builtin(__VA_ARGS__); }

// `p` and `s` are an intrinsic's prefix and suffix, and `n` is how a built-in's name gives the width.
#define TW_OF_FLOATS(R, p, s, n)                                    \
    TW_INTRINSIC(R, p##_min_##s, (R a, R b), min##s##n, a, b)       \
    TW_INTRINSIC(R, p##_max_##s, (R a, R b), max##s##n, a, b)       \
    TW_INTRINSIC(R, p##_sqrt_##s, (R a), sqrt##s##n, a)             \
    TW_INTRINSIC(R, p##_round_##s, (R a, int how), round##s##n, a, how) \
    TW_INTRINSIC(R, p##_blendv_##s, (R a, R b, R mask), blendv##s##n, a, b, mask) \
    TW_INTRINSIC(int, p##_movemask_##s, (R a), movmsk##s##n, a)
TW_OF_FLOATS(__m128, _mm, ps, ) TW_OF_FLOATS(__m256, _mm256, ps, 256) TW_OF_FLOATS(__m256d, _mm256, pd, 256)

#define TW_MASKED_BY_SIGNS(R, T, V, Mask, s, b)                                                                       \
    TW_INTRINSIC(R, _mm256_maskload_##s, (const T* from, __m256i mask), maskload##b##256, (const V*)from, (Mask)mask) \
    TW_INTRINSIC(void, _mm256_maskstore_##s, (T* to, __m256i mask, R a), maskstore##b##256, (V*)to, (Mask)mask, (V)a)
TW_MASKED_BY_SIGNS(__m256, float, __m256, I32x256, ps, ps)
TW_MASKED_BY_SIGNS(__m256d, double, __m256d, I64x256, pd, pd)
TW_MASKED_BY_SIGNS(__m256i, int, I32x256, I32x256, epi32, d)

TW_INTRINSIC(__m256i, _mm256_cvtepi8_epi32, (__m128i a), pmovsxbd256, (I8x128)a)
TW_INTRINSIC(__m256i, _mm256_cvtepu8_epi32, (__m128i a), pmovzxbd256, (I8x128)a)
TW_INTRINSIC(__m256i, _mm256_cvtepi16_epi32, (__m128i a), pmovsxwd256, (I16x128)a)
TW_INTRINSIC(__m256i, _mm256_cvtepu16_epi32, (__m128i a), pmovzxwd256, (I16x128)a)
TW_INTRINSIC(__m256i, _mm256_abs_epi32, (__m256i a), pabsd256, (I32x256)a)
TW_INTRINSIC(__m256, _mm256_rsqrt_ps, (__m256 a), rsqrtps256, a)
TW_INTRINSIC(__m256, _mm256_shuffle_ps, (__m256 a, __m256 b, int order), shufps256, a, b, order)
TW_INTRINSIC(__m256d, _mm256_permute4x64_pd, (__m256d a, int order), permdf256, a, order)
TW_INTRINSIC(void, _mm256_stream_si256, (__m256i* to, __m256i a), movntdq256, (I64x256*)to, a)
TW_INTRINSIC(void, _mm_sfence, (), sfence)

typedef long long Loose64 __attribute__((may_alias, aligned(1)));
typedef long long Loose256 __attribute__((vector_size(32), may_alias, aligned(1)));
TW_INLINE __m128i _mm_loadl_epi64(const void* from) { return __m128i{*(const Loose64*)from, 0}; }
TW_INLINE __m256i _mm256_loadu_si256(const void* from) { return *(const Loose256*)from; }

#ifdef __FMA__
TW_INTRINSIC(__m128, _mm_fmadd_ps, (__m128 a, __m128 b, __m128 c), vfmaddps, a, b, c)
TW_INTRINSIC(__m256, _mm256_fmadd_ps, (__m256 a, __m256 b, __m256 c), vfmaddps256, a, b, c)
TW_INTRINSIC(__m256d, _mm256_fmadd_pd, (__m256d a, __m256d b, __m256d c), vfmaddpd256, a, b, c)
TW_INTRINSIC(__m256, _mm256_fnmadd_ps, (__m256 a, __m256 b, __m256 c), vfnmaddps256, a, b, c)
#endif
#ifdef __F16C__
TW_INTRINSIC(__m256, _mm256_cvtph_ps, (__m128i a), vcvtph2ps256, (I16x128)a)
TW_INTRINSIC(__m128i, _mm256_cvtps_ph, (__m256 a, int how), vcvtps2ph256, a, how)
#endif
#ifdef __AVX512VPOPCNTDQ__
TW_INTRINSIC(__m512i, _mm512_popcnt_epi32, (__m512i a), vpopcountd_v16si, (I32x512)a)
#endif

#ifdef TW_AVX512
typedef unsigned short Lanes;  // a bit for each
#define TW_ROUNDED _MM_FROUND_CUR_DIRECTION

// `V` is the vector of `T` that the built-in functions take for a register `R`.
#define TW_MASKED_ACCESSES(R, T, V, p, s, b)                                                                   \
    TW_INTRINSIC(R, p##_maskz_loadu_##s, (Lanes on, const void* from), load##b##_mask, (const T*)from, V{}, on) \
    TW_INTRINSIC(void, p##_mask_storeu_##s, (void* to, Lanes on, R a), store##b##_mask, (T*)to, (V)a, on)
#define TW_MASKED_FLOATS(R, T, p, s, n, ...)                                                      \
    TW_MASKED_ACCESSES(R, T, R, p, s, u##s##n)                                                    \
    TW_INTRINSIC(R, p##_mask_mov_##s, (R old, Lanes on, R a), mova##s##n##_mask, a, old, on)      \
    TW_INTRINSIC(Lanes, p##_cmp_##s##_mask, (R a, R b, int how), cmp##s##n##_mask, a, b, how, __VA_ARGS__)
#define TW_MASKED_INTEGERS(R, T, V, p, bits, letter, mode, n)                                                       \
    TW_MASKED_ACCESSES(R, T, V, p, epi##bits, dqu##mode##n)                                                         \
    TW_INTRINSIC(R, p##_mask_mov_epi##bits, (R old, Lanes on, R a), movdqa##bits##_##n##_mask, (V)a, (V)old, on)    \
    TW_INTRINSIC(Lanes, p##_cmp_epi##bits##_mask, (R a, R b, int how), cmp##letter##n##_mask, (V)a, (V)b, how, -1)  \
    TW_INTRINSIC(Lanes, p##_cmp_epu##bits##_mask, (R a, R b, int how), ucmp##letter##n##_mask, (V)a, (V)b, how, -1)
#define TW_MASKED_OF_WIDTH(p, n, ...)                                  \
    TW_MASKED_FLOATS(__m##n, float, p, ps, n, __VA_ARGS__)             \
    TW_MASKED_FLOATS(__m##n##d, double, p, pd, n, __VA_ARGS__)         \
    TW_MASKED_INTEGERS(__m##n##i, int, I32x##n, p, 32, d, si, n)       \
    TW_MASKED_INTEGERS(__m##n##i, long long, I64x##n, p, 64, q, di, n)
TW_MASKED_OF_WIDTH(_mm, 128, -1) TW_MASKED_OF_WIDTH(_mm256, 256, -1) TW_MASKED_OF_WIDTH(_mm512, 512, -1, TW_ROUNDED)
TW_MASKED_ACCESSES(__m128i, char, I8x128, _mm, epi8, dquqi128)
TW_MASKED_ACCESSES(__m256i, short, I16x256, _mm256, epi16, dquhi256)

#define TW_OF_LONGEST(R, s)                                                                              \
    TW_INTRINSIC(R, _mm512_min_##s, (R a, R b), min##s##512_mask, a, b, R{}, -1, TW_ROUNDED)             \
    TW_INTRINSIC(R, _mm512_max_##s, (R a, R b), max##s##512_mask, a, b, R{}, -1, TW_ROUNDED)             \
    TW_INTRINSIC(R, _mm512_scalef_##s, (R a, R b), scalef##s##512_mask, a, b, R{}, -1, TW_ROUNDED)       \
    TW_INTRINSIC(R, _mm512_sqrt_##s, (R a), sqrt##s##512_mask, a, R{}, -1, TW_ROUNDED)                   \
    TW_INTRINSIC(R, _mm512_rsqrt14_##s, (R a), rsqrt14##s##512_mask, a, R{}, -1)                         \
    TW_INTRINSIC(R, _mm512_roundscale_##s, (R a, int how), rndscale##s##_mask, a, how, R{}, -1, TW_ROUNDED) \
    TW_INTRINSIC(R, _mm512_fmadd_##s, (R a, R b, R c), vfmadd##s##512_mask, a, b, c, -1, TW_ROUNDED)     \
    TW_INTRINSIC(R, _mm512_mask3_fmadd_##s, (R a, R b, R c, Lanes on), vfmadd##s##512_mask3, a, b, c, on, TW_ROUNDED)
TW_OF_LONGEST(__m512, ps) TW_OF_LONGEST(__m512d, pd)
TW_INTRINSIC(__m128, _mm_roundscale_ps, (__m128 a, int how), rndscaleps_128_mask, a, how, __m128{}, -1)
TW_INTRINSIC(__m256, _mm256_roundscale_ps, (__m256 a, int how), rndscaleps_256_mask, a, how, __m256{}, -1)
TW_INTRINSIC(__m256d, _mm256_roundscale_pd, (__m256d a, int how), rndscalepd_256_mask, a, how, __m256d{}, -1)

#define TW_GATHERED(R, V, Indices, Places, s, b)                                                        \
    TW_INTRINSIC(R, _mm512_mask_i32gather_##s, (R old, Lanes on, Indices at, const void* from, int scale), \
                 gathersiv##b, (V)old, from, (Places)at, on, scale)
TW_GATHERED(__m512, __m512, __m512i, I32x512, ps, 16sf)
TW_GATHERED(__m512i, I32x512, __m512i, I32x512, epi32, 16si)
TW_GATHERED(__m512d, __m512d, __m256i, I32x256, pd, 8df)

#define TW_EXTENDED(R, V, s, b) TW_INTRINSIC(__m512i, _mm512_maskz_cvt##s##_epi32, (Lanes on, R a), b##512_mask, (V)a, I32x512{}, on)
TW_EXTENDED(__m128i, I8x128, epi8, pmovsxbd) TW_EXTENDED(__m128i, I8x128, epu8, pmovzxbd)
TW_EXTENDED(__m256i, I16x256, epi16, pmovsxwd) TW_EXTENDED(__m256i, I16x256, epu16, pmovzxwd)
TW_INTRINSIC(__m128i, _mm512_maskz_cvtepi32_epi8, (Lanes on, __m512i a), pmovdb512_mask, (I32x512)a, I8x128{}, on)
TW_INTRINSIC(__m512, _mm512_maskz_cvtph_ps, (Lanes on, __m256i a), vcvtph2ps512_mask, (I16x256)a, __m512{}, on, TW_ROUNDED)
TW_INTRINSIC(__m256i, _mm512_maskz_cvtps_ph, (Lanes on, __m512 a, int how), vcvtps2ph512_mask, a, how, I16x256{}, on)
TW_INTRINSIC(__m512i, _mm512_maskz_abs_epi32, (Lanes on, __m512i a), pabsd512_mask, (I32x512)a, I32x512{}, on)

TW_INTRINSIC(Lanes, _mm_movepi8_mask, (__m128i a), cvtb2mask128, (I8x128)a)
TW_INTRINSIC(Lanes, _mm512_movepi32_mask, (__m512i a), cvtd2mask512, (I32x512)a)
TW_INTRINSIC(unsigned char, _mm512_movepi64_mask, (__m512i a), cvtq2mask512, a)
TW_INTRINSIC(__m512i, _mm512_movm_epi64, (unsigned char on), cvtmask2q512, on)
TW_INTRINSIC(__m512d, _mm512_permutex2var_pd, (__m512d a, __m512i at, __m512d b), vpermt2varpd512_mask, at, a, b, -1)
TW_INTRINSIC(__m512i, _mm512_permutex2var_epi32, (__m512i a, __m512i at, __m512i b), vpermt2vard512_mask, (I32x512)at, (I32x512)a, (I32x512)b, -1)
TW_INTRINSIC(void, _mm512_stream_si512, (__m512i* to, __m512i a), movntdq512, (I64x512*)to, a)

typedef long long Loose512 __attribute__((vector_size(64), may_alias, aligned(1)));
TW_INLINE __m512i _mm512_loadu_si512(const void* from) { return *(const Loose512*)from; }
TW_INLINE __m512i _mm512_set1_epi32(int a) { return (__m512i)(I32x512{} + a); }
TW_INLINE __m512i _mm512_sub_epi32(__m512i a, __m512i b) {
    typedef unsigned Wrapping __attribute__((vector_size(64)));
    return (__m512i)((Wrapping)a - (Wrapping)b);
}
TW_INLINE Lanes _mm512_cmplt_epi32_mask(__m512i a, __m512i b) { return _mm512_cmp_epi32_mask(a, b, _MM_CMPINT_LT); }
TW_INLINE Lanes _mm512_cmpgt_epu32_mask(__m512i a, __m512i b) { return _mm512_cmp_epu32_mask(a, b, _MM_CMPINT_GT); }
#endif

}  // namespace
}  // namespace tw
#endif
