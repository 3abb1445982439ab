// Edge-preserving smoothing. Neighbours outside the image are left out.
__global__ void bilateral(const float* image, float* out, int height, int width, int radius,
                          float sigma_space, float sigma_value) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && col < width) {
        float centre = image[row * width + col];
        float total = 0.0f, weights = 0.0f;
        for (int dy = -radius; dy <= radius; ++dy) {
            for (int dx = -radius; dx <= radius; ++dx) {
                int y = row + dy, x = col + dx;
                if (y < 0 || y >= height || x < 0 || x >= width) continue;
                float value = image[y * width + x];
                float diff = value - centre;
                float w = expf(-(dx * dx + dy * dy) / (2.0f * sigma_space * sigma_space)
                               - diff * diff / (2.0f * sigma_value * sigma_value));
                total += w * value;
                weights += w;
            }
        }
        out[row * width + col] = total / weights;
    }
}
