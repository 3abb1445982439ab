// The runtime's structs for padded arrays, which NVRTC lacks. The original gets this text too.
#define cudaPitchedPtr tw_PitchedPtr
#define cudaExtent tw_Extent
struct cudaPitchedPtr {
    void* ptr;
    size_t pitch, xsize, ysize;
};
struct cudaExtent {
    size_t width, height, depth;
};
