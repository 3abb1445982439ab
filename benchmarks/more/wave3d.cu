// One leapfrog step of the acoustic wave equation, eighth order in space.
// The new field overwrites the previous one.
#define HALO 4
#define AT(i, j, k) (((k) * ny + (j)) * nx + (i))

__global__ void wave3d(const float* now, float* previous, const float* speed, const float* coeff,
                       int nx, int ny, int nz, float dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z * blockDim.z + threadIdx.z;
    if (i >= HALO && i < nx - HALO && j >= HALO && j < ny - HALO && k >= HALO && k < nz - HALO) {
        float laplacian = 3.0f * coeff[0] * now[AT(i, j, k)];
        for (int r = 1; r <= HALO; r++)
            laplacian += coeff[r] * (now[AT(i + r, j, k)] + now[AT(i - r, j, k)]
                                     + now[AT(i, j + r, k)] + now[AT(i, j - r, k)]
                                     + now[AT(i, j, k + r)] + now[AT(i, j, k - r)]);
        float c = speed[AT(i, j, k)] * dt;
        previous[AT(i, j, k)] = 2.0f * now[AT(i, j, k)] - previous[AT(i, j, k)] + c * c * laplacian;
    }
}
