// HIP, as it is on NVIDIA's GPUs, where a warp has 32 lanes. The original gets this text too.
#ifndef TW_HIP
#define TW_HIP
#define __HIPCC__
#define __HIP_DEVICE_COMPILE__ 1
#ifndef __HIP_PLATFORM_NVIDIA__
#define __HIP_PLATFORM_NVIDIA__
#endif

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define HIP_INF_F CUDART_INF_F
#define HIP_PI_F CUDART_PI_F
#define HIP_PI CUDART_PI
#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd
#define hipcub cub
#define hipPitchedPtr cudaPitchedPtr
#define hipExtent cudaExtent
#define hipTextureObject_t cudaTextureObject_t
#define hipSurfaceObject_t cudaSurfaceObject_t
#define hipReadModeElementType cudaReadModeElementType
#define hipReadModeNormalizedFloat cudaReadModeNormalizedFloat
#define __hip_bfloat16 __nv_bfloat16
#define __hip_bfloat162 __nv_bfloat162

#define hipComplex cuComplex
#define hipFloatComplex cuFloatComplex
#define hipDoubleComplex cuDoubleComplex
#define hipfftComplex cuFloatComplex
#define hipfftDoubleComplex cuDoubleComplex
#define make_hipComplex make_cuComplex
#define make_hipFloatComplex make_cuFloatComplex
#define make_hipDoubleComplex make_cuDoubleComplex
#define hipCreal cuCreal
#define hipCrealf cuCrealf
#define hipCimag cuCimag
#define hipCimagf cuCimagf
#define hipCabs cuCabs
#define hipCabsf cuCabsf
#define hipConj cuConj
#define hipConjf cuConjf
#define hipCadd cuCadd
#define hipCaddf cuCaddf
#define hipCsub cuCsub
#define hipCsubf cuCsubf
#define hipCmul cuCmul
#define hipCmulf cuCmulf
#define hipCdiv cuCdiv
#define hipCdivf cuCdivf
#define hipCfma cuCfma
#define hipCfmaf cuCfmaf

// On AMD's GPUs, vectors have operators. As templates, these yield to any that a source defines.
#define TW_LANES_2(a, op, b) a(x) op b(x), a(y) op b(y)
#define TW_LANES_3(a, op, b) TW_LANES_2(a, op, b), a(z) op b(z)
#define TW_LANES_4(a, op, b) TW_LANES_3(a, op, b), a(w) op b(w)
#define TW_OF_A(lane) a.lane
#define TW_OF_B(lane) b.lane
#define TW_ALL(lane) all
#define TW_OPERATOR(V, T, LANES, op) \
    template <class = void> __device__ V operator op(V a, V b) { \
        return {LANES(TW_OF_A, op, TW_OF_B)}; \
    } \
    template <class = void> __device__ V operator op(V a, T all) { \
        return {LANES(TW_OF_A, op, TW_ALL)}; \
    } \
    template <class = void> __device__ V operator op(T all, V b) { \
        return {LANES(TW_ALL, op, TW_OF_B)}; \
    } \
    template <class = void> __device__ V& operator op##=(V& a, V b) { return a = a op b; } \
    template <class = void> __device__ V& operator op##=(V& a, T all) { return a = a op all; }
#define TW_OPERATORS(V, T, LANES) \
    TW_OPERATOR(V, T, LANES, +) TW_OPERATOR(V, T, LANES, -) \
    TW_OPERATOR(V, T, LANES, *) TW_OPERATOR(V, T, LANES, /)
#define TW_WIDTHS(name, T) \
    TW_OPERATORS(name##2, T, TW_LANES_2) TW_OPERATORS(name##3, T, TW_LANES_3) \
    TW_OPERATORS(name##4, T, TW_LANES_4)
TW_WIDTHS(float, float) TW_WIDTHS(double, double) TW_WIDTHS(int, int) TW_WIDTHS(uint, unsigned)
#endif
