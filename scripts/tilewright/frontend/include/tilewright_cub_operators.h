// What CUB had until its third release. The original gets this text too.
#if !defined(CUB_VERSION) || CUB_VERSION >= 300000
namespace cub {
struct Sum {
    template <class A, class B> __device__ auto operator()(A a, B b) const { return a + b; }
};
struct Max {
    template <class A, class B> __device__ auto operator()(A a, B b) const { return b > a ? b : a; }
};
struct Min {
    template <class A, class B> __device__ auto operator()(A a, B b) const { return b < a ? b : a; }
};
}
#endif
