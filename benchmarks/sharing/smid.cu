// Each block notes its multiprocessor, and stays a while so that the others spread out.
extern "C" __global__ void smid(unsigned* found) {
    unsigned id;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
    long long start = clock64();
    while (clock64() - start < 100000) {}
    if (threadIdx.x == 0) found[blockIdx.x] = id;
}
