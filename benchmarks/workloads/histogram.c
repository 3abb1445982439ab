void histogram(const int* restrict values, int* restrict counts, int N) {
#pragma omp parallel for reduction(+ : counts[:256])
    for (int i = 0; i < N; i++) counts[values[i] & 255]++;
}
