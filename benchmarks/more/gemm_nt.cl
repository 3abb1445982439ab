// C = alpha A B^T + beta C in doubles, one work-item for each element of C.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void gemm_nt(__global const double* A, __global const double* B, __global double* C, int M,
                      int N, int K, double alpha, double beta) {
    int idx = get_global_id(0);
    if (idx >= M * N) return;
    int i = idx / N;
    int j = idx % N;
    C[idx] *= beta;
    for (int k = 0; k < K; k++)
        C[idx] += alpha * A[i * K + k] * B[j * K + k];
}
