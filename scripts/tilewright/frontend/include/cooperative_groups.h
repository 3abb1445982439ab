// Blocks, tiles within a warp, and the grid's ranks, in terms of CUDA's warp functions.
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
}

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

    template <class T> __device__ T shfl(T value, int source) const {
        return __shfl_sync(mask(), value, source, Size);
    }
    template <class T> __device__ T shfl_up(T value, unsigned distance) const {
        return __shfl_up_sync(mask(), value, distance, Size);
    }
    template <class T> __device__ T shfl_down(T value, unsigned distance) const {
        return __shfl_down_sync(mask(), value, distance, Size);
    }
    template <class T> __device__ T shfl_xor(T value, unsigned pattern) const {
        return __shfl_xor_sync(mask(), value, pattern, Size);
    }
    __device__ int any(int holds) const { return __any_sync(mask(), holds); }
    __device__ int all(int holds) const { return __all_sync(mask(), holds); }
    __device__ unsigned ballot(int holds) const { return own(__ballot_sync(mask(), holds)); }
    template <class T> __device__ unsigned match_any(T value) const {
        return own(__match_any_sync(mask(), value));
    }
    __device__ static unsigned own(unsigned bits) {
        return (bits & mask()) >> details::first_lane(Size);
    }

    __device__ operator thread_group() const { return {Size}; }
    template <class Other> __device__ operator thread_block_tile<Size, Other>() const {
        return {rank_in_parent, tiles_in_parent};
    }
};

__device__ inline thread_block this_thread_block() { return {}; }
__device__ inline grid_group this_grid() { return {}; }
__device__ inline thread_block_tile<1> this_thread() { return {0, 1}; }
template <unsigned Size, class Parent>
__device__ thread_block_tile<Size> tiled_partition(const Parent& parent) {
    return {parent.thread_rank() / Size, (parent.size() + Size - 1) / Size};
}
__device__ inline thread_group tiled_partition(const thread_group&, unsigned size) { return {size}; }
template <class Group> __device__ void sync(const Group& group) { group.sync(); }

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
template <unsigned Size, class Parent, class T, class Operation = plus<T>>
__device__ T inclusive_scan(const thread_block_tile<Size, Parent>& tile, T value,
                            Operation combine = Operation()) {
    for (unsigned step = 1; step < Size; step *= 2) {
        T earlier = tile.shfl_up(value, step);
        if (tile.thread_rank() >= step) value = combine(value, earlier);
    }
    return value;
}
template <unsigned Size, class Parent, class T, class Operation = plus<T>>
__device__ T exclusive_scan(const thread_block_tile<Size, Parent>& tile, T value,
                            Operation combine = Operation()) {
    T earlier = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
    return tile.thread_rank() ? earlier : T();
}
}  // namespace cooperative_groups
#endif
