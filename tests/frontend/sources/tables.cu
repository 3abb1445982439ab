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
