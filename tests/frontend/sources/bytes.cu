union Word { unsigned whole; unsigned char bytes[4]; struct { short low, high; }; };
struct Mixed { char tag; double weight; int id; };

KERNEL {
    START;
    Word word = {unsigned(p * 77777)};
    word.bytes[q & 3] ^= 0x5a;
    INT word.whole;
    INT word.high - word.low;

    uchar4 pixel = make_uchar4(p, q, 3, 200);
    INT *(int*)&pixel;
    float4 four = make_float4(y, z, 1, 2);
    REAL ((float*)&four)[p & 3];
    double wide = y;
    INT ((int*)&wide)[1];

    __shared__ Mixed mixed[32];
    extern __shared__ char raw[];
    short* low = (short*)raw;
    char* high = raw + 2 * blockDim.x;
    mixed[threadIdx.x] = {char(p), z, q};
    low[threadIdx.x] = p;
    high[threadIdx.x] = q;
    __syncthreads();
    Mixed other = mixed[31 - threadIdx.x];
    REAL other.weight + other.tag + other.id;
    INT ((int*)raw)[threadIdx.x % 24];

    int pitch = 4 * (1 + (N & 1));
    REAL *(const float*)((const char*)x + i * pitch);

    __shared__ float front[32], back[32];
    float *from = front, *to = back;
    from[threadIdx.x] = y;
    for (int step = 1; step < 8; step *= 2) {
        __syncthreads();
        to[threadIdx.x] = from[threadIdx.x] + from[(threadIdx.x + step) % 32];
        float* spare = from;
        from = to, to = spare;
    }
    REAL from[threadIdx.x];
    int left = 1, right = 2;
    *(p > q ? &left : &right) += 10;
    INT left * 100 + right;

    __shared__ float greatest;
    if (threadIdx.x == 0) greatest = 0;
    __syncthreads();
    atomicMax((int*)&greatest, __float_as_int(fabsf(y)));
    __syncthreads();
    REAL greatest;
    __shared__ int counts[2];
    if (threadIdx.x < 2) counts[threadIdx.x] = -1;
    __syncthreads();
    atomicMin((unsigned*)counts, unsigned(p));
    atomicDec((unsigned*)counts + 1, 20u);
    __syncthreads();
    INT counts[0] + counts[1];
    INT __brev(p) + __hadd(p, q);
    REAL frexpf(1000 * y, &left);
    INT left;
    REAL sinpif(9 * y) + cospif(9 * z) + ldexpf(y, p % 5) + normcdff(z) + modff(5 * y, &four.x);
}
