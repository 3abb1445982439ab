// What a program's host function uses of C's and C++'s libraries. Nothing is printed.
//
// The system's own headers would clash with the functions that CUDA has for kernels.
#pragma once

#pragma GCC visibility push(default)
extern "C" {
[[noreturn]] void tw_exit(int status);
void *malloc(size_t), *calloc(size_t, size_t), *aligned_alloc(size_t, size_t), free(void*);
}
#pragma GCC visibility pop

// A watched library is linked without C++'s runtime.
inline void* operator new[](size_t bytes) { return malloc(bytes); }
inline void operator delete[](void* address) noexcept { free(address); }
inline void operator delete[](void* address, size_t) noexcept { free(address); }

typedef struct tw_File FILE;
constexpr FILE *stdout = nullptr, *stderr = nullptr;
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
template <class... Values> int fprintf(FILE*, const char*, Values...) { return 0; }
inline int puts(const char*) { return 0; }
inline int fputs(const char*, FILE*) { return 0; }
inline int fputc(int, FILE*) { return 0; }
inline int fflush(FILE*) { return 0; }
inline void perror(const char*) {}
[[noreturn]] __attribute__((always_inline)) inline void exit(int status) { tw_exit(status); }
[[noreturn]] __attribute__((always_inline)) inline void abort() { tw_assertion_failed(); }
#define alloca __builtin_alloca

// The front end refuses a program that uses the time.
typedef long clock_t, time_t;
struct timeval { long tv_sec, tv_usec; };
struct timespec { long tv_sec, tv_nsec; };
enum { CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCKS_PER_SEC = 1000000 };
inline double omp_get_wtime() { return 0; }
inline int gettimeofday(timeval*, void*) { return 0; }
inline int clock_gettime(int, timespec*) { return 0; }
inline clock_t clock() { return 0; }
inline time_t time(time_t*) { return 0; }

namespace std {
[[noreturn]] __attribute__((always_inline)) inline void terminate() { tw_assertion_failed(); }
using ::clock, ::clock_t, ::fputs, ::time, ::time_t;
using ::abort, ::calloc, ::exit, ::fflush, ::fprintf, ::free, ::malloc, ::puts;

struct ostream {
    template <class T> ostream& operator<<(const T&) { return *this; }
};
inline ostream cout, cerr, clog;
constexpr char endl = '\n', flush = 0;
inline char setw(int) { return 0; }
inline char setprecision(int) { return 0; }

struct runtime_error {
    template <class T> runtime_error(const T&) {}
};
using invalid_argument = runtime_error;
using logic_error = runtime_error;

// Only for messages, which are not printed.
struct string {
    template <class... Parts> string(const Parts&...) {}
    template <class Part> string operator+(const Part&) const { return {}; }
    friend string operator+(const char*, const string&) { return {}; }
    const char* c_str() const { return ""; }
};
template <class T> string to_string(T) { return {}; }

struct nano;
struct micro;
struct milli;
namespace chrono {
template <class Count, class = void> struct duration {
    template <class... Other> duration(Other...) {}
    template <class Other> duration operator-(Other) const { return {}; }
    template <class Other> duration& operator+=(Other) { return *this; }
    Count count() const { return 0; }
};
using seconds = duration<long>;
using milliseconds = seconds;
using microseconds = seconds;
using nanoseconds = seconds;
template <class To, class From> To duration_cast(From) { return {}; }
struct steady_clock {
    using time_point = seconds;
    static time_point now() { return {}; }
};
using system_clock = steady_clock;
using high_resolution_clock = steady_clock;
}  // namespace chrono
}  // namespace std
