// The matrix is stored by position in the row, so the loop over rows is innermost.
void spmv(const float* restrict value, const int* restrict column, const int* restrict length, const float* restrict x,
          float* restrict y, int N, int W) {
#pragma omp parallel
    {
#pragma omp for schedule(static) nowait
        for (int row = 0; row < N; row++) y[row] = 0;
        for (long k = 0; k < W; k++)
#pragma omp for schedule(static) nowait
            for (int row = 0; row < N; row++) {
                const float term = value[k * N + row] * x[column[k * N + row]];
                y[row] += (k < length[row]) * term;
            }
    }
}
