// Makes and compares arrays of any type, whose elements are words of `width` bytes.
typedef unsigned long long Word;

#define FOR_EACH(i, count)                                                 \
  for (Word i = (Word)blockIdx.x * blockDim.x + threadIdx.x; i < (count); \
       i += (Word)gridDim.x * blockDim.x)

__device__ inline Word load(const void* array, Word i, int width) {
  if (width == 4) return ((const unsigned*)array)[i];
  if (width == 8) return ((const Word*)array)[i];
  return width == 2 ? ((const unsigned short*)array)[i] : ((const unsigned char*)array)[i];
}

__device__ inline void store(void* array, Word i, int width, Word word) {
  if (width == 4) ((unsigned*)array)[i] = (unsigned)word;
  else if (width == 8) ((Word*)array)[i] = word;
  else if (width == 2) ((unsigned short*)array)[i] = (unsigned short)word;
  else ((unsigned char*)array)[i] = (unsigned char)word;
}

// SplitMix64, after Steele, Lea and Flood (2014).
__device__ inline Word random_word(Word seed, Word i) {
  Word z = seed + (i + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  return z ^ (z >> 31);
}

// Words from `first` on, of which there are `span`. Floats from `low` to `highest` if `span` is 0.
extern "C" __global__ void draw(void* array, Word count, int width, Word seed, Word first,
                                Word span, double low, double high, double highest) {
  FOR_EACH(i, count) {
    const Word word = random_word(seed, i);
    const double value = fmin(low + (high - low) * ((word >> 11) * 0x1p-53), highest);
    if (span) store(array, i, width, first + __umul64hi(word, span));
    else if (width == 4) ((float*)array)[i] = (float)value;
    else ((double*)array)[i] = value;
  }
}

// NumPy's `source.take(places, axis=-1)`, for rows of `length` in `source`.
extern "C" __global__ void take(void* array, Word count, int width, const void* source,
                                Word length, const Word* places, Word place_count) {
  FOR_EACH(i, count) {
    store(array, i, width, load(source, i / place_count * length + places[i % place_count], width));
  }
}

enum Finding { DOUBTFUL, OUTLIER, CLOSE };

// CLOSE and OUTLIER only where `verify.compare` and `verify.updates` can find nothing worse.
template <class Real>
__device__ inline Finding finding_for(Real have, Real want, Real old, Real absolute, Real relative,
                                      Real epsilon) {
  const Real error = fabs(have - want);
  if (error - error != 0) return DOUBTFUL;  // It is infinite or NaN.
  const bool is_rounding = error <= epsilon * fmax(fabs(want), fabs(old));
  if (error > fabs(want - old) / 2 && !is_rounding) return DOUBTFUL;
  if (error <= absolute + relative * fabs(want)) return CLOSE;
  return have == old ? DOUBTFUL : OUTLIER;
}

// Adds up the elements that are DOUBTFUL, and the OUTLIERs. Only floats can be close.
extern "C" __global__ void screen(const void* got, Word count, int width, const void* wanted,
                                  const void* before, bool is_float, bool is_poisoned,
                                  double absolute, double relative, const double* margins,
                                  bool has_margins, Word* tally) {
  Word doubtful = 0, outliers = 0;
  FOR_EACH(i, count) {
    const Word have = load(got, i, width), want = load(wanted, i, width);
    if (have == want) continue;
    const Word old = load(before, i, width);
    const double limit = has_margins ? absolute + margins[i] : absolute;
    Finding finding = have == old ? DOUBTFUL : OUTLIER;
    if (is_poisoned && want == old) {
      finding = DOUBTFUL;  // The original leaves it alone.
    } else if (is_float && width == 4) {
      finding = finding_for<float>(__uint_as_float(have), __uint_as_float(want),
                                   __uint_as_float(old), limit, relative, 0x1p-23f);
    } else if (is_float) {
      finding = finding_for<double>(__longlong_as_double(have), __longlong_as_double(want),
                                    __longlong_as_double(old), limit, relative, 0x1p-52);
    }
    doubtful += finding == DOUBTFUL;
    outliers += finding == OUTLIER;
  }
  if (doubtful) atomicAdd(&tally[DOUBTFUL], doubtful);
  if (outliers) atomicAdd(&tally[OUTLIER], outliers);
}
