void blockdot(const float* restrict a, const float* restrict b, float* restrict partial, int N) {
#pragma omp parallel for
    for (int first = 0; first < N; first += 256) {
        const int end = first + 256 < N ? first + 256 : N;
        float sum = 0;
        for (int i = first; i < end; i++) sum += a[i] * b[i];
        partial[first / 256] = sum;
    }
}
