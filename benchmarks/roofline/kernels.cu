// Kernels that come near a roof, or that a count of their text would put above one.

__global__ void triad(const float* b, const float* c, float* a, float s, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) a[i] = b[i] + s * c[i];
}

__global__ void copy(const float* b, float* a, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) a[i] = b[i];
}

__global__ void scale(float* a, float s, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) a[i] *= s;
}

__global__ void total(const float* x, float* sum, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) atomicAdd(sum, x[i]);
}

// Half of the array is never touched.
__global__ void half_scale(float* x, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N / 2) x[i] *= 0.5f;
}

// Most of the arithmetic is the same for every work-item.
__global__ void repeated(const float* w, const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= N) return;
    float scale = 0;
    for (int k = 0; k < 16; k++) scale += expf(w[k]) * w[k];
    y[i] = scale * x[i];
}

__global__ void quotients(const double* x, double* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = sqrt(x[i] + 2) / (x[i] + 3);
}

__global__ void waves(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = sinf(x[i]) * expf(x[i]) + logf(x[i] + 2);
}

__global__ void arcs(const float* x, float* y, int N) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = asinhf(x[i]) + cbrtf(x[i]);
}

__global__ void product(const float* A, const float* B, float* C, int N) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= N || col >= N) return;
    float sum = 0;
    for (int k = 0; k < N; k++) sum += A[row * N + k] * B[k * N + col];
    C[row * N + col] = sum;
}
