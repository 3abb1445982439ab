// CUB's primitives for a warp and a block, in terms of CUDA's warp functions, as CUB's own are PTX.
// The front end and the emulator read this. On a GPU, your own text is built with the real CUB.
#ifndef TW_CUB
#define TW_CUB

namespace cub {
struct NullType {};
enum BlockReduceAlgorithm {
    BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };
enum BlockLoadAlgorithm {
    BLOCK_LOAD_DIRECT, BLOCK_LOAD_STRIPED, BLOCK_LOAD_VECTORIZE, BLOCK_LOAD_TRANSPOSE,
    BLOCK_LOAD_WARP_TRANSPOSE, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED
};
enum BlockStoreAlgorithm {
    BLOCK_STORE_DIRECT, BLOCK_STORE_STRIPED, BLOCK_STORE_VECTORIZE, BLOCK_STORE_TRANSPOSE,
    BLOCK_STORE_WARP_TRANSPOSE, BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED
};

template <class K, class V> struct KeyValuePair {
    typedef K Key;
    typedef V Value;
    K key;
    V value;
    KeyValuePair() = default;
    __device__ KeyValuePair(const K& key, const V& value) : key(key), value(value) {}
};
struct ArgMax {
    template <class Pair> __device__ Pair operator()(Pair a, Pair b) const {
        return b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a;
    }
};
struct ArgMin {
    template <class Pair> __device__ Pair operator()(Pair a, Pair b) const {
        return b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a;
    }
};

namespace details {
struct Plus {
    template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};
struct Nothing { char unused; };

__device__ inline int rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
template <class Storage> __device__ Storage& own_storage() {
    __shared__ Storage storage;
    return storage;
}

// A shuffle takes numbers, so anything else travels as words.
template <class T, class Move> __device__ T moved(T value, Move move) {
    if constexpr (!__is_class(T)) {
        return T(move(+value));
    } else {
        unsigned words[(sizeof(T) + 3) / 4] = {};
        memcpy(words, &value, sizeof(T));
        for (int at = 0; at < (sizeof(T) + 3) / 4; at++) words[at] = move(words[at]);
        memcpy(&value, words, sizeof(T));
        return value;
    }
}

// `width` neighbouring lanes of a warp. All take part in a shuffle, whatever is valid.
template <int width> struct Lanes {
    static constexpr int stride = width & (width - 1) ? 32 : width;
    int own;
    unsigned mask;
    __device__ Lanes(int present = width)
        : own(rank() % stride), mask(~0u >> (32 - present) << rank() % 32 / stride * stride) {}

    struct Up {
        unsigned mask;
        int by;
        template <class T> __device__ T operator()(T x) const { return __shfl_up_sync(mask, x, by, stride); }
    };
    struct Down {
        unsigned mask;
        int by;
        template <class T> __device__ T operator()(T x) const { return __shfl_down_sync(mask, x, by, stride); }
    };
    struct From {
        unsigned mask;
        int lane;
        template <class T> __device__ T operator()(T x) const { return __shfl_sync(mask, x, lane, stride); }
    };
    template <class T> __device__ T previous(T value) const { return moved(value, Up{mask, 1}); }
    template <class T> __device__ T of(int lane, T value) const { return moved(value, From{mask, lane}); }

    template <class T, class Op> __device__ T reduced(T value, Op op, int valid) const {
        for (int by = 1; by < width; by *= 2) {
            T other = moved(value, Down{mask, by});
            if (own + by < valid) value = op(value, other);
        }
        return value;
    }
    template <class T, class Op> __device__ T scanned(T value, Op op) const {
        for (int by = 1; by < width; by *= 2) {
            T other = moved(value, Up{mask, by});
            if (own >= by) value = op(other, value);
        }
        return value;
    }
};

template <int threads> __device__ int lanes_present() {
    return threads % 32 ? min(threads - rank() / 32 * 32, 32) : 32;
}
}  // namespace details

template <class T, int width = 32> struct WarpReduce {
    struct TempStorage : details::Nothing {};
    __device__ WarpReduce(TempStorage&) {}
    template <class Op> __device__ T Reduce(T value, Op op, int valid = width) {
        return details::Lanes<width>().reduced(value, op, min(valid, width));
    }
    __device__ T Sum(T value, int valid = width) { return Reduce(value, details::Plus(), valid); }
};

template <class T, int width = 32> struct WarpScan {
    struct TempStorage : details::Nothing {};
    details::Lanes<width> lanes;
    __device__ WarpScan(TempStorage&) : lanes(width) {}
    __device__ T Broadcast(T value, unsigned lane) { return lanes.of(lane, value); }

    template <class Op> __device__ void InclusiveScan(T in, T& out, Op op) { out = lanes.scanned(in, op); }
    template <class Op> __device__ void InclusiveScan(T in, T& out, Op op, T& total) {
        total = Broadcast(out = lanes.scanned(in, op), width - 1);
    }
    template <class Op> __device__ void ExclusiveScan(T in, T& out, T start, Op op, T& total) {
        InclusiveScan(in, in, op, total);
        T before = lanes.previous(in);
        out = lanes.own ? T(op(start, before)) : start;
    }
    template <class Op> __device__ void ExclusiveScan(T in, T& out, T start, Op op) {
        T total;
        ExclusiveScan(in, out, start, op, total);
    }
    __device__ void InclusiveSum(T in, T& out) { InclusiveScan(in, out, details::Plus()); }
    __device__ void InclusiveSum(T in, T& out, T& total) { InclusiveScan(in, out, details::Plus(), total); }
    __device__ void ExclusiveSum(T in, T& out) { ExclusiveScan(in, out, T(), details::Plus()); }
    __device__ void ExclusiveSum(T in, T& out, T& total) { ExclusiveScan(in, out, T(), details::Plus(), total); }
};

// The result is that of the block's first thread.
template <class T, int x, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int y = 1, int z = 1>
struct BlockReduce {
    static constexpr int threads = x * y * z, warps = (threads + 31) / 32;
    struct TempStorage { T totals[warps]; };
    TempStorage& storage;
    __device__ BlockReduce() : storage(details::own_storage<TempStorage>()) {}
    __device__ BlockReduce(TempStorage& storage) : storage(storage) {}

    template <class Op> __device__ T Reduce(T value, Op op, int valid = threads) {
        const int rank = details::rank(), present = details::lanes_present<threads>();
        value = details::Lanes<32>(present).reduced(value, op, min(valid - rank / 32 * 32, present));
        if (rank % 32 == 0) storage.totals[rank / 32] = value;
        __syncthreads();
        if (rank == 0)
            for (int warp = 1; warp < warps; warp++)
                if (32 * warp < valid) value = op(value, storage.totals[warp]);
        return value;
    }
    template <int count, class Op> __device__ T Reduce(T (&values)[count], Op op) {
        T value = values[0];
        for (int at = 1; at < count; at++) value = op(value, values[at]);
        return Reduce(value, op);
    }
    __device__ T Sum(T value, int valid = threads) { return Reduce(value, details::Plus(), valid); }
    template <int count> __device__ T Sum(T (&values)[count]) { return Reduce(values, details::Plus()); }
};

template <class T, int x, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int y = 1, int z = 1>
class BlockScan {
    static constexpr int threads = x * y * z, warps = (threads + 31) / 32;

public:
    struct TempStorage { T totals[warps], start; };
    __device__ BlockScan() : storage(details::own_storage<TempStorage>()) {}
    __device__ BlockScan(TempStorage& storage) : storage(storage) {}

    // `last` is nothing, a place for the block's total, or a function from that to a first value.
    template <class In, class Out, class Op, class... Last>
    __device__ void InclusiveScan(In&& in, Out& out, Op op, Last&... last) {
        constexpr bool has_callback = !(__is_same(Last, T) && ...);
        scan<true>(in, out, T(), has_callback, op, last...);
    }
    template <class In, class Out, class Op, class... Last>
    __device__ void ExclusiveScan(In&& in, Out& out, T start, Op op, Last&... last) {
        scan<false>(in, out, start, true, op, last...);
    }
    template <class In, class Out, class... Last>
    __device__ void InclusiveSum(In&& in, Out& out, Last&... last) {
        InclusiveScan(in, out, details::Plus(), last...);
    }
    template <class In, class Out, class... Last>
    __device__ void ExclusiveSum(In&& in, Out& out, Last&... last) {
        scan<false>(in, out, T(), true, details::Plus(), last...);
    }

private:
    TempStorage& storage;

    template <bool inclusive, class Op, class... Last>
    __device__ void scan(T in, T& out, T start, bool has_start, Op op, Last&... last) {
        T values[1] = {in};
        scan<inclusive>(values, values, start, has_start, op, last...);
        out = values[0];
    }
    template <bool inclusive, int count, class Op, class... Last>
    __device__ void scan(T (&in)[count], T (&out)[count], T start, bool has_start, Op op, Last&... last) {
        const int warp = details::rank() / 32, present = details::lanes_present<threads>();
        const details::Lanes<32> lanes(present);
        T own = in[0];
        for (int at = 1; at < count; at++) own = op(own, in[at]);
        own = lanes.scanned(own, op);
        T before = lanes.previous(own);
        if (lanes.own == present - 1) storage.totals[warp] = own;
        __syncthreads();
        T total = storage.totals[0];
        for (int other = 1; other < warps; other++) {
            if (other == warp) before = lanes.own ? T(op(total, before)) : total;
            total = op(total, storage.totals[other]);
        }
        if constexpr (sizeof...(Last) > 0) finish(total, start, last...);
        __syncthreads();
        const bool is_first = details::rank() == 0;
        if (has_start) before = is_first ? start : T(op(start, before));
        for (int at = 0; at < count; at++) {
            T next = at == 0 && is_first && !has_start ? in[at] : T(op(before, in[at]));
            out[at] = inclusive ? next : before;
            before = next;
        }
    }
    __device__ void finish(T total, T&, T& place) { place = total; }
    template <class Callback> __device__ void finish(T total, T& start, Callback& callback) {
        if (details::rank() < 32) start = callback(total);
        if (details::rank() == 0) storage.start = start;
        __syncthreads();
        start = storage.start;
    }
};

template <class T, int x, int count, BlockLoadAlgorithm how = BLOCK_LOAD_DIRECT, int y = 1, int z = 1>
struct BlockLoad {
    struct TempStorage : details::Nothing {};
    __device__ BlockLoad() {}
    __device__ BlockLoad(TempStorage&) {}
    template <class From> __device__ void Load(From from, T (&values)[count], int valid = x * y * z * count) {
        for (int at = 0; at < count; at++) {
            int index = how == BLOCK_LOAD_STRIPED ? at * x * y * z + details::rank() : details::rank() * count + at;
            if (index < valid) values[at] = from[index];
        }
        if (how == BLOCK_LOAD_TRANSPOSE) __syncthreads();  // as in CUB, which a kernel may rely on
    }
    template <class From, class Default>
    __device__ void Load(From from, T (&values)[count], int valid, Default otherwise) {
        for (int at = 0; at < count; at++) values[at] = otherwise;
        Load(from, values, valid);
    }
};

template <class T, int x, int count, BlockStoreAlgorithm how = BLOCK_STORE_DIRECT, int y = 1, int z = 1>
struct BlockStore {
    struct TempStorage : details::Nothing {};
    __device__ BlockStore() {}
    __device__ BlockStore(TempStorage&) {}
    template <class To> __device__ void Store(To to, T (&values)[count], int valid = x * y * z * count) {
        if (how == BLOCK_STORE_TRANSPOSE) __syncthreads();  // as in CUB, which a kernel may rely on
        for (int at = 0; at < count; at++) {
            int index = how == BLOCK_STORE_STRIPED ? at * x * y * z + details::rank() : details::rank() * count + at;
            if (index < valid) to[index] = values[at];
        }
    }
};
}  // namespace cub
#endif
