// Batch normalisation at inference, one thread per value. Memory bounds it.
__global__ void batchnorm(const float* x, const float* mean, const float* variance,
                          const float* gain, const float* bias, float* y, int C, int pixels) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    int c = blockIdx.y * blockDim.y + threadIdx.y;
    if (c >= C || p >= pixels) return;
    float scale = gain[c] * rsqrtf(variance[c] + 1e-5f);
    y[c * pixels + p] = (x[c * pixels + p] - mean[c]) * scale + bias[c];
}
