// Each kernel is launched in another way. test_hosted.py says what its draft must mean.
#include <cassert>
#include <memory>
#include <vector>
#include <some_solver.h>
#include <thrust/device_vector.h>

#define CELLS (30 * 40)
#define CHECK(call) do { cudaError_t code = (call); if (code != cudaSuccess) exit(1); } while (0)
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

struct Field { int width, height; float* cells; };
__constant__ int gain = 1;

__global__ void flat(float* x, int count, float factor) { int i = ID; if (i < count) x[i] *= factor; }
__global__ void halo(const float* in, float* out, const float* bias, int n) {
    int i = ID;
    if (i < n) out[i] = in[i - 2] + in[i + 2] + (bias ? bias[i] : 0);
}
__global__ void gather(float* y, const float* x, const int* at, int n, int m) {
    int i = ID;
    if (i < n) y[i] = x[at[i]];
}
__global__ void rows(float* y, const float* values, const int* starts, const int* unused, int n, int filled) {
    int i = ID;
    if (i < n) for (int j = starts[i]; j < starts[i + 1]; j++) y[i] += values[j];
}
__global__ void tally(int* bins, const int* keys, int n) {
    int i = ID;
    if (i < n) atomicAdd(&bins[keys[i]], gain);
}
__global__ void plane(Field field) {
    int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < field.width && y < field.height) field.cells[y * field.width + x] = 1;
}
template <class T, int WIDTH> __global__ void sums(const T* x, T* partial, int n) {
    extern __shared__ char bytes[];
    T* tile = (T*)bytes;
    tile[threadIdx.x] = ID < n ? x[ID] : 0;
    __syncthreads();
    if (threadIdx.x == 0) partial[blockIdx.x] = tile[0] + tile[WIDTH - 1];
}
__global__ void overrun(float* x, int n) { int i = ID; if (i < n) x[i + 5] = 0; }
__global__ void layers(float* x) { for (int k = 0; k < 4; k++) x[blockIdx.x * 128 + k * 32 + threadIdx.x] = k; }
__global__ void listed(float* x, int n) { for (int i = ID; i < n; i += gridDim.x * blockDim.x) x[i] = i; }
__global__ void wrapped(float* x, int n) { int i = ID; if (i < n) x[i] = 0; }

int blocks_for(int count, int width) {
    if (count % width == 0) return count / width;
    return count / width + 1;
}

template <class T> T* on_device(size_t count) {
    T* made = nullptr;
    CHECK(cudaMalloc((void**)&made, count * sizeof(T)));
    return made;
}

template <class T> void reduce(int n, int width) {
    thrust::device_vector<T> x(n), partial(blocks_for(n, width));
    const T* in = thrust::raw_pointer_cast(x.data());
    switch (width) {
    case 64: sums<T, 64><<<partial.size(), width, width * sizeof(T)>>>(in, partial.data().get(), n); break;
    default: exit(1);
    }
}

class Simulation {
    Field field;
public:
    Simulation(int width, int height) : field{width, height} {
        cudaMallocManaged(&field.cells, sizeof(float) * width * (height + 1));
    }
    void step() {
        dim3 block(32, 4), grid;
        grid.x = ceil(field.width / (float)block.x);
        grid.y = (field.height - 1) / block.y + 1;
        plane<<<grid, block>>>(field);
    }
};

void not_called(float* x, int length) { wrapped<<<(length + 95) / 96, 96>>>(x, length); }

int main(int argc, char** argv) {
    int n = 1000, m = 300, radius = 2;
    if (argc > 1) n = atoi(argv[1]);
    int depth = atoi(argv[2]);
    assert(depth <= 8);
    solver_handle solver;
    solver_start(&solver);

    float* x = on_device<float>(CELLS * depth);
    for (int pass = 0; pass < 3; pass++) flat<<<(CELLS * depth + 127) / 128, 128>>>(x, CELLS * depth, 0.1f);

    float *padded = on_device<float>(n + 2 * radius), *out = on_device<float>(n);
    auto smooth = [&](const float* bias) { halo<<<blocks_for(n, 64), 64>>>(padded + radius, out, bias, n); };
    smooth(NULL);

    int* at = on_device<int>(n + 1);
    hipLaunchKernelGGL(gather, dim3((n + 31) / 32), dim3(32), 0, 0, out, on_device<float>(m), at, n, m);
    rows<<<(n + 31) / 32, 32>>>(out, on_device<float>(m), at, at, n, m);

    std::vector<int> keys(n);
    for (int& key : keys) key = 3 + rand() % 7;
    int *bins = on_device<int>(16), *given = on_device<int>(keys.size()), twice = 2;
    cudaMemcpy(given, keys.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(bins, 0, 64);
    cudaMemcpyToSymbol(gain, &twice, sizeof twice);
    tally<<<(n + 31) / 32, 32>>>(bins, given, n);

    std::unique_ptr<Simulation> simulation(new Simulation(100, 50));
    simulation->step();
    reduce<double>(n, atoi(argv[3]));
    overrun<<<(n + 31) / 32, 32>>>(out, n);
    layers<<<5, 32>>>(on_device<float>(depth * 1000));
    void* addresses[] = {&out, &n};
    cudaLaunchKernel((void*)listed, 3, 32, addresses, 0, 0);
}
