// One core's part of a batch of launches. A part of tilewright_wavefront.h.
//
//     launch 3        . . . b c c d d . . .        The core claims a trapezoid of rows that depend
//     launch 2        . . b b c c d d d . .        on no others, and sweeps it in bands a, b, c, d.
//     launch 1        . a b b c c d d d d .        Each launch goes as far as those before it allow,
//     launch 0        a a b b c c d d d d d        and so finds its data still in the cache.
#pragma once
#include "tilewright_footprints.h"

namespace tw {
inline namespace {

// The bytes over which a launch's rows range, and an estimate of their operations.
struct Weight {
    double spread = 0, work = 0;
    bool is_below(Weight other, int factor) const { return factor * spread < other.spread && factor * work < other.work; }
    void raise_to(Weight other) { spread = max(spread, other.spread), work = max(work, other.work); }
};

struct Batch {
    List<Launched> launches;
    List<Rows> left;  // of each launch
    List<Weight> weights;
    List<char*> arrays;
    List<Allocation*> foldable;  // for each array, if it is born and dies in the batch
    Bytes band_bytes;
};

// Holds only the live part of an array, and slides along it.
struct Window {
    char* data;        // null where the array itself is used
    Bytes start, end;  // the array's bytes that `data` holds
    Bytes spilled;     // Up to here, the array has all that other cores' rows need.
};

class Strand {
  public:
    List<Rows> own;
    List<Window> windows;
    Uses claimed;

    // Takes the largest run of each launch's rows in its share that needs no rows but its own.
    __attribute__((noinline)) void claim(const Batch& batch, int first, int end, int number, int strands) {
        own.reset(batch.launches.size, {});
        foreign.clear(batch.arrays.size), claimed.clear(batch.arrays.size);
        Weight heaviest;
        for (int n = first; n < end; n++) heaviest.raise_to(batch.weights[n]);
        for (int n = first; n < end; n++) {
            const Launched& launch = batch.launches[n];
            const Rows left = batch.left[n];
            Rows share = {left.first + left.count() * number / strands, left.first + left.count() * (number + 1) / strands};
            if (strands == 1) {
                share = left;
            } else if (left.count() < strands || batch.weights[n].is_below(heaviest, 4 * strands)) {
                // A small launch goes whole to the strand whose rows it needs, or else to the first.
                launch.footprint(left, footprint);
                const bool is_mine = !foreign.conflict(footprint) && (!number || claimed.conflict(footprint));
                share = is_mine ? left : Rows{left.first, left.first};
            } else {
                share = free_part(launch, share);
            }
            own[n] = share;
            claimed.add(launch.footprint(share, footprint));
            foreign.add(launch.footprint({left.first, share.first}, footprint));
            foreign.add(launch.footprint({share.end, left.end}, footprint));
        }
    }

    // Runs its rows of these launches. A head start stops once the last launch has begun, or after
    // that part of the rows.
    __attribute__((noinline)) void sweep(const Batch& batch, int first, int end, int head_start = 0) {
        long long most_rows = 0;
        progress.reset(own.size, {});
        for (int n = first; n < end; n++) progress[n] = {own[n].first, own[n].count(), 0}, most_rows = max(most_rows, own[n].count());
        const long long bands = head_start ? most_rows / HEAD_ROWS + 2 : max(min(claimed_bytes() / batch.band_bytes, most_rows), 1LL);
        for (long long band = 1; band <= (head_start ? bands / head_start : bands); band++) {
            pending.clear(batch.arrays.size);
            for (int n = first; n < end; n++) {
                const Launched& launch = batch.launches[n];
                Rows& rows = own[n];
                Progress& it = progress[n];
                const long long aim = min(it.first + (long long)((double)it.count * band / bands) + 1, rows.end);
                it.step = band == bands ? rows.count() : reach(launch, rows.first, aim, it.step);
                if (it.step) run(batch, launch, {rows.first, rows.first + it.step});
                rows.first += it.step;
                pending.add(launch.footprint(rows, footprint));
            }
            for (int array = 0; array < windows.size; array++)
                if (windows[array].data) slide(windows[array], batch.arrays[array], array);
            if (head_start && own[end - 1].first > progress[end - 1].first) break;
        }
    }

    // Runs the tiny launches that need no earlier one, such as clearing a total, which every core may need.
    __attribute__((noinline)) void run_ready(Batch& batch, int first, int end) {
        while (end > first && !batch.weights[end - 1].is_below(TINY, 1)) end--;
        pending.clear(batch.arrays.size);
        for (int n = first; n < end; n++) {
            Rows& left = batch.left[n];
            batch.launches[n].footprint(left, footprint);
            if (!left.count() || !batch.weights[n].is_below(TINY, 1) || pending.conflict(footprint)) pending.add(footprint);
            else run(batch, batch.launches[n], left), left.first = left.end;
        }
    }

    void run(const Batch& batch, const Launched& launch, Rows rows) {
        pointers.reset(launch.arrays, nullptr);
        bool is_folded = false;
        for (int n = 0; n < launch.arrays; n++) {
            const int array = launch.numbers[n];
            const bool has_window = array < windows.size && windows[array].data;
            pointers[n] = has_window ? windows[array].data - windows[array].start : batch.arrays[array];
            is_folded |= has_window;
        }
        launch.run(launch.call, pointers.begin(), rows);
        if (!is_folded) return;
        for (const Touch& it : launch.footprint(rows, footprint))
            if (it.is_write) windows[it.array].end = max(windows[it.array].end, it.bytes.high + 1);
    }

  private:
    static constexpr int HEAD_ROWS = 4;
    static constexpr Weight TINY = {256, 4096};
    struct Progress { long long first, count, step; };

    // The greatest number up to `most` that passes a test which 0 passes, if all below it pass too.
    template <class Test> static long long greatest(long long guess, long long most, Test passes) {
        long long good = 0, bad = most + 1, next = max(min(guess, most), 1LL);
        for (long long stride = 1; good + 1 < bad; stride *= 2) {
            const bool is_good = passes(next);
            (is_good ? good : bad) = next;
            next += is_good ? stride : -stride;
            if (next <= good || next >= bad) next = good + (bad - good) / 2, stride = 1LL << 40;
            stride = min(stride, 1LL << 40);
        }
        return good;
    }

    long long reach(const Launched& launch, long long first, long long aim, long long usual) {
        return greatest(usual, aim - first, [&](long long step) { return !pending.conflict(launch.footprint({first, first + step}, footprint)); });
    }

    Rows free_part(const Launched& launch, Rows share) {
        const auto is_free = [&](long long first, long long end) { return !foreign.conflict(launch.footprint({first, end}, footprint)); };
        if (is_free(share.first, share.end)) return share;
        const long long seeds[] = {share.first + share.count() / 2, share.first, share.end - 1};
        for (const long long seed : seeds) {
            if (!is_free(seed, seed + 1)) continue;
            const long long before = seed - share.first, after = share.end - seed - 1;
            const long long first = seed - greatest(before, before, [&](long long n) { return is_free(seed - n, seed + 1); });
            return {first, seed + 1 + greatest(after, after, [&](long long n) { return is_free(first, seed + 1 + n); })};
        }
        return {share.first, share.first};
    }

    Bytes claimed_bytes() const {
        Bytes total = 0;
        for (const Uses::Use& use : claimed.arrays) {
            Bytes most = 0;
            const Spans* kinds[] = {&use.read, &use.written};
            for (const Spans* kind : kinds) {
                Bytes bytes = 0;
                for (int n = 0; n < kind->size; n++) bytes += known_length(kind->spans[n]);
                most = max(most, bytes);
            }
            total += most;
        }
        return total;
    }

    // Drops what no row of this strand needs any more, after saving what other rows may read of it.
    void slide(Window& window, char* array, int number) {
        const Span live = hull(pending.arrays[number].read.whole(), pending.arrays[number].written.whole());
        const Bytes dead = live.is_empty() ? window.end : min(live.low, window.end);
        const Span written = claimed.arrays[number].written.whole();
        const Spans& wanted = foreign.arrays[number].read;
        for (int n = 0; n < wanted.size; n++) {
            const Span part = up_to(from(wanted.spans[n], max(window.spilled, written.low)), dead - 1);
            copy(array + part.low, window.data + (part.low - window.start), part.high + 1 - part.low);
        }
        window.spilled = max(window.spilled, dead);
        const Bytes start = dead / ALIGNMENT * ALIGNMENT, kept = window.end - start;
        if (start - window.start < 2 * kept) return;
        copy(window.data, window.data + (start - window.start), kept);
        window.start = start;
    }

    Uses foreign, pending;
    Footprint footprint;
    List<Progress> progress;
    List<void*> pointers;
};

}  // namespace
}  // namespace tw
