// Soft-core Lennard-Jones forces in a periodic box, with a cutoff. Positions are x, y, z triples.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void ljforce(__global const double* pos, __global double* force, int n, double box,
                      double cutoff) {
    int i = get_global_id(0);
    if (i >= n) return;
    double f[3] = {0.0, 0.0, 0.0};
    for (int j = 0; j < n; j++) {
        if (j == i) continue;
        double d[3], r2 = 0.0;
        for (int a = 0; a < 3; a++) {
            d[a] = pos[3 * i + a] - pos[3 * j + a];
            d[a] -= box * rint(d[a] / box);
            r2 += d[a] * d[a];
        }
        if (r2 < cutoff * cutoff) {
            double inv2 = 1.0 / (r2 + 0.5);
            double inv6 = inv2 * inv2 * inv2;
            double scale = 24.0 * inv2 * inv6 * (2.0 * inv6 - 1.0);
            for (int a = 0; a < 3; a++) f[a] += scale * d[a];
        }
    }
    for (int a = 0; a < 3; a++) force[3 * i + a] = f[a];
}
