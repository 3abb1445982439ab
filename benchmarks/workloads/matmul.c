void matmul(const float* restrict A, const float* restrict B, float* restrict C, int M, int N, int K) {
#pragma omp parallel for
    for (long row = 0; row < M; row++) {
        for (int col = 0; col < N; col++) C[row * N + col] = 0;
        for (long k = 0; k < K; k++)
            for (int col = 0; col < N; col++) C[row * N + col] += A[row * K + k] * B[k * N + col];
    }
}
