void heat3d(const float* restrict u, float* restrict next, int N, float rate) {
    const long plane = (long)N * N;
#pragma omp parallel for
    for (long z = 1; z < N - 1; z++)
        for (long y = 1; y < N - 1; y++)
            for (long x = 1; x < N - 1; x++) {
                const long c = z * plane + y * N + x;
                next[c] = u[c] + rate * (u[c - 1] + u[c + 1] + u[c - N] + u[c + N] + u[c - plane] + u[c + plane] - 6 * u[c]);
            }
}
