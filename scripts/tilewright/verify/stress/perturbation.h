// Arithmetic that errs by a few units in the last place, wherever a sound variant's could.
// A `trial` of 0 is exact. With 1 every error is upwards, with 2 downwards, and else it is random.

namespace tw {

// Each launch is a new process, and so starts the same sequence.
__attribute__((noinline, no_sanitize("thread")))
static unsigned long long next_random(int trial) {
  static unsigned long long count;
  unsigned long long z = (++count + ((unsigned long long)trial << 40)) * 0x9E3779B97F4A7C15ULL;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ z >> 27) * 0x94D049BB133111EBULL;
  return z ^ z >> 31;
}

template <class T> struct Format;
template <> struct Format<float> {
  using Bits = unsigned;
  static constexpr float ulp = __FLT_EPSILON__, least = __FLT_MIN__, most = __FLT_MAX__;
};
template <> struct Format<double> {
  using Bits = unsigned long long;
  static constexpr double ulp = __DBL_EPSILON__, least = __DBL_MIN__, most = __DBL_MAX__;
};

template <class T> T size_of(T x) { return x < 0 ? -x : x; }
template <class T> bool is_finite(T x) { return size_of(x) <= Format<T>::most; }

// Sums and products of numbers with so few digits are exact in any order.
template <class T> bool is_short(T x) {
  typename Format<T>::Bits bits;
  __builtin_memcpy(&bits, &x, sizeof x);
  return !(bits << (4 * sizeof x + 4)) && (x == 0 || size_of(x) >= Format<T>::least) && is_finite(x);
}

// The error of an operation on numbers as large as `size`.
template <class T> T error_at(T size, int trial) {
  if (!trial || !is_finite(size)) return 0;
  T unit = size_of(size) * Format<T>::ulp;
  if (trial <= 2) return trial == 1 ? unit : -unit;
  return unit * T(2 << (trial % 4)) * (T(next_random(trial) % 2001) / 1000 - 1);
}

template <class T> T off(T result, T size, bool could_overflow, bool could_underflow, int trial) {
  if (!trial) return result;
  bool heads = next_random(trial) & 1, saturates = trial % 3 ? trial % 3 == 1 : heads;
  if (result != result) return heads ? -result : result;
  T sign = __builtin_signbit(result) ? -1 : 1;
  if (!is_finite(result)) return could_overflow && saturates ? sign * Format<T>::most : result;
  if (size_of(result) < Format<T>::least && could_underflow)
    return heads ? sign * 0 : sign * Format<T>::least;
  if (size_of(result) > Format<T>::most / 4 && could_overflow && !saturates) return result * 4;
  T error = error_at(size, trial);
  return error ? result + error : result;
}

template <class T> T perturbed_sum(T a, T b, int trial) {
  T sum = a + b;
  if (a == 0 || b == 0 || (is_short(a) && is_short(b) && sum - a == b && sum - b == a)) return sum;
  // Of two overflows that cancel, a fused sum keeps the one that came first.
  if (trial && a == -b && !is_finite(a)) return trial % 4 < 2 ? size_of(a) : -size_of(a);
  T size = size_of(a) > size_of(b) ? a : b;
  return off(sum, size, is_finite(a) && is_finite(b), false, trial);
}

template <class T> T perturbed_product(T a, T b, int trial) {
  T product = a * b;
  if (is_short(a) && is_short(b) && is_short(product) && product != 0) return product;
  return off(product, product, is_finite(a) && is_finite(b), a != 0 && b != 0, trial);
}

// An infinity or a zero may be an overflow or an underflow of the functions that `grows` marks.
template <class T> T perturbed_function(T result, bool grows, int trial) {
  return off(result, result, grows, grows || result != 0, trial);
}

template <class T> T perturbed_quotient(T a, T b, int trial) {
  bool is_plain = b != 0 && is_finite(b);
  return off(a / b, a / b, is_plain && is_finite(a), is_plain && a != 0, trial);
}

// `fmin` and `fmax` may give either of two zeros.
template <class T> T perturbed_choice(T result, int trial) {
  return trial && result == 0 && next_random(trial) & 1 ? -result : result;
}

// What to add after an atomic sum, as its error.
template <class T> T perturbed_rest(T old, T added, int trial) {
  return perturbed_sum(old, added, trial) == old + added ? T(0) : error_at(old + added, trial);
}

}  // namespace tw
