// Launches whose rows note when, where and on which core they run.
#include "tilewright_wavefront.h"

extern "C" void omp_set_num_threads(int) noexcept;
extern "C" int omp_get_max_threads() noexcept;

namespace {

int now;

// Row `r` writes element `r` of one array. It reads the other within `radius` of that, and at `pivot`.
struct Step {
    void* tw_arrays[2];
    int first, rows, radius, pivot;
    long long (*log)[3];
    static constexpr bool tw_wraps = false;
    static constexpr double tw_work_of_row = 1e4;

    tw::Shape tw_shape() const { return {{rows - first, rows - first, 1, 0}}; }
    void tw_run(void* const* at, tw::Rows band) const {
        for (long long row = first + band.first; row < first + band.end; row++) {
            const auto *from = (const long long*)at[0];
            auto* to = (long long*)at[1];
            unsigned long long sum = pivot < 0 ? 1 : from[pivot];
            for (long long other = tw::max(row - radius, 0LL); other <= tw::min(row + radius, rows - 1LL); other++) sum = 3 * sum + from[other];
            to[row] = sum;
            log[row][0] = __atomic_add_fetch(&now, 1, __ATOMIC_RELAXED), log[row][1] = omp_get_thread_num(), log[row][2] = (long long)&to[row];
        }
    }
    void tw_touch(tw::Span band, tw::Span, tw::Footprint& out) const {
        out.add(0, false, {first + band.low - radius, first + band.high + radius}, 8);
        if (pivot >= 0) out.add(0, false, {pivot, pivot}, 8);
        out.add(1, true, {first + band.low, first + band.high}, 8);
    }
};

}  // namespace

enum Kind { STENCIL, ELIMINATION, PIPELINE };

extern "C" void run_waves(Kind kind, long long* a, long long* b, int rows, int steps, int depth, int cores, long long (*log)[3]) {
    const int before = omp_get_max_threads();
    const tw::Wave wave = {0, depth, 256};
    omp_set_num_threads(cores);
    tw::Wavefronts program;
    program.run([&] {
        long long* between = kind == PIPELINE ? program.allocate<long long>(rows, true) : nullptr;
        for (int t = 0; t < steps; t++) {
            if (kind == STENCIL) program.queue(wave, Step{{t % 2 ? b : a, t % 2 ? a : b}, 0, rows, 1, -1, log + t * rows});
            if (kind == ELIMINATION) program.queue(wave, Step{{a, a}, t + 1, rows, 0, t, log + t * rows});
            if (kind == PIPELINE) program.queue(wave, Step{{t ? between : a, t ? b : between}, 0, rows, 2, -1, log + t * rows});
        }
    });
    omp_set_num_threads(before);
}
