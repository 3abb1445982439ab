// Parallel-beam tomography: smears each projection back over the slice, interpolating linearly.
// The detector is wider than the slice's diagonal.
__global__ void backproject(const float* sinogram, const float* theta, float* slice,
                            int size, int n_angles, int n_bins) {
    int ix = blockIdx.x * blockDim.x + threadIdx.x;
    int iy = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix >= size || iy >= size) return;
    float x = ix - 0.5f * (size - 1);
    float y = iy - 0.5f * (size - 1);
    float sum = 0.0f;
    for (int a = 0; a < n_angles; a++) {
        float t = x * cosf(theta[a]) + y * sinf(theta[a]) + 0.5f * (n_bins - 1);
        int bin = (int)floorf(t);
        if (bin >= 0 && bin < n_bins - 1) {
            float frac = t - bin;
            sum += (1.0f - frac) * sinogram[a * n_bins + bin] + frac * sinogram[a * n_bins + bin + 1];
        }
    }
    slice[iy * size + ix] = sum * 3.14159265f / n_angles;
}
