// The shuffles and votes without `_sync`, of HIP and old CUDA: those lanes take part that reach the
// call together. The front end reads this, and it is also put before an original that calls one.
#ifndef TW_OLD_WARPS
#define TW_OLD_WARPS

#ifdef TW_FRONT_END
__device__ unsigned tw_converged_lanes();
#else
#define tw_converged_lanes __activemask
#endif

// The toolkit still declares some of the old names, though it can't compile them.
#define __shfl tw_shfl
#define __shfl_up tw_shfl_up
#define __shfl_down tw_shfl_down
#define __shfl_xor tw_shfl_xor
#define __ballot tw_ballot
#define __any tw_any
#define __all tw_all

// Templates, so that a source's own overloads win, such as the usual one for `double`.
#define TW_OLD_SHUFFLE(name, current)                                  \
    template <class T, class Lane>                                     \
    __device__ inline auto name(T value, Lane lane, int width = 32) {  \
        return current(tw_converged_lanes(), value, lane, width);      \
    }
TW_OLD_SHUFFLE(tw_shfl, __shfl_sync) TW_OLD_SHUFFLE(tw_shfl_xor, __shfl_xor_sync)
TW_OLD_SHUFFLE(tw_shfl_up, __shfl_up_sync) TW_OLD_SHUFFLE(tw_shfl_down, __shfl_down_sync)
#undef TW_OLD_SHUFFLE

#define TW_OLD_VOTE(name, current) \
    template <class T> __device__ inline auto name(T holds) { return current(tw_converged_lanes(), holds); }
TW_OLD_VOTE(tw_ballot, __ballot_sync) TW_OLD_VOTE(tw_any, __any_sync) TW_OLD_VOTE(tw_all, __all_sync)
#undef TW_OLD_VOTE
#endif
