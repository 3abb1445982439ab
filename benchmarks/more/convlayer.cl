// A 3 by 3 convolution layer with zero padding, a bias and ReLU. The grid's z is the output channel.
__kernel void convlayer(__global const float* input, __global const float* weight,
                        __global const float* bias, __global float* output, int in_channels,
                        int out_channels, int H, int W) {
    int w = get_global_id(0);
    int h = get_global_id(1);
    int oc = get_global_id(2);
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
    output[(oc * H + h) * W + w] = fmax(acc, 0.0f);
}
