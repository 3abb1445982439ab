// A matrix product that is tiled by hand, as people bring it to a tuner.
#define WIDTH (BLOCK_X * TILE_X)
#define HEIGHT (BLOCK_Y * TILE_Y)

__global__ void product(const float* A, const float* B, float* C, int N) {
    __shared__ float a[HEIGHT][DEPTH], b[DEPTH][WIDTH];
    int left = blockIdx.x * WIDTH, top = blockIdx.y * HEIGHT;
    int thread = threadIdx.y * BLOCK_X + threadIdx.x;
    float sums[TILE_Y][TILE_X] = {};
    for (int start = 0; start < N; start += DEPTH) {
        for (int at = thread; at < HEIGHT * DEPTH; at += BLOCK_X * BLOCK_Y) {
            int y = at / DEPTH, k = at % DEPTH;
            a[y][k] = top + y < N && start + k < N ? A[(top + y) * N + start + k] : 0;
        }
        for (int at = thread; at < DEPTH * WIDTH; at += BLOCK_X * BLOCK_Y) {
            int k = at / WIDTH, x = at % WIDTH;
            b[k][x] = left + x < N && start + k < N ? B[(start + k) * N + left + x] : 0;
        }
        __syncthreads();
        for (int k = 0; k < DEPTH; ++k)
            for (int y = 0; y < TILE_Y; ++y)
                for (int x = 0; x < TILE_X; ++x)
                    sums[y][x] += a[threadIdx.y * TILE_Y + y][k] * b[k][threadIdx.x * TILE_X + x];
        __syncthreads();
    }
    for (int y = 0; y < TILE_Y; ++y)
        for (int x = 0; x < TILE_X; ++x) {
            int row = top + threadIdx.y * TILE_Y + y, column = left + threadIdx.x * TILE_X + x;
            if (row < N && column < N) C[row * N + column] = sums[y][x];
        }
}
