// A three-point mean. A thread takes ITEMS points, which lie STRIDE apart.
__global__ void smooth(const float* x, float* y, int N) {
    int thread = blockIdx.x * BLOCK + threadIdx.x;
    int first = thread / STRIDE * STRIDE * ITEMS + thread % STRIDE;
    for (int item = 0; item < ITEMS; ++item) {
        int i = first + item * STRIDE;
        if (i < N) y[i] = (x[i] + x[i + 1] + x[i + 2]) / 3;
    }
}
