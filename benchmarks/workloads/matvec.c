void matvec(const float* restrict A, const float* restrict x, float* restrict y, int M, int N) {
#pragma omp parallel for
    for (long i = 0; i < M; i++) {
        float sum = 0;
        for (int j = 0; j < N; j++) sum += A[i * N + j] * x[j];
        y[i] += sum;
    }
}
