#include "../programs/plain.h"

// The points are stored by dimension, so the loops over them are innermost. Each thread keeps its
// own points throughout, and need not wait for the others.
void em(const float* restrict points, const float* restrict mean, const float* restrict precision,
        const float* restrict log_weight, float* restrict resp, int N, int D, int K) {
    float *restrict top = workspace(2L * N), *restrict total = top + N;
#pragma omp parallel
    {
#pragma omp for schedule(static) nowait
        for (int p = 0; p < N; p++) top[p] = -3.0e38f, total[p] = 0;
        for (long k = 0; k < K; k++) {
#pragma omp for schedule(static) nowait
            for (int p = 0; p < N; p++) resp[k * N + p] = log_weight[k];
            for (long d = 0; d < D; d++) {
                const float centre = mean[k * D + d], half = 0.5f * precision[k * D + d];
#pragma omp for schedule(static) nowait
                for (int p = 0; p < N; p++) {
                    const float diff = points[d * N + p] - centre;
                    resp[k * N + p] -= half * diff * diff;
                }
            }
#pragma omp for schedule(static) nowait
            for (int p = 0; p < N; p++) top[p] = fmaxf(top[p], resp[k * N + p]);
        }
        for (long k = 0; k < K; k++)
#pragma omp for schedule(static) nowait
            for (int p = 0; p < N; p++) total[p] += resp[k * N + p] = expf(resp[k * N + p] - top[p]);
        for (long k = 0; k < K; k++)
#pragma omp for schedule(static) nowait
            for (int p = 0; p < N; p++) resp[k * N + p] /= total[p];
    }
}
