#include <math.h>

void nbody(const float (*restrict body)[4], float* restrict accel, int N, float softening) {
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < N; j++) {
            const float dx = body[j][0] - body[i][0], dy = body[j][1] - body[i][1], dz = body[j][2] - body[i][2];
            const float inv = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening);
            const float pull = body[j][3] * inv * inv * inv;
            ax += pull * dx, ay += pull * dy, az += pull * dz;
        }
        accel[3 * i] = ax, accel[3 * i + 1] = ay, accel[3 * i + 2] = az;
    }
}
