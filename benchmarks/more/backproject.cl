// Parallel-beam tomography: smears each projection back over the slice, interpolating linearly.
// The detector is wider than the slice's diagonal.
__kernel void backproject(__global const float* sinogram, __global const float* theta,
                          __global float* slice, int size, int n_angles, int n_bins) {
    int ix = get_global_id(0);
    int iy = get_global_id(1);
    if (ix >= size || iy >= size) return;
    float x = ix - 0.5f * (size - 1);
    float y = iy - 0.5f * (size - 1);
    float sum = 0.0f;
    for (int a = 0; a < n_angles; a++) {
        float t = x * cos(theta[a]) + y * sin(theta[a]) + 0.5f * (n_bins - 1);
        int bin = (int)floor(t);
        if (bin >= 0 && bin < n_bins - 1) {
            float frac = t - bin;
            sum += (1.0f - frac) * sinogram[a * n_bins + bin] + frac * sinogram[a * n_bins + bin + 1];
        }
    }
    slice[iy * size + ix] = sum * 3.14159265f / n_angles;
}
