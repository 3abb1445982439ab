// A 3 by 3 convolution layer on a padded input, with a bias and ReLU. z is the output channel.
__global__ void convlayer(const float* input, const float* weight, const float* bias,
                          float* output, int C, int K, int H, int W) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= W || y >= H || k >= K) return;
    float sum = bias[k];
    for (int c = 0; c < C; c++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++)
                sum += input[(c * (H + 2) + y + dy) * (W + 2) + x + dx]
                       * weight[((k * C + c) * 3 + dy) * 3 + dx];
    output[(k * H + y) * W + x] = fmaxf(sum, 0.0f);
}
