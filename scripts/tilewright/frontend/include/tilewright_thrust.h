// Thrust's own headers need the host's. Its `complex` is libcu++'s here, which lacks mixed operands.
// The original gets this text too.
#define TW_MIXED(op) \
    template <class T, class U, class W = decltype(T() + U()), \
              class = cuda::std::enable_if_t<cuda::std::is_arithmetic_v<U> && \
                                             !cuda::std::is_same_v<T, U>>> \
    __device__ thrust::complex<W> operator op(const thrust::complex<T>& a, const U& b) { \
        return thrust::complex<W>(a) op W(b); \
    } \
    template <class T, class U, class W = decltype(T() + U()), \
              class = cuda::std::enable_if_t<cuda::std::is_arithmetic_v<U> && \
                                             !cuda::std::is_same_v<T, U>>> \
    __device__ thrust::complex<W> operator op(const U& a, const thrust::complex<T>& b) { \
        return W(a) op thrust::complex<W>(b); \
    }
namespace thrust { using cuda::std::complex; }
TW_MIXED(+) TW_MIXED(-) TW_MIXED(*) TW_MIXED(/)
#undef TW_MIXED
