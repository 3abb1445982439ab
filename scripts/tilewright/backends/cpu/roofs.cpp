// The machine's limits, on as many threads as OpenMP gives. Each is the best of many tries.
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>

namespace {

constexpr int CHAINS = 12;  // enough to hide the latency, and few enough for 16 registers
constexpr int STREAMS = 4;  // one core reads faster from several places at once

typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES)));

// Makes the compiler compute a value, and forget what it knows of it and of memory.
template <class T>
void keep(T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

// Billions a second, where every thread's `work()` does `amount`.
template <class Work>
double best_rate(double amount, double seconds, Work work) {
  double least = 1e30;
  const double end = omp_get_wtime() + seconds;
  do {
    const double start = omp_get_wtime();
#pragma omp parallel
    work();
    least = std::min(least, omp_get_wtime() - start);
  } while (omp_get_wtime() < end);
  return amount * omp_get_max_threads() / least / 1e9;
}

template <class Vector, class Element>
double peak(double seconds) {
  constexpr int steps = 1 << 19;
  return best_rate(2.0 * steps * CHAINS * sizeof(Vector) / sizeof(Element), seconds, [] {
    Vector unknown[CHAINS], sums[CHAINS];
    std::fill_n(unknown, CHAINS, Vector{} + Element(0.5));
    keep(unknown);
    const Vector factor = unknown[0], term = unknown[1];
#pragma GCC unroll 12
    for (int c = 0; c < CHAINS; c++) sums[c] = unknown[c];
    for (int step = 0; step < steps; step++)
#pragma GCC unroll 12
      for (int c = 0; c < CHAINS; c++) sums[c] = sums[c] * factor + term;
#pragma GCC unroll 12
    for (int c = 0; c < CHAINS; c++) unknown[c] = sums[c];
    keep(unknown);
  });
}

// Memory in equal shares, each first touched by the thread that uses it.
struct Shares {
  const long count;  // vectors in a share
  const std::unique_ptr<Floats[]> all;

  explicit Shares(long bytes)
      : count(bytes / sizeof(Floats) / omp_get_max_threads() / STREAMS * STREAMS),
        all(new Floats[count * omp_get_max_threads()]) {
    // NumPy asks for huge pages too.
    const auto page = reinterpret_cast<std::uintptr_t>(all.get()) & ~std::uintptr_t(4095);
    madvise(reinterpret_cast<void*>(page), bytes, MADV_HUGEPAGE);
#pragma omp parallel
    std::fill_n(mine(), count, Floats{} + 1.0f);
  }
  Floats* mine() const { return all.get() + count * omp_get_thread_num(); }
  double bytes() const { return double(count) * sizeof(Floats); }
};

template <int streams>
double read_rate(const Shares& data, double seconds) {
  return best_rate(data.bytes(), seconds, [&] {
    const Floats* from = data.mine();
    const long length = data.count / streams;
    Floats sum = {};
    for (long i = 0; i < length; i++) {
      Floats part = from[i];
      for (int s = 1; s < streams; s++) part += from[s * length + i];
      sum += part;
    }
    Floats result = sum;
    keep(result);
  });
}

// From one half of each share to the other: by plain stores, or by memcpy, which may pass the caches.
double copy_rate(const Shares& data, double seconds) {
  const long half = data.count / 2;
  const double plain = best_rate(data.bytes(), seconds, [&] {
    std::transform(data.mine(), data.mine() + half, data.mine() + half, [](Floats x) { return -x; });
  });
  const double library = best_rate(data.bytes(), seconds, [&] {
    std::memcpy(data.mine() + half, data.mine(), half * sizeof(Floats));
  });
  return std::max(plain, library);
}

}  // namespace

// `rates` gets GFLOP/s in float32 and float64, and then GB/s read and copied.
extern "C" void measure_roofs(long bytes, double seconds, double* rates) {
  rates[0] = peak<Floats, float>(seconds);
  rates[1] = peak<Doubles, double>(seconds);
  const Shares data(bytes);
  rates[2] = std::max(read_rate<1>(data, seconds), read_rate<STREAMS>(data, seconds));
  rates[3] = copy_rate(data, seconds);
}
