void kmeans(const float* restrict points, const float* restrict centres, int* restrict label, float* restrict nearest,
            int N, int D, int K) {
#pragma omp parallel for
    for (long p = 0; p < N; p++) {
        float best = 3.0e38f;
        int best_k = 0;
        for (int k = 0; k < K; k++) {
            float dist = 0;
            for (int d = 0; d < D; d++) {
                const float diff = points[p * D + d] - centres[k * D + d];
                dist += diff * diff;
            }
            if (dist < best) best = dist, best_k = k;
        }
        label[p] = best_k;
        nearest[p] = best;
    }
}
