// Queued launches, and the bytes that their rows touch. A part of tilewright_wavefront.h.
#pragma once
#include "tilewright_program.h"
#include "tilewright_spans.h"

namespace tw {
inline namespace {

// A growing array of plain data. <vector> would take longer to compile than a kernel.
template <class T> class List {
  public:
    List() = default;
    List(const List&) = delete;
    ~List() { __builtin_free(items); }
    T* begin() const { return items; }
    T* end() const { return items + size; }
    T& operator[](long long index) const { return items[index]; }
    void add(const T& item) {
        if (size == room) grow(size + 1);
        items[size++] = item;
    }
    void reset(int count, const T& item) {
        if (count > room) grow(count);
        for (size = 0; size < count;) items[size++] = item;
    }
    int size = 0;

  private:
    __attribute__((noinline)) void grow(int least) {
        items = (T*)__builtin_realloc((void*)items, sizeof(T) * (room = 2 * least + 8));
        if (!items) tw_stop("a program could not allocate its memory");
    }
    T* items = nullptr;
    int room = 0;
};

struct Rows {
    long long first, end;
    long long count() const { return end - first; }
};
// Walks a band of rows that are numbered over two axes. It takes a few inner rows through all planes
// before the next few, so that the planes on either side are still in the cache.
class Panels {
  public:
    long long outer, inner;
    Panels(Rows band, long long width) : outer(band.first / width - 1), inner(0), band(band), width(width), first(outer + 1) {}

    bool next() {
        for (inner++; inner >= end;) {
            if (++outer * width >= band.end) outer = first, start += ROWS;
            if (start >= width) return false;
            inner = max(start, band.first - outer * width), end = min(min(start + ROWS, width), band.end - outer * width);
        }
        return true;
    }

  private:
    static constexpr int ROWS = 4;
    const Rows band;
    const long long width, first;
    long long start = 0, end = 0;
};

// An axis of work-items in blocks, each of which may start up to `slack` early.
struct Axis {
    long long items, blocks, length, slack;
    Span of(long long first, long long count) const { return {max(first * length - slack, 0LL), min((first + count) * length, items) - 1}; }
};
struct Shape {
    Axis outer, inner = {1, 1, 1, 0};  // Rows are numbered over the blocks of both.
    long long rows() const { return max(outer.blocks, 0LL) * max(inner.blocks, 0LL); }
};

constexpr Bytes FARTHEST = 1LL << 50;
// For estimates. An index that may be anything says nothing of the array's length.
TW_INLINE Bytes known_length(Span bytes) { return bytes.low < -(1 << 30) ? 0 : bytes.high + 1 - bytes.low; }

struct Touch { int array; bool is_write; Span bytes; };

struct Footprint : List<Touch> {
    const int* numbers;  // that the launch's arrays have in its batch
    __attribute__((noinline)) void add(int parameter, bool is_write, Span elements, int size) {
        if (elements.is_empty()) return;
        if (elements.low >= 0 && elements.high - elements.low >= any_value<unsigned>().high) elements.low = LOWEST;
        const auto near = [](long long index) { return max(-FARTHEST, min(index, FARTHEST)); };
        List::add({numbers[parameter], is_write, {near(elements.low) * size, near(elements.high) * size + size - 1}});
    }
};

// Holds at least the bytes that were added. Past a few spans, the nearest are joined.
struct Spans {
    static constexpr int MOST = 8;
    int size = 0;
    Span spans[MOST];

    bool meets(Span other) const {
        for (int n = 0; n < size; n++)
            if (spans[n].meets(other)) return true;
        return false;
    }
    void add(Span other) {
        int nearest = 0;
        Bytes least_gap = HIGHEST;
        for (int n = 0; n < size; n++) {
            const Bytes gap = max(spans[n].low - other.high, other.low - spans[n].high);
            if (gap < least_gap) least_gap = gap, nearest = n;
        }
        if (least_gap <= 1 || size == MOST) spans[nearest] = hull(spans[nearest], other);
        else spans[size++] = other;
    }
    Span whole() const {
        Span all;
        for (int n = 0; n < size; n++) all = hull(all, spans[n]);
        return all;
    }
};

// What some rows read and write, by array.
struct Uses {
    struct Use { Spans read, written; };
    List<Use> arrays;

    void clear(int count) {
        if (arrays.size != count) arrays.reset(count, {});
        for (Use& use : arrays) use.read.size = use.written.size = 0;
    }
    __attribute__((noinline)) void add(const Touch& it) { (it.is_write ? arrays[it.array].written : arrays[it.array].read).add(it.bytes); }
    void add(const Footprint& footprint) {
        for (const Touch& it : footprint) add(it);
    }

    // Whether the order of the two may matter.
    bool conflict(const Touch& it) const {
        return arrays[it.array].written.meets(it.bytes) || (it.is_write && arrays[it.array].read.meets(it.bytes));
    }
    __attribute__((noinline)) bool conflict(const Footprint& footprint) const {
        for (const Touch& it : footprint)
            if (conflict(it)) return true;
        return false;
    }
};

struct Launched {
    static constexpr int EDGE = 4;  // work-items at either end of the outer axis that may reach for the other end
    const void* call;
    void (*run)(const void*, void* const*, Rows);
    void (*touch)(const void*, Span, Span, Footprint&);
    Shape shape;
    bool wraps;
    double work_of_row;
    int arrays, *numbers;  // how many it has, and their numbers in the batch

    __attribute__((noinline)) const Footprint& footprint(Rows rows, Footprint& out) const {
        out.size = 0, out.numbers = numbers;
        const long long inner = shape.inner.blocks;
        while (rows.count() > 0) {
            const long long outer = inner == 1 ? rows.first : rows.first / inner, start = rows.first - outer * inner;
            const long long whole = start ? 0 : inner == 1 ? rows.count() : rows.count() / inner;
            const long long taken = whole ? inner : min(rows.count(), inner - start);
            for (Span items = shape.outer.of(outer, max(whole, 1LL)), part; !items.is_empty(); items.low = part.high + 1) {
                part = wraps ? up_to(items, items.low < EDGE ? items.low : max(shape.outer.items - EDGE - 1, items.low)) : items;
                touch(call, part, shape.inner.of(start, taken), out);
            }
            rows.first += taken * max(whole, 1LL);
        }
        return out;
    }
};

}  // namespace
}  // namespace tw
