void conv2d(const float* restrict image, const float* restrict filter, float* restrict out, int H, int W, int F) {
    const long pitch = W + F - 1;
#pragma omp parallel for
    for (long y = 0; y < H; y++) {
        for (int x = 0; x < W; x++) out[y * W + x] = 0;
        for (int i = 0; i < F; i++)
            for (int j = 0; j < F; j++)
                for (int x = 0; x < W; x++) out[y * W + x] += image[(y + i) * pitch + j + x] * filter[i * F + j];
    }
}
