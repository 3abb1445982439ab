// C = alpha A B^T + beta C in doubles, one thread for each element of C.
__global__ void gemm_nt(const double* A, const double* B, double* C,
                        int M, int N, int K, double alpha, double beta) {
    int idx = blockIdx.x * blockDim.x + threadIdx.x;
    if (idx >= M * N) return;
    int i = idx / N;
    int j = idx % N;
    C[idx] *= beta;
    for (int k = 0; k < K; k++)
        C[idx] += alpha * A[i * K + k] * B[j * K + k];
}
