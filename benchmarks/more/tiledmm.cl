// The textbook matrix product through local tiles. Needs groups of 16 by 16.
#define TILE 16

__kernel void tiledmm(__global const float* A, __global const float* B, __global float* C, int M,
                      int N, int K) {
    __local float As[TILE][TILE];
    __local float Bs[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int row = get_group_id(1) * TILE + ty;
    int col = get_group_id(0) * TILE + tx;
    float sum = 0.0f;
    for (int t = 0; t < (K + TILE - 1) / TILE; t++) {
        if (row < M && t * TILE + tx < K) As[ty][tx] = A[row * K + t * TILE + tx];
        else As[ty][tx] = 0.0f;
        if (col < N && t * TILE + ty < K) Bs[ty][tx] = B[(t * TILE + ty) * N + col];
        else Bs[ty][tx] = 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += As[ty][k] * Bs[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < M && col < N) C[row * N + col] = sum;
}
