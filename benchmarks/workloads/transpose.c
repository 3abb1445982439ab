void transpose(const float* restrict in, float* restrict out, int H, int W) {
#pragma omp parallel for
    for (long x = 0; x < W; x++)
        for (long y = 0; y < H; y++) out[x * H + y] = in[y * W + x];
}
