void mandelbrot(int* restrict escape, int H, int W, int limit) {
#pragma omp parallel for schedule(dynamic)
    for (int py = 0; py < H; py++)
        for (int px = 0; px < W; px++) {
            const float cr = -2.0f + 3.0f * px / W, ci = -1.5f + 3.0f * py / H;
            float zr = 0, zi = 0;
            int n = 0;
            for (; n < limit && zr * zr + zi * zi <= 4; n++) {
                const float next = zr * zr - zi * zi + cr;
                zi = 2 * zr * zi + ci;
                zr = next;
            }
            escape[py * W + px] = n;
        }
}
