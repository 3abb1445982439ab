// A 3 by 3 convolution layer with zero padding, a bias and ReLU. The grid's z is the output channel.
__global__ void convlayer(const float* input, const float* weight, const float* bias, float* output,
                          int in_channels, int out_channels, int H, int W) {
    int w = blockIdx.x * blockDim.x + threadIdx.x;
    int h = blockIdx.y * blockDim.y + threadIdx.y;
    int oc = blockIdx.z * blockDim.z + threadIdx.z;
    if (w >= W || h >= H || oc >= out_channels) return;
    float acc = bias[oc];
    for (int ic = 0; ic < in_channels; ic++)
        for (int kh = 0; kh < 3; kh++)
            for (int kw = 0; kw < 3; kw++) {
                int ih = h + kh - 1, iw = w + kw - 1;
                if (ih >= 0 && ih < H && iw >= 0 && iw < W)
                    acc += input[(ic * H + ih) * W + iw]
                           * weight[((oc * in_channels + ic) * 3 + kh) * 3 + kw];
            }
    output[(oc * H + h) * W + w] = fmaxf(acc, 0.0f);
}
