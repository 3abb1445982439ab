// What a program's host function uses of CUDA's runtime. `native/programs.cpp` does the work.
//
// Each call is over when it returns, so streams and events mean nothing. A call that would fail is
// a fault of the program, so every call returns `cudaSuccess`.
#pragma once

#pragma GCC visibility push(default)
extern "C" {
void tw_launch_kernel(void (*one_thread)(void**), void (*all_threads)(void**), const void* call,
                      size_t call_bytes, const unsigned* numbers, size_t shared_bytes);
void* tw_allocate(size_t bytes, const char* name);
void tw_free(void* address);
void tw_copy_bytes(void* to, const void* from, size_t bytes);
void tw_set_bytes(void* to, int value, size_t bytes);
extern unsigned tw_thread;
extern bool tw_runs_straight;
}
#pragma GCC visibility pop

typedef int cudaError, cudaError_t, cudaMemcpyKind;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
enum { cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation, cudaErrorUnknown = 999 };
enum {
    cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum { cudaHostAllocDefault, cudaHostAllocPortable, cudaHostAllocMapped };
enum { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1 };
enum { cudaFuncCachePreferEqual = 3, cudaMemAttachGlobal = 1, cudaEventBlockingSync = 1 };
enum { cudaStreamDefault, cudaStreamNonBlocking, cudaEventDisableTiming, cudaCpuDeviceId = -1 };
enum { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };

// Always inlined, so that a fault is placed on the caller's line.
#define TW_CALL __attribute__((always_inline)) inline

namespace tw_host {

template <class Call> void one_thread(void** call) { (*reinterpret_cast<Call*>(call))(); }

#ifdef TW_STRAIGHT_RUNS
// Runs a block's threads in a loop, until one of them waits and the executor takes over.
template <class Call> __attribute__((flatten)) void all_threads(void** given) {
    const Call call = *reinterpret_cast<Call*>(given);
    const uint3 block = blockDim;
    unsigned number = 0;
    for (unsigned z = 0; z < block.z; z++) {
        for (unsigned y = 0; y < block.y; y++) {
            threadIdx.y = y, threadIdx.z = z;
            for (unsigned x = 0; x < block.x; x++) {
                threadIdx.x = x, tw_thread = number++;
                call();
                if (!tw_runs_straight) return;
            }
        }
    }
}
#else
template <class Call> constexpr void (*all_threads)(void**) = nullptr;
#endif

template <class Kernel> struct Launcher {
    Kernel kernel;
    unsigned numbers[6];
    size_t shared_bytes;

    template <class... Arguments> TW_CALL void operator()(Arguments... arguments) const {
        auto call = [kernel = kernel, arguments...] { kernel(arguments...); };
        using Call = decltype(call);
        tw_launch_kernel(one_thread<Call>, all_threads<Call>, &call, sizeof call, numbers,
                         shared_bytes);
    }
};

// programs.py writes `kernel<<<grid, block>>>` as a call of this.
template <class Kernel>
Launcher<Kernel> launcher(Kernel kernel, dim3 grid, dim3 block, size_t shared_bytes = 0,
                          cudaStream_t = nullptr) {
    return {kernel, {grid.x, grid.y, grid.z, block.x, block.y, block.z}, shared_bytes};
}

template <class T, class... More>
TW_CALL cudaError_t allocate(const char* name, T** pointer, size_t bytes, More...) {
    *pointer = static_cast<T*>(tw_allocate(bytes, name));
    return cudaSuccess;
}

template <class T>
TW_CALL cudaError_t allocate_rows(const char* name, T** pointer, size_t* pitch, size_t bytes,
                                  size_t rows) {
    *pitch = (bytes + 63) / 64 * 64;
    return allocate(name, pointer, *pitch * rows);
}

}  // namespace tw_host

#define cudaMalloc(pointer, ...) tw_host::allocate("&" #pointer, pointer, __VA_ARGS__)
#define cudaMallocPitch(pointer, ...) tw_host::allocate_rows("&" #pointer, pointer, __VA_ARGS__)
#define cudaMallocAsync cudaMalloc
#define cudaMallocManaged cudaMalloc
#define cudaMallocHost cudaMalloc
#define cudaHostAlloc cudaMalloc
#define cudaHostMalloc cudaMalloc
TW_CALL cudaError_t cudaFree(const void* address, cudaStream_t = nullptr) {
    return tw_free(const_cast<void*>(address)), cudaSuccess;
}
#define cudaFreeAsync cudaFree
#define cudaFreeHost cudaFree
#define cudaHostFree cudaFree
template <class T> cudaError_t cudaHostGetDevicePointer(T** pointer, void* address, unsigned) {
    return *pointer = static_cast<T*>(address), cudaSuccess;
}

TW_CALL cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                               cudaStream_t = nullptr) {
    return tw_copy_bytes(to, from, bytes), cudaSuccess;
}
#ifdef TW_ROUNDS_OTHERWISE
// A single number is likely a sum, whose order a variant may change.
#define TW_ERRING_COPY(T, error)                                                            \
    inline cudaError_t cudaMemcpy(T* to, const void* from, size_t bytes, cudaMemcpyKind kind, \
                                  cudaStream_t = nullptr) {                                 \
        tw_copy_bytes(to, from, bytes);                                                     \
        if (bytes == sizeof(T) && kind == cudaMemcpyDeviceToHost)                           \
            *to *= 1 + TW_ROUNDS_OTHERWISE * error;                                         \
        return cudaSuccess;                                                                 \
    }
TW_ERRING_COPY(float, 4e-6f) TW_ERRING_COPY(double, 1e-13)
#endif
TW_CALL cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                 size_t bytes, size_t rows, cudaMemcpyKind, cudaStream_t = nullptr) {
    for (size_t row = 0; row < rows; row++)
        tw_copy_bytes((char*)to + row * to_pitch, (const char*)from + row * from_pitch, bytes);
    return cudaSuccess;
}
TW_CALL cudaError_t cudaMemset(void* to, int value, size_t bytes, cudaStream_t = nullptr) {
    return tw_set_bytes(to, value, bytes), cudaSuccess;
}
TW_CALL cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t bytes, size_t rows,
                                 cudaStream_t = nullptr) {
    for (size_t row = 0; row < rows; row++) tw_set_bytes((char*)to + row * pitch, value, bytes);
    return cudaSuccess;
}
template <class T>
TW_CALL cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, size_t bytes,
                                       size_t offset = 0, cudaMemcpyKind = 0, cudaStream_t = nullptr) {
    return tw_copy_bytes((char*)&symbol + offset, from, bytes), cudaSuccess;
}
template <class T>
TW_CALL cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                         cudaMemcpyKind = 0, cudaStream_t = nullptr) {
    return tw_copy_bytes(to, (const char*)&symbol + offset, bytes), cudaSuccess;
}
template <class T> cudaError_t cudaGetSymbolAddress(void** address, const T& symbol) {
    return *address = (void*)&symbol, cudaSuccess;
}
#define cudaMemcpyAsync cudaMemcpy
#define cudaMemcpy2DAsync cudaMemcpy2D
#define cudaMemsetAsync cudaMemset
#define cudaMemset2DAsync cudaMemset2D
#define cudaMemcpyToSymbolAsync cudaMemcpyToSymbol
#define cudaMemcpyFromSymbolAsync cudaMemcpyFromSymbol

#define TW_IDLE(name) \
    template <class... Arguments> cudaError_t cuda##name(Arguments&&...) { return cudaSuccess; }
TW_IDLE(DeviceSynchronize) TW_IDLE(ThreadSynchronize) TW_IDLE(GetLastError) TW_IDLE(PeekAtLastError)
TW_IDLE(SetDevice) TW_IDLE(DeviceReset) TW_IDLE(ProfilerStart) TW_IDLE(ProfilerStop)
TW_IDLE(StreamCreate) TW_IDLE(StreamCreateWithFlags) TW_IDLE(StreamDestroy)
TW_IDLE(StreamSynchronize) TW_IDLE(StreamWaitEvent) TW_IDLE(MemPrefetchAsync) TW_IDLE(MemAdvise)
TW_IDLE(EventCreate) TW_IDLE(EventCreateWithFlags) TW_IDLE(EventDestroy) TW_IDLE(EventRecord)
TW_IDLE(EventSynchronize) TW_IDLE(EventElapsedTime)
TW_IDLE(FuncSetAttribute) TW_IDLE(FuncSetCacheConfig) TW_IDLE(DeviceSetCacheConfig)
TW_IDLE(FuncSetSharedMemConfig) TW_IDLE(DeviceSetSharedMemConfig) TW_IDLE(SetDeviceFlags)
TW_IDLE(StreamCreateWithPriority) TW_IDLE(HostRegister) TW_IDLE(HostUnregister)
// The front end refuses a program that uses the answer of one of these.
TW_IDLE(GetDeviceCount) TW_IDLE(GetDeviceProperties) TW_IDLE(DeviceGetAttribute) TW_IDLE(MemGetInfo)
TW_IDLE(OccupancyMaxPotentialBlockSize) TW_IDLE(OccupancyMaxActiveBlocksPerMultiprocessor)
#undef TW_IDLE
typedef struct cudaDeviceProp { char name[256]; } cudaDeviceProp_t;
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return "no error"; }
#define cudaGetErrorName cudaGetErrorString

// programs.py has spelt HIP's names as CUDA's.
#define cudaLaunchKernelGGL(kernel, grid, block, bytes, stream, ...)                            \
    tw_host::launcher([=](auto... tw_arguments) { kernel(tw_arguments...); }, grid, block, bytes, \
                      stream)(__VA_ARGS__)
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
