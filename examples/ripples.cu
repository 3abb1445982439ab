// Ripples on a pond. At each step the water is pulled towards its neighbours' level, then it moves.
__global__ void pull(const float* height, float* speed, float damping, int rows, int cols) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= cols - 1 || y >= rows - 1) return;
    int at = y * cols + x;
    float around = height[at - 1] + height[at + 1] + height[at - cols] + height[at + cols];
    speed[at] = damping * (speed[at] + 0.25f * around - height[at]);
}

__global__ void move(float* height, const float* speed, int rows, int cols) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= cols - 1 || y >= rows - 1) return;
    height[y * cols + x] += speed[y * cols + x];
}

void ripples(float* height, float* speed, float damping, int rows, int cols, int steps) {
    dim3 block(32, 8), grid((cols + 31) / 32, (rows + 7) / 8);
    for (int t = 0; t < steps; t++) {
        pull<<<grid, block>>>(height, speed, damping, rows, cols);
        move<<<grid, block>>>(height, speed, rows, cols);
    }
}
