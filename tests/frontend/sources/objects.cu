#include <cuda_fp16.h>
struct Limits { int low = 1, high = low + 5; };
struct Point {
    float x, y;
    __device__ Point(float both = 7) : x(both), y(-both) {}
    __device__ Point(float x, const float& y) : x(x), y(y) {}
    __device__ Point(const Point& other) : x(other.x) { y = other.y; }
};
struct Either {
    union { struct { int first, second; }; int both[2]; };
    __device__ Either(int a, int b) : first(a), second(b) {}
    template <int n> __device__ int scaled(int v) { return n * v; }
    template <class... T> __device__ int all(T... v) { (++v, ...); return scaled<3>(second); }
};
struct Steps {
    int count, sizes[3];
    __device__ const int* begin() const { return sizes + 1; }
    __device__ const int* end() const { return sizes + count; }
};
__device__ constexpr Steps steps = {3, {4, 5, 6}};
__device__ int twice(int v) { return 2 * v; }
template <class F> __device__ int applied(F function, int v) { return (*function)(v); }
template <int (*function)(int)> __device__ int fixed(int v) { return function(v); }

KERNEL {
    START;
    Limits some = {p}, none{};
    INT some.high + 100 * none.high;
    Point points[3] = {{y, 2}, z}, copy = points[p & 1];
    REAL copy.x + 3 * copy.y + points[2].y;
    INT Either(p, q).both[q & 1] + steps.sizes[p & 1];
    half halves[3] = {1, y};
    REAL halves[(p & 255) % 3]++;
    REAL __hfma2_relu(__lowhigh2highlow({halves[0], halves[1]}), {y, z}, __hgt2({y, z}, {z, y})).x;
    INT __half_raw(half(size_t(i))).x + __half2int_rd(__half(__half_raw{0xc100}));
    INT applied(twice, p) + fixed<twice>(q) + Either(p, q).all();

    int2 pair = {p, q};
    auto [left, right] = pair;
    auto& [near, far] = pair;
    (p < q ? near : far) += 5;
    INT left + 3 * right + 7 * pair.x + 11 * pair.y;

    const int* next = nullptr;
    if (p > 0) next = a + i;
    int total = 0;
    while (next) total += *next, next = next < a + i + 2 ? next + 1 : nullptr;
    for (int size : steps) total = 3 * total + size;
    INT total;

    __shared__ float ping[32], pong[32];
    __shared__ const float* start;
    float* rows[] = {ping, pong};
    const char* words[] = {"no", "yes"};
    for (int row = 0; row < 2; row++) rows[row][threadIdx.x] = row;
    if (threadIdx.x == 0) start = x + i;
    __syncthreads();
    atomicAdd(rows[p & 1] + threadIdx.x / 2, 4.0f);
    atomicOr((int*)ping, 0);
    __nv_atomic_fetch_add(pong + 20, 1.0f, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    __syncthreads();
    REAL rows[q & 1][threadIdx.x] + start[3];
    INT words[p & 1][q & 1];
}
