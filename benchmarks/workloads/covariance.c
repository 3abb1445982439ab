void covariance(const float* restrict data, const float* restrict mean, float* restrict cov, int N, int D) {
#pragma omp parallel for
    for (long a = 0; a < D; a++) {
        for (int b = 0; b < D; b++) cov[a * D + b] = 0;
        for (long n = 0; n < N; n++) {
            const float centred = data[n * D + a] - mean[a];
            for (int b = 0; b < D; b++) cov[a * D + b] += centred * (data[n * D + b] - mean[b]);
        }
        for (int b = 0; b < D; b++) cov[a * D + b] /= N - 1;
    }
}
