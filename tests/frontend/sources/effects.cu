__device__ int bump(int& n) { return ++n; }
__device__ int old_then_set(int* cell, int value) { int old = *cell; *cell = value; return old; }
__device__ int get(const int* cell) { return *cell; }
__device__ void swap(int& a, int& b) { int t = a; a = b; b = t; }
__device__ int pair(int a, int b) { a *= 10; return a + b; }
__device__ int scaled(int a, int by = 3) { return a * by; }
__device__ const int& larger(const int& a, const int& b) { return a < b ? b : a; }
__device__ int& cell(int* row, int k) { return row[k & 3]; }

KERNEL {
    START;
    int n = 0, m = 0, t[4] = {1, 2, 3, 4};
    INT(n++);  INT(++n);  INT(n--);  INT(n);
    INT(p > 0 && bump(n) > 1);  INT(n);  INT(q > 0 || n++);  INT(n);
    INT(p > q ? bump(n) : bump(m));  INT(n * 10 + m);
    p & 1 ? (void)n++ : (void)m++;  INT(n * 10 + m);
    INT((n = p, m = n + 1, n + m));  INT(n = m = q);  INT((n += 2) * 2);  ++n += 5;  INT(n);
    n = 0;  t[n++] = 7;  t[n++] += 5;  t[n]++;  INT(t[0] + t[1] * 10 + t[2] * 100 + n * 1000);
    t[0] = 0;  INT(t[t[0]] = 2);  INT(t[t[0]]++);  INT(t[2]);
    int both[2] = {get(t), old_then_set(t, 9)};  INT(both[0] * 100 + both[1] * 10 + t[0]);
    n = 1;  int ordered[3] = {n, bump(n), n};  INT(ordered[0] * 100 + ordered[1] * 10 + ordered[2]);
    n = 1;  int& fixed = t[n];  n = 2;  fixed = p;  INT(t[1]);
    swap(t[q & 3], n);  INT(n);  swap(p, q);  INT(p);
    INT(pair(pair(p, 1), pair(2, q)));  INT(p);  INT(scaled(p) + scaled(q, 2));
    INT(larger(p, 5));  cell(t, p) = 11;  cell(t, q) += 1;  INT(t[p & 3]);
    N -= i;  INT(N);
}
