struct Range { int low, high; };
struct Box { Range sides[2]; float weight; };
struct View {
    const int* data; int stride;
    __device__ int operator()(int r, int c) const { return data[r * stride + c]; }
};
struct Tally { int count = 2; float total = 0.5f; };
template <class T> struct Complex {
    T re, im;
    static constexpr int PARTS = 2;
    __device__ Complex(T r = 1, T i = 0) : re(r), im(i) { im += 1; }
    __device__ T norm() const { return re * re + this->im * im; }
    __device__ T twice_norm() const { return 2 * norm(); }
    __device__ Complex operator*(const Complex& o) const { return Complex(re * o.re - im * o.im, re * o.im); }
    __device__ Complex& operator+=(Complex o) { re += o.re; im += o.im; return *this; }
    __device__ explicit operator T() const { return re; }
    __device__ static T unit() { return 1; }
};
namespace geometry {
__device__ float2 operator-(float2 a, const float2& b) { return make_float2(a.x - b.x, a.y - b.y); }
__device__ float2 operator-(float2 a) { return {-a.x, -a.y}; }
}
using namespace geometry;
template <int K> __device__ int power(int v) { if constexpr (K == 0) return 1; else return v * power<K - 1>(v); }
template <class T, int K> struct Row {
    T cells[K];
    __device__ T& operator[](int k) { return cells[k]; }
    __device__ T sum() const { T s = 0; int k = 0; for (; k < K;) s += cells[k++]; return s; }
};
template <int K> __device__ int stepped(int v) { for (int k = 0;; k += K) if (k > v) return k; }
__device__ Range ordered(int a, int b) { if (a > b) return {b, a}; return Range{a, b}; }
__device__ void widen(Range* r) { r->low--; (*r).high++; }

KERNEL {
    START;
    Range r = ordered(p, q), copy = r, none = {};
    widen(&r);  INT(r.high - r.low);  INT(copy.low + none.high);  INT(ordered(q, 3).low);
    r = {r.high, r.low};  INT(r.low);  INT(r.high);
    copy = p > 0 ? r : none;  INT(copy.low);
    Box box = {{{1, 2}, r}, y}, other;  other = box;  box.sides[q & 1].low = 9;
    INT(other.sides[1].low + box.sides[0].low);  REAL(other.weight);
    struct Mixed { int n; float f; } mixed[2] = {{p, y}, {q, z}};
    INT(mixed[i & 1].n);  REAL(mixed[p & 1].f);
    View view{a + i, 2};  INT(view(1, 1));  view.data++;  INT(view(0, 1));
    Tally tally;  tally.count += p;  INT(tally.count);  REAL(tally.total);
    Complex<float> c(y, z), d;  (c += d) += c * c;  REAL(c.twice_norm());  REAL(float(c));
    Complex<int> e = p;  INT(e.norm() + e.PARTS + Complex<int>::unit() + e.unit());
    float2 v = -(make_float2(y, z) - float2{1, 2});  REAL(v.x * v.y);
    INT(power<3>(p));  INT(stepped<3>(p & 15));
    Row<int, 4> row = {};  row[p & 3] = q;  row[1] += 2;  INT(row.sum());
    dim3 size = blockDim;  uint3 place = threadIdx;  INT(size.x * size.y + place.x + warpSize);
}
