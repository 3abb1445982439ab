// Blocks, tiles and other groups within a warp, and the grid's ranks, in terms of CUDA's warp functions.
// The front end reads this, and it is also put before an original that uses the namespace.
#ifndef TW_COOPERATIVE_GROUPS
#define TW_COOPERATIVE_GROUPS

namespace cooperative_groups {
namespace details {
__device__ inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline unsigned block_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ inline unsigned first_lane(unsigned size) { return block_rank() % 32 / size * size; }
__device__ inline unsigned lanes(unsigned size) { return ~0u >> (32 - size) << first_lane(size); }

// A struct travels word by word.
template <class T, class Shuffle> __device__ T shuffled(T value, Shuffle shuffle) {
    if constexpr (__is_class(T) && sizeof(T) > 4 && sizeof(T) % 4 == 0) {
        int words[sizeof(T) / 4];
        memcpy(words, &value, sizeof(T));
        for (int& word : words) word = shuffle(word);
        memcpy(&value, words, sizeof(T));
        return value;
    } else {
        return shuffle(value);
    }
}
}  // namespace details
#define TW_SHUFFLED(function, ...) \
    details::shuffled(value, [&](auto part) { return function(lanes, part, __VA_ARGS__); })

// A block, or a tile whose size is known only at run time.
struct thread_group {
    unsigned tile;  // 0 for the block
    __device__ unsigned size() const { return tile ? tile : details::block_size(); }
    __device__ unsigned num_threads() const { return size(); }
    __device__ unsigned thread_rank() const { return details::block_rank() % size(); }
    __device__ void sync() const {
        if (tile) __syncwarp(details::lanes(tile));
        else __syncthreads();
    }
};

struct thread_block {
    __device__ static void sync() { __syncthreads(); }
    __device__ static unsigned size() { return details::block_size(); }
    __device__ static unsigned num_threads() { return size(); }
    __device__ static unsigned thread_rank() { return details::block_rank(); }
    __device__ static dim3 group_index() { return blockIdx; }
    __device__ static dim3 thread_index() { return threadIdx; }
    __device__ static dim3 group_dim() { return blockDim; }
    __device__ static dim3 dim_threads() { return blockDim; }
    __device__ operator thread_group() const { return {0}; }
};

// It has no `sync`, as blocks don't wait for each other here.
struct grid_group {
    typedef unsigned long long Count;
    __device__ static Count num_blocks() { return Count(gridDim.x) * gridDim.y * gridDim.z; }
    __device__ static Count block_rank() {
        return (Count(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    __device__ static Count size() { return num_blocks() * details::block_size(); }
    __device__ static Count num_threads() { return size(); }
    __device__ static Count thread_rank() {
        return block_rank() * details::block_size() + details::block_rank();
    }
    __device__ static dim3 group_dim() { return gridDim; }
    __device__ static dim3 dim_blocks() { return gridDim; }
    __device__ static dim3 block_index() { return blockIdx; }
    __device__ static dim3 dim_threads() {
        return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z};
    }
    __device__ static dim3 thread_index() {
        return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z};
    }
};

template <unsigned Size, class Parent = void>
struct thread_block_tile {
    static_assert(Size && Size <= 32 && !(Size & (Size - 1)), "a tile must lie within one warp");
    unsigned rank_in_parent, tiles_in_parent;

    __device__ static constexpr unsigned size() { return Size; }
    __device__ static constexpr unsigned num_threads() { return Size; }
    __device__ static unsigned thread_rank() { return details::block_rank() % Size; }
    __device__ unsigned meta_group_rank() const { return rank_in_parent; }
    __device__ unsigned meta_group_size() const { return tiles_in_parent; }
    __device__ static unsigned mask() { return Size == 32 ? ~0u : details::lanes(Size); }
    __device__ static void sync() { __syncwarp(mask()); }

#define TW_TILE_SHUFFLE(name, function)                                 \
    template <class T> __device__ T name(T value, int operand) const {  \
        const unsigned lanes = mask();                                  \
        return TW_SHUFFLED(function, operand, Size);                    \
    }
    TW_TILE_SHUFFLE(shfl, __shfl_sync) TW_TILE_SHUFFLE(shfl_xor, __shfl_xor_sync)
    TW_TILE_SHUFFLE(shfl_up, __shfl_up_sync) TW_TILE_SHUFFLE(shfl_down, __shfl_down_sync)
#undef TW_TILE_SHUFFLE
    __device__ int any(int holds) const { return __any_sync(mask(), holds); }
    __device__ int all(int holds) const { return __all_sync(mask(), holds); }
    __device__ unsigned ballot(int holds) const { return own(__ballot_sync(mask(), holds)); }
    template <class T> __device__ unsigned match_any(T value) const {
        return own(__match_any_sync(mask(), value));
    }
    template <class T> __device__ unsigned match_all(T value, int& agree) const {
        agree = __match_any_sync(mask(), value) == mask();
        return agree ? own(mask()) : 0;
    }
    __device__ static unsigned own(unsigned bits) {
        return (bits & mask()) >> details::first_lane(Size);
    }

    __device__ operator thread_group() const { return {Size}; }
    template <class Other> __device__ operator thread_block_tile<Size, Other>() const {
        return {rank_in_parent, tiles_in_parent};
    }
};

// Any lanes of one warp, ranked in their order.
struct coalesced_group {
    unsigned lanes;

    __device__ unsigned mask() const { return lanes; }
    __device__ unsigned size() const { return __popc(lanes); }
    __device__ unsigned num_threads() const { return size(); }
    __device__ unsigned thread_rank() const {
        return __popc(lanes & ((1u << details::block_rank() % 32) - 1));
    }
    __device__ void sync() const { __syncwarp(lanes); }

    template <class T> __device__ T shfl(T value, unsigned rank) const {
        unsigned rest = lanes;
        for (rank %= size(); rank; rank--) rest &= rest - 1;
        return TW_SHUFFLED(__shfl_sync, __ffs(rest) - 1);
    }
    template <class T> __device__ T shfl_up(T value, unsigned distance) const {
        return shfl(value, thread_rank() - (distance <= thread_rank() ? distance : 0));
    }
    template <class T> __device__ T shfl_down(T value, unsigned distance) const {
        return shfl(value, thread_rank() + (distance < size() - thread_rank() ? distance : 0));
    }
    __device__ int any(int holds) const { return __any_sync(lanes, holds); }
    __device__ int all(int holds) const { return __all_sync(lanes, holds); }
    __device__ unsigned ballot(int holds) const { return own(__ballot_sync(lanes, holds)); }
    template <class T> __device__ unsigned match_any(T value) const {
        return own(__match_any_sync(lanes, value));
    }
    __device__ unsigned own(unsigned bits) const {
        unsigned packed = 0, rank = 0;
        for (unsigned rest = lanes; rest; rest &= rest - 1) packed |= !!(bits & rest & -rest) << rank++;
        return packed;
    }
};
#undef TW_SHUFFLED

#ifdef TW_FRONT_END
__device__ inline coalesced_group coalesced_threads() { return {tw_converged_lanes()}; }
#else
__device__ inline coalesced_group coalesced_threads() { return {__activemask()}; }
#endif
template <class Group, class Label>
__device__ coalesced_group labeled_partition(const Group& group, Label label) {
    return {__match_any_sync(group.mask(), label)};
}
template <class Group> __device__ coalesced_group binary_partition(const Group& group, bool holds) {
    return labeled_partition(group, int(holds));
}

__device__ inline thread_block this_thread_block() { return {}; }
__device__ inline grid_group this_grid() { return {}; }
__device__ inline thread_block_tile<1> this_thread() { return {0, 1}; }
template <unsigned Size, class Parent>
__device__ thread_block_tile<Size> tiled_partition(const Parent& parent) {
    return {parent.thread_rank() / Size, (parent.size() + Size - 1) / Size};
}
__device__ inline thread_group tiled_partition(const thread_group&, unsigned size) { return {size}; }
template <class Group> __device__ void sync(const Group& group) { group.sync(); }
template <class Group> __device__ void synchronize(const Group& group) { group.sync(); }
template <class Group, class Function, class... Arguments>
__device__ void invoke_one(const Group& group, Function function, Arguments&&... arguments) {
    if (group.thread_rank() == 0) function(arguments...);
}

// Each thread copies its share at once, so others may use it only after a wait.
template <class Group, class T>
__device__ void memcpy_async(const Group& group, T* to, size_t room, const T* from, size_t count) {
    for (size_t i = group.thread_rank(); i < (room < count ? room : count); i += group.size())
        to[i] = from[i];
}
template <class Group, class T>
__device__ void memcpy_async(const Group& group, T* to, const T* from, size_t bytes) {
    if (bytes % sizeof(T)) __trap();
    memcpy_async(group, to, bytes / sizeof(T), from, bytes / sizeof(T));
}
template <class Group> __device__ void wait(const Group& group) { group.sync(); }
template <unsigned Pending, class Group> __device__ void wait_prior(const Group& group) { group.sync(); }

#define TW_OPERATION(name, result) \
    template <class T> struct name { __device__ T operator()(T a, T b) const { return result; } };
TW_OPERATION(plus, a + b) TW_OPERATION(less, b < a ? b : a) TW_OPERATION(greater, a < b ? b : a)
TW_OPERATION(bit_and, a & b) TW_OPERATION(bit_or, a | b) TW_OPERATION(bit_xor, a ^ b)
#undef TW_OPERATION

template <unsigned Size, class Parent, class T, class Operation>
__device__ T reduce(const thread_block_tile<Size, Parent>& tile, T value, Operation combine) {
    for (unsigned step = Size / 2; step > 0; step /= 2)
        value = combine(value, tile.shfl_xor(value, step));
    return value;
}
template <class Group, class T, class Operation = plus<T>>
__device__ T inclusive_scan(const Group& group, T value, Operation combine = Operation()) {
    for (unsigned step = 1; step < group.size(); step *= 2) {
        T earlier = group.shfl_up(value, step);
        if (group.thread_rank() >= step) value = combine(value, earlier);
    }
    return value;
}
template <class T, class Operation>
__device__ T reduce(const coalesced_group& group, T value, Operation combine) {
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}
template <class Group, class T, class Operation = plus<T>>
__device__ T exclusive_scan(const Group& group, T value, Operation combine = Operation()) {
    T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? earlier : T();
}
}  // namespace cooperative_groups
#endif
