// Queues a program's launches, and runs each batch of them as a wavefront on every core.
//
// Two rows of different launches keep their order whenever their footprints conflict, so the result
// is that of the launches in turn. A batch is run in phases. In each, every core sweeps a trapezoid
// of rows (tilewright_strands.h), and then the seams between those are run one launch at a time.
#pragma once
#include "tilewright_strands.h"

namespace tw {
inline namespace {

struct Wave { int number, launches; Bytes band_bytes; };

class Wavefronts final : public Program {
  public:
    ~Wavefronts() { delete[] strands; }

    template <class Call> void queue(Wave wave, const Call& call) {
        const auto run = [](const void* own, void* const* arrays, Rows rows) { ((const Call*)own)->tw_run(arrays, rows); };
        const auto touch = [](const void* own, Span outer, Span inner, Footprint& out) { ((const Call*)own)->tw_touch(outer, inner, out); };
        const int arrays = sizeof call.tw_arrays / sizeof(void*);
        add(wave, {&call, run, touch, call.tw_shape(), Call::tw_wraps, Call::tw_work_of_row, arrays, nullptr}, sizeof call, call.tw_arrays);
    }

  private:
    static constexpr double LITTLE_WORK = 2e4;  // operations, for which only a check wakes other cores

    bool is_busy() const override { return batch.launches.size; }

    __attribute__((noinline)) void add(Wave next, Launched launch, int bytes, void* const* arrays) {
        if (!launch.shape.rows()) return;
        if (next.number != wave.number || batch.launches.size >= wave.launches) run_queued(), memory.take_back_released();
        wave = next;
        char* kept = (char*)__builtin_malloc(bytes + launch.arrays * sizeof(int));
        if (!kept) tw_stop("a program could not allocate its memory");
        launch.call = __builtin_memcpy(kept, launch.call, bytes), launch.numbers = (int*)(kept + bytes);
        for (int n = 0; n < launch.arrays; n++) launch.numbers[n] = number_of((char*)arrays[n]);
        const Rows rows = {0, launch.shape.rows()};
        Bytes spread = 0;
        for (const Touch& it : launch.footprint(rows, footprint)) spread = max(spread, known_length(it.bytes));
        batch.launches.add(launch), batch.left.add(rows), batch.weights.add({(double)spread, launch.work_of_row * rows.count()});
    }

    int number_of(char* array) {
        for (int n = 0; n < batch.arrays.size; n++)
            if (batch.arrays[n] == array) return n;
        batch.arrays.add(array);
        return batch.arrays.size - 1;
    }

    __attribute__((noinline)) void run_queued() override {
        if (!is_busy()) return;
        if (!strands) strands = new Strand[cores = omp_get_num_threads()];
        batch.band_bytes = max(wave.band_bytes, 1LL);
        for (char* array : batch.arrays) {
            Allocation* it = memory.at(array);
            batch.foldable.add(it && it->may_fold && it->is_fresh && it->is_released ? it : nullptr);
            if (it) it->is_fresh = false;
        }
        double work = 0;
        for (const Weight& weight : batch.weights) work += weight.work;
        if (work > LITTLE_WORK || tw_poison_allocations) on_the_team([&] { run_batch(omp_get_thread_num()); });
        else for (int n = 0; n < batch.launches.size; n++) strands[0].run(batch, batch.launches[n], batch.left[n]);
        for (const Launched& launch : batch.launches) __builtin_free((void*)launch.call);
        batch.launches.size = batch.left.size = batch.weights.size = batch.arrays.size = batch.foldable.size = 0;
    }

    // Every core runs this, and comes to the same decisions.
    void run_batch(int core) {
        Strand& strand = strands[core];
        bool may_start_ahead = cores > 1;
        for (int first = 0, horizon = batch.launches.size; first < batch.launches.size;) {
            if (!core) strand.run_ready(batch, first, horizon);
            barrier();
            strand.claim(batch, first, horizon, core, cores);
            barrier();
            const int end = end_of_phase(first, horizon), ahead = end_of_first_strand(end, horizon);
            const bool starts_ahead = may_start_ahead && ahead - end > end - first;
            barrier();
            if (starts_ahead) {
                if (!core) start_ahead(first, ahead);
            } else {
                run_phase(core, first, end);
                // Looking to the batch's end from each short phase would take quadratic time.
                horizon = min(end + 4 * (end - first) + 4, batch.launches.size);
                first = end;
            }
            may_start_ahead = cores > 1 && !starts_ahead;
            barrier();
        }
    }

    long long rows_claimed(int launch) const {
        long long rows = 0;
        for (int core = 0; core < cores; core++) rows += strands[core].own[launch].count();
        return rows;
    }

    // A phase ends before a large launch of which too much would be left to the seams, and before a
    // small one that two strands have claimed.
    int end_of_phase(int first, int horizon) const {
        Weight heaviest = batch.weights[first];
        for (int n = first + 1; n < horizon; n++) {
            heaviest.raise_to(batch.weights[n]);
            const long long rows = batch.left[n].count(), claimed = rows_claimed(n);
            const bool is_large = rows >= cores && !batch.weights[n].is_below(heaviest, 8);
            if (claimed > rows || (is_large && 5 * claimed < 3 * rows)) return n;
        }
        return horizon;
    }

    int end_of_first_strand(int end, int horizon) const {
        const List<Rows>& own = strands[0].own;
        while (end < horizon && own[end].first == batch.left[end].first && (own[end].count() || !batch.left[end].count())) end++;
        return end;
    }

    // Where all rows need the first few, as in an elimination, one core finishes those first.
    void start_ahead(int first, int end) {
        Strand& strand = strands[0];
        strand.claim(batch, first, end, 0, 1);
        strand.sweep(batch, first, end, cores);
        for (int n = first; n < end; n++) batch.left[n].first = strand.own[n].first;
    }

    void run_phase(int core, int first, int end) {
        Strand& strand = strands[core];
        if (!core) taken.size = 0, fold(first, end);
        for (int n = first; !core && n < end; n++)
            for (int other = 0; other < cores; other++) taken.add(strands[other].own[n]);
        barrier();
        strand.sweep(batch, first, end);
        strand.windows.size = 0;
        for (int n = first; n < end; n++) run_seams(core, n, &taken[(n - first) * cores]);
    }

    // Shares out the rows of one launch that no strand has taken.
    void run_seams(int core, int launch, const Rows* claims) {
        const Rows left = batch.left[launch];
        long long count = left.count();
        for (int other = 0; other < cores; other++) count -= claims[other].count();
        if (!count) return;
        barrier();
        Rows share = {count * core / cores, count * (core + 1) / cores};  // among those rows
        for (long long start = left.first, other = 0; other <= cores; other++) {
            if (other < cores && !claims[other].count()) continue;
            const long long length = (other < cores ? claims[other].first : left.end) - start;
            const Rows rows = {start + max(share.first, 0LL), start + min(share.end, length)};
            if (rows.count() > 0) strands[core].run(batch, batch.launches[launch], rows);
            share = {share.first - length, share.end - length};
            if (other < cores) start = claims[other].end;
        }
    }

    // Gives each core a window on every allocation whose whole life lies in this phase.
    void fold(int first, int end) {
        for (int array = 0; array < batch.arrays.size; array++) {
            const Allocation* allocation = batch.foldable[array];
            if (!allocation || !lies_within(array, first, end)) continue;
            // A staged tile may read ahead of need. Pages that nothing touches cost no memory.
            const Bytes margin = (allocation->bytes / ALIGNMENT + 1) * ALIGNMENT;
            Bytes bytes = 2 * margin, written_up_to = 0;
            bool is_apart = true;
            for (int core = 0; core < cores; core++) {
                const Span written = strands[core].claimed.arrays[array].written.whole();
                if (written.is_empty()) continue;
                is_apart &= written_up_to <= written.low && written.high < allocation->bytes;
                written_up_to = written.high + 1, bytes += room_for(written);
            }
            Allocation* buffer = is_apart ? memory.take(bytes) : nullptr;
            if (!buffer) continue;
            buffer->is_released = true;
            char* data = buffer->data + margin;
            for (int core = 0; core < cores; core++) {
                const Span written = strands[core].claimed.arrays[array].written.whole();
                List<Window>& windows = strands[core].windows;
                if (!windows.size) windows.reset(batch.arrays.size, {});
                if (written.is_empty()) continue;
                if (tw_poison_allocations) __builtin_memset(data, 0xff, room_for(written));
                const Bytes start = written.low / ALIGNMENT * ALIGNMENT;
                windows[array] = {data, start, start, start};
                data += room_for(written);
            }
        }
    }

    static Bytes room_for(Span written) { return ((written.high - written.low) / ALIGNMENT + 3) * ALIGNMENT; }

    bool lies_within(int array, int first, int end) const {
        for (int n = 0; n < batch.launches.size; n++) {
            const Launched& launch = batch.launches[n];
            const bool is_outside = n < first || n >= end || batch.left[n].first;
            for (int k = 0; is_outside && k < launch.arrays; k++)
                if (launch.numbers[k] == array) return false;
        }
        return true;
    }

    Batch batch;
    Wave wave = {-1, 0, 0};
    Strand* strands = nullptr;
    int cores = 0;
    List<Rows> taken;  // by launch and core, in this phase
    Footprint footprint;
};

}  // namespace
}  // namespace tw
