// Loops that do nothing but one kind of arithmetic, or nothing but stream through memory.
// Each runs on `threads` threads, and returns its seconds.
//
// READS, WRITES and UPDATES give the mix of the stream: how many cache lines of each kind a step has.
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

namespace {

template <class T, int bytes = VECTOR_BYTES>
struct Of {
  typedef T Vector __attribute__((vector_size(bytes)));
};
typedef Of<long long>::Vector Bits;

// Makes the compiler compute a value, and forget what it knows of it.
template <class T>
inline void keep(T& value) {
#if defined(__x86_64__)
  asm volatile("" : "+v"(value));
#elif defined(__aarch64__)
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+m"(value));
#endif
}

template <class Work>
double seconds_of(int threads, Work work) {
  const double start = omp_get_wtime();
  if (threads == 1) {
    work();
  } else {
#pragma omp parallel num_threads(threads)
    work();
  }
  return omp_get_wtime() - start;
}

// In the order of `UNITS` in roofs.py.
enum Unit { MULTIPLY, ADD, BOTH, DIVIDE, ROOT };

template <Unit unit, class V>
inline V step(V x, V y, int place) {
  if (unit == ADD || (unit == BOTH && place % 2)) return x + y;
  if (unit == DIVIDE) return x / y;
  if (unit != ROOT) return x * y;
  for (unsigned lane = 0; lane < sizeof x / sizeof x[0]; lane++)
    x[lane] = sizeof x[0] == 4 ? __builtin_sqrtf(x[lane]) : __builtin_sqrt(x[lane]);
  return x;
}

// No step waits for another, so no latency holds the unit up.
template <class T, Unit unit>
void steps_of(long steps) {
  typedef typename Of<T>::Vector V;
  V x = V{} + T(1.3), y = V{} + T(0.7);
  for (long done = 0; done < steps; done += 16)
#pragma GCC unroll 16
    for (int place = 0; place < 16; place++) {
      keep(x), keep(y);
      V result = step<unit>(x, y, place);
      keep(result);
    }
}

template <class T>
constexpr void (*UNITS[])(long) = {steps_of<T, MULTIPLY>, steps_of<T, ADD>, steps_of<T, BOTH>,
                                   steps_of<T, DIVIDE>, steps_of<T, ROOT>};

// A function of fewer arguments ignores the rest.
template <class V, class T>
void calls(void* routine, double argument, long steps) {
  const V x = V{} + T(argument);
  for (long done = 0; done < steps; done++) reinterpret_cast<V (*)(V, V, V)>(routine)(x, x, x);
}

template <class T>
void calls_with(int lanes, void* routine, double argument, long steps) {
  const int bytes = lanes * sizeof(T);
  if (lanes == 1) calls<T, T>(routine, argument, steps);
  else if (bytes == 16) calls<typename Of<T, 16>::Vector, T>(routine, argument, steps);
  else if (bytes == 32) calls<typename Of<T, 32>::Vector, T>(routine, argument, steps);
  else calls<typename Of<T, 64>::Vector, T>(routine, argument, steps);
}

constexpr int LINE = 64 / sizeof(Bits), STEP = (READS + WRITES + UPDATES) * LINE;
constexpr int AHEAD = 2048 / sizeof(Bits);

template <bool past_caches>
inline void store(Bits* to, Bits value) {
#if defined(__AVX__)
  if (past_caches) asm("vmovntdq %1, %0" : "=m"(*to) : "v"(value));
  else
#elif defined(__x86_64__)
  if (past_caches) asm("movntdq %1, %0" : "=m"(*to) : "x"(value));
  else
#endif
    *to = value;
}

// One thread's share, as `parts` streams of each kind: a core is served faster from several places.
template <int parts, bool fetches, bool past_caches>
void stream(Bits* share, long steps, long passes) {
  const long length = steps / parts;
  Bits *const read = share, *const written = read + steps * READS * LINE;
  Bits* const updated = written + steps * WRITES * LINE;
  for (long pass = 0; pass < passes; pass++) {
    for (long n = 0; n < length; n++)
      for (int part = 0; part < parts; part++) {
        const long at = (part * length + n) * LINE;
        Bits value = Bits{} + 1;
        keep(value);
#pragma GCC unroll 96
        for (int v = 0; v < READS * LINE; v++) {
          if (fetches && v % LINE == 0) __builtin_prefetch(&read[at * READS + v + AHEAD]);
          value = read[at * READS + v];
          keep(value);
        }
#pragma GCC unroll 96
        for (int v = 0; v < WRITES * LINE; v++) {
          if (fetches && !past_caches && v % LINE == 0)
            __builtin_prefetch(&written[at * WRITES + v + AHEAD]);
          store<past_caches>(&written[at * WRITES + v], value);
        }
#pragma GCC unroll 96
        for (int v = 0; v < UPDATES * LINE; v++) {
          if (fetches && v % LINE == 0) __builtin_prefetch(&updated[at * UPDATES + v + AHEAD]);
          updated[at * UPDATES + v] += value;
        }
      }
    asm volatile("" : : : "memory");
  }
}

template <bool past_caches>
constexpr void (*STREAMS[])(Bits*, long, long) = {
    stream<1, false, past_caches>, stream<1, true, past_caches>,
    stream<2, false, past_caches>, stream<2, true, past_caches>,
    stream<4, false, past_caches>, stream<4, true, past_caches>};

}  // namespace

extern "C" {

void tw_nothing() {}

double tw_start(int threads) {
  return seconds_of(threads, [] { asm volatile(""); });
}

// Each thread applies the unit to `steps` vectors.
double tw_arithmetic(int threads, int unit, int element_bytes, long steps) {
  const auto loop = element_bytes == 4 ? UNITS<float>[unit] : UNITS<double>[unit];
  return seconds_of(threads, [&] { loop(steps); });
}

double tw_calls(int threads, void* routine, int element_bytes, int lanes, double argument, long steps) {
  const auto loop = element_bytes == 4 ? calls_with<float> : calls_with<double>;
  return seconds_of(threads, [&] { loop(lanes, routine, argument, steps); });
}

// A share of `steps` steps for each thread, first touched by that thread. Free it with tw_free.
void* tw_allocate(int threads, long steps) {
  const size_t page = 2 << 20, share = steps * STEP * sizeof(Bits);
  const size_t bytes = (threads * share / page + 1) * page;
  char* const memory = static_cast<char*>(aligned_alloc(page, bytes));
  if (!memory) abort();
  madvise(memory, bytes, MADV_HUGEPAGE);
  seconds_of(threads, [&] { memset(memory + omp_get_thread_num() * share, 1, share); });
  return memory;
}

void tw_free(void* memory) { free(memory); }

// Ways 0 to 5 store through the caches, and 6 to 11 past them.
double tw_stream(int threads, Bits* memory, long steps, int way, long passes) {
  const auto loop = way < 6 ? STREAMS<false>[way] : STREAMS<WRITES != 0>[way - 6];
  return seconds_of(threads, [&] { loop(memory + omp_get_thread_num() * steps * STEP, steps, passes); });
}
}
