void fir(const float* restrict signal, const float* restrict taps, float* restrict out, int N, int T) {
#pragma omp parallel for
    for (long i = 0; i < N; i++) {
        float sum = 0;
        for (int t = 0; t < T; t++) sum += signal[i + t] * taps[t];
        out[i] = sum;
    }
}
