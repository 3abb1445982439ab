#include <limits>
#include <type_traits>

struct Counter {
    int count = 7;
    __device__ int next() { return count++; }
};
struct Named { int name; __device__ Named() : name(3) {} __device__ ~Named() {} };
struct Stepper : Named, Counter {
    int count;
    __device__ Stepper(int step) : count(step) {}
    __device__ Stepper() : Stepper(2) {}
    __device__ int jump() { return next() * count + name + Counter::count; }
};
struct Adder {
    int& total;
    __device__ Adder(int& total) : total(total) {}
    __device__ void operator()(int value) const { total += value; }
};
__device__ int twice(Counter& counter) { return counter.next() + counter.next(); }
template <class F> __device__ void repeat(int times, F action) {
    for (int k = 0; k < times; k++) action(k);
}

KERNEL {
    START;
    Stepper own(p), usual, several[2];
    INT own.jump() + usual.jump();
    INT twice(own) + twice(several[q & 1]) + several[1].Counter::count;
    Counter* base = &own;
    INT base->next();

    int sum = 0, seen = p;
    repeat(4, Adder(sum));
    auto by_value = [=](int k) { return seen + k + a[i]; };
    auto mixed = [&, seen](auto k) { sum += seen * k; };
    seen = q;
    repeat(3, mixed);
    repeat(2, [&](int k) { for (int j = 0; j <= k; j++) sum += by_value(j) + seen; });
    INT sum;

    int row[3] = {p, q, 5};
    for (int& cell : row) cell *= 2;
    for (float cell : row) { if (cell < 0) continue; sum += cell; }
    if (int half = p / 2; half > q) sum -= half; else sum += 1;
    for (int k = 0; k < 4; k++)
        for (int j = 0; j < 4; j++) { if (((p + k * j) & 7) == 0) goto done; sum++; }
    sum = -sum;
done:
    INT sum + std::is_same<int, decltype(p)>::value;
    REAL fmaxf(y, std::numeric_limits<float>::lowest());
}
