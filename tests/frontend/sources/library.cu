struct Mixed { char tag; short count; float weight; double wide; };
struct Row { const int* start; int step; };
struct Large { float cells[80]; };
template <class To, class From> __device__ To as(const From& from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}
struct Rule { char letter; float weight; double wide; };
__device__ const Rule rules[] = {{'a', 0.5f, -3}, {'\xfe', 2, 1e10}};
constexpr const char* digits = "0123456789abcdef";
__device__ const char names[2][6] = {"left", "right"};
__device__ int length(const char* text) {
    int count = 0;
    while (*text++) count++;
    return count;
}

KERNEL {
    START;
    INT as<int>(y);
    REAL as<float>(0x3f800000 + (p & 0xfffff));
    INT as<int2>(double(z)).y;
    INT as<uchar4>(p).z;
    INT as<short>(N + 70000);
    INT __builtin_bit_cast(unsigned, z) >> 3;
    INT __builtin_bit_cast(long long, make_int2(p, q)) >> 20;

    Mixed mixed = {char(p), short(q), y, z}, twin;
    unsigned char packed[sizeof mixed + 3];
    memcpy(packed + (q & 3), &mixed, sizeof mixed);
    memcpy(&twin, packed + (q & 3), sizeof twin);
    INT twin.tag + twin.count;
    REAL twin.weight + twin.wide;
    Row row = {a + i, 2}, same;
    memcpy(&same, &row, sizeof row);
    INT same.start[same.step];

    float window[6] = {};
    float* end = (float*)memcpy(window + 1, x + i, (p & 3) * sizeof(float)) + 2;
    REAL window[1] + window[2] + *end;
    int words[3] = {p, q, -1};
    memcpy(words, &mixed.wide, q & 7);
    INT words[0] ^ words[1] ^ words[2];
    memcpy(&reals[i * 50 + 48], x + i, 8);

    Large large;
    memset(&large, 0, sizeof large);
    memset(large.cells + 2, 0x3f, 2 * sizeof(float));
    REAL large.cells[p & 7];
    int part = p;
    memset(&part, q, 3);
    INT part;
    float4 all;
    memset(&all, 0x40 + (p & 1), sizeof all);
    REAL all.w;

    __builtin_assume(i >= 0);
    if (__builtin_expect(p > 2000, 0)) __builtin_unreachable();
    INT *(const int*)__builtin_assume_aligned(a + i, 4) + *__builtin_addressof(q);
    INT __builtin_clz(p | 1) + 32 * __builtin_ctz(p | 4096) + 1024 * __builtin_popcountll(p);

    assert(p >= -1000 && "the range of `a`");
    if (p > 1000) __trap();
    INT "a\n\"\\\377\0z"[p & 7];
    INT digits[q & 15] + names[p & 1][q & 3];
    INT length(names[q & 1]) + 8 * length(p > 0 ? "one" : "three");
    char word[8] = "abc";
    word[p & 3] += q & 1;
    INT word[q & 7];
    static const short primes[] = {2, 3, 5, 7};
    INT primes[p & 3] + ((const char*)primes)[q & 7];
    INT rules[p & 1].letter;
    REAL rules[q & 1].weight + rules[p & 1].wide;
    INT __ldcg(a + i) + __ldcv(a + i + 2);
}
