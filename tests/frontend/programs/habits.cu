// Host code in many styles. Each kernel's result depends on the order of the launches before it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#define CHECK(call)                                                          \
    do {                                                                     \
        cudaError_t status = (call);                                         \
        if (status != cudaSuccess) {                                         \
            fprintf(stderr, "%s: %s\n", __func__, cudaGetErrorString(status)); \
            exit(EXIT_FAILURE);                                              \
        }                                                                    \
    } while (0)

inline void require(cudaError_t status, const char* what) {
    if (status == cudaSuccess) return;
    std::cerr << what << std::endl;
    throw std::runtime_error(std::string("failed: ") + what);
}

__global__ void step(const int* from, int* to, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = (3 * to[i] + from[i] + from[(i + 1) % n]) % 1009;
}

template <class T, int factor> __global__ void scale(T* a, const T* bias, T more, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) a[i] = (factor * a[i] + (bias ? bias[i] : more)) % 1013;
}

struct Setup {
    int* cells;
    int n, weights[3];
};
__constant__ int table[4];
__constant__ int shift;
__constant__ int left_alone = 7;
__device__ int calls = 2;

__global__ void weigh(Setup setup, int2 pair) {
    int i = threadIdx.x;
    if (i == 0) calls += 1;
    if (i < setup.n)
        setup.cells[i] += setup.weights[i % 3] * pair.y + table[i % 4] * shift + left_alone;
}

static int blocks_for(int n, int threads) { return (n + threads - 1) / threads; }

void alternate(int* a, int* b, int n, int steps) {
    int* both[2] = {a, b};
    int from = 1, to = 0, current = 0;
    dim3 grid, block;
    block.x = 8;
    grid.x = (n + block.x - 1) / block.x;
    for (int t = 0; t < steps; t++) {
        step<<<blocks_for(n, 8), 8>>>(both[t % 2], both[(t + 1) % 2], n);
        int kept = from;
        from = to, to = kept;
        if (t % 3) current ^= 1;
        step<<<ceil((float)n / 8), 8>>>(both[to], both[from], n);
        if (t & 1) step<<<grid, block>>>(a, b, n);
        else step<<<grid, block>>>(b, a, n);
        step<<<grid, block>>>(both[current], current ? a : b, n);
    }
    if (both[to] != a) CHECK(cudaMemcpy(a, both[to], sizeof(int) * (n / 2), cudaMemcpyDeviceToDevice));
}

void rotate(int* a, int* b, int n, int steps) {
    int *ring[3] = {a, b, nullptr}, *last = nullptr;
    cudaMalloc(&ring[2], n * sizeof(int));
    cudaMemset(ring[2], 0, n * sizeof(int));
    for (int t = 1, now = 2; t <= steps; t++, now = (now + 2) % 3) {
        step<<<n, 1>>>(ring[t % 3], ring[(t + 2) % 3], n);
        if (last && last != ring[now]) step<<<n, 1>>>(last, ring[now], n);
        last = ring[t % 3];
    }
}

template <class T> void scaled(T* a, const T* bias, int n, cudaStream_t stream) {
    scale<T, 3><<<blocks_for(n, 4), 4, 0, stream>>>(a, bias, 5, std::min(n, 9));
}

cudaError_t allocate(int* a, int* b, int n, int steps) {
    cudaStream_t streams[2];
    int *spare[2], *optional = nullptr;
    size_t bytes = n * sizeof(int);
    for (int k = 0; k < 2; k++) {
        cudaStreamCreate(&streams[k]);
        require(cudaMalloc((void**)&spare[k], bytes), "allocation");
        cudaMemset(spare[k], k, bytes);
    }
    if (steps % 2) {
        cudaMalloc(&optional, bytes);
        cudaMemcpyAsync(optional, b, bytes, cudaMemcpyDeviceToDevice, streams[0]);
    }
    scaled(spare[1] + 1, optional, n - 1, streams[1]);
    scaled<int>(spare[0], nullptr, n, streams[0]);
    step<<<n, 1>>>(spare[0], a, n);
    step<<<n, 1>>>(spare[1], b, n);
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess) return status;
    cudaFree(spare[0]), cudaFree(spare[1]), cudaFree(optional);
    return cudaGetLastError();
}

void set_symbols(int* a, int n, int steps) {
    Setup setup{a, n, {1, 2, steps}};
    const int values[4] = {5, 6, 7, 8};
    cudaMemcpyToSymbol(table, values + 1, 3 * sizeof(int), sizeof(int));
    cudaMemcpyToSymbol(shift, &steps, sizeof steps);
    int made;
    do {
        weigh<<<1, 32>>>(setup, make_int2(0, n));
        cudaMemcpyFromSymbol(&made, calls, sizeof(int));
    } while (made < 4);
    made = 2;
    cudaMemcpyToSymbol(calls, &made, sizeof(int));
}

void sum_on_host(int* a, int* b, int n) {
    auto start = std::chrono::steady_clock::now();
    std::vector<int> first(n);
    int *second = (int*)malloc(n * sizeof(int)), *zeros = new int[n]();
    if (second == NULL) abort();
    while (true) {
        step<<<1, n>>>(a, b, n);
        cudaMemcpy(first.data(), b, first.size() * sizeof(int), cudaMemcpyDeviceToHost);
        cudaMemcpy(second, a, n * 4, cudaMemcpyDeviceToHost);
        long sum = std::accumulate(first.begin(), first.end(), 0L);
        for (int value : first) sum += value % 2;
        for (int i = 0; i < n; i++) sum += std::abs(second[i]) + zeros[i];
        int root = std::sqrt((double)sum) + *std::max_element(first.begin(), first.end());
        cudaMemcpy(a + n - 1, &root, sizeof(int), cudaMemcpyHostToDevice);
        if (sum % 3 != 1 || ++zeros[0] > 3) break;
    }
    free(second);
    delete[] zeros;
}

int everything(int* a, int* b, int n, int steps) {
    if (n < 1) return 0;
    alternate(a, b, n, steps);
    rotate(a, b, n, steps);
    CHECK(allocate(a, b, n, steps));
    set_symbols(a, n, steps);
    sum_on_host(a, b, n);
    return 0;
}
