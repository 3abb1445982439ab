#define TWICE(statement) do { statement; statement; } while (0)
#define UNTIL(done) for (; !(done);)

__device__ int sign(int v) { if (v < 0) return -1; if (v > 0) return 1; return 0; }
__device__ int first_factor(int v) {
    for (int f = 2; f < 20; f++)
        for (int g = 1; g < 50; g++)
            if (f * g == v) return f;
    return 0;
}
__device__ void clip(int& v) { if (v < 100) { if (v > -100) return; v = -100; return; } v = 100; }
__device__ int pick(int v) {
    switch (v & 3) { case 0: return 10; case 1: v *= 2; default: v++; break; case 3: return -v; }
    return v;
}

KERNEL {
    START;
    int n = 0, k;
    for (k = 0; k < 10; k++) { if (k == (p & 7)) continue; if (k > (q & 15)) break; n += k; }
    INT(n * 100 + k);
    for (k = 0;;) if (++k > (p & 7)) break;
    INT(k);
    for (;; k -= 2) if (k < 0) break;
    INT(k);
    UNTIL(k > 4) k += 3;
    INT(k);
    for (k = 0, n = 9; k < n; k++, n--);
    INT(k);
    k = p & 7;  n = 0;
    while (k--) n += k;
    INT(n * 100 + k);
    do { if (++k & 1) continue; n++; } while (k < (q & 7));
    INT(n * 100 + k);
    do { if (p > 0) break; if (q > 0) continue; n = 77; } while (false);
    TWICE(n += 3);  INT(n);
    while (int left = 12 - k) k += left > 3 ? 3 : 1;
    if (int low = p & 3) INT(low); else INT(low - 9);
#pragma unroll 2
    for (k = 0; k < 6; k++) {
        switch (k + (p & 3)) {
            int unset;
            case 0: case 1: n += 1;
            case 2: n *= 2; break;
            default: n -= 3; if (q & 1) break; n -= 1;
            case 4: { unset = n; n += unset; } continue;
            case 5: if (n & 1) { n++; break; } else break;
            case 6: switch (q & 1) { case 1: n += 50; }
        }
        n++;
    }
    INT(n);  INT(sign(p));  INT(first_factor(q));  INT(pick(p));  clip(p);  INT(p);
    { int n = 5; { int k = n; int n = k + 1; INT(n); } INT(n); }
    if (q < 0) return;
    INT(1);
}
