// Interpolation reads neighbouring elements at computed indices, for which two loads and a
// permutation are several times faster than a gather. A part of tilewright_simd.h.
#pragma once

namespace tw {
inline namespace {

// Reads nothing outside the first and the last lane's elements.
template <class T, class I> TW_INLINE Vector<T> gather_nearby(const T* from, I indices, vbool mask = TW_ALL) {
#if defined(TW_AVX512) && TW_LANES == 16
    if constexpr (sizeof(T) == 4 && sizeof indices[0] == 4) {
        const long long first = indices[0], last = indices[TW_LANES - 1];
        const long long low = min(first, last), span = max(first, last) - low;
        if (span < 2 * TW_LANES && !any(!mask)) {
            const __m512i offsets = _mm512_sub_epi32((__m512i)indices, _mm512_set1_epi32(low));
            if (!_mm512_cmpgt_epu32_mask(offsets, _mm512_set1_epi32(span))) {
                const unsigned wanted = (2ull << span) - 1;
                const __m512i lower = _mm512_maskz_loadu_epi32(wanted, from + low);
                const __m512i upper = _mm512_maskz_loadu_epi32(wanted >> TW_LANES, from + low + TW_LANES);
                return (Vector<T>)_mm512_permutex2var_epi32(lower, offsets, upper);
            }
        }
    }
#endif
    return gather(from, indices, mask);
}

}  // namespace
}  // namespace tw
