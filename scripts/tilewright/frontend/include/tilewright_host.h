// What host code uses of the CUDA and HIP runtimes and of Thrust. It is read to find a file's
// launches and programs, and never compiled, so a function takes any arguments.
// frontend/host/library.py and frontend/programs/calls/runtime.py know what some of them do.

// Stands for whatever a header that was not found would have declared.
struct tw_Anything {
    template <class... A> tw_Anything(A&&...);
    template <class T> operator T() const;
    template <class... A> int operator()(A&&...) const;
    template <class T> bool operator==(const T&) const;
    template <class T> bool operator!=(const T&) const;
};
extern tw_Anything tw_anything;
extern int tw_number;

#define TW_HANDLE(name) typedef struct tw_##name* cuda##name##_t, *hip##name##_t;
TW_HANDLE(Event) TW_HANDLE(Graph) TW_HANDLE(GraphExec) TW_HANDLE(GraphNode) TW_HANDLE(MemPool)
typedef cudaStream_t hipStream_t;
typedef struct cudaArray hipArray, *cudaArray_t, *hipArray_t;

#define TW_ENUM(name) typedef int cuda##name, hip##name;
TW_ENUM(Error) TW_ENUM(Error_t) TW_ENUM(MemcpyKind) TW_ENUM(FuncCache) TW_ENUM(ChannelFormatKind)

#define TW_CONSTANT(name, value) constexpr int cuda##name = value, hip##name = value;
TW_CONSTANT(Success, 0) TW_CONSTANT(ErrorInvalidValue, 1) TW_CONSTANT(ErrorMemoryAllocation, 2)
TW_CONSTANT(ErrorNotReady, 600) TW_CONSTANT(ErrorUnknown, 999)
TW_CONSTANT(MemcpyHostToHost, 0) TW_CONSTANT(MemcpyHostToDevice, 1)
TW_CONSTANT(MemcpyDeviceToHost, 2) TW_CONSTANT(MemcpyDeviceToDevice, 3) TW_CONSTANT(MemcpyDefault, 4)
TW_CONSTANT(HostAllocDefault, 0) TW_CONSTANT(HostAllocPortable, 1) TW_CONSTANT(HostAllocMapped, 2)
TW_CONSTANT(StreamNonBlocking, 1) TW_CONSTANT(EventDisableTiming, 2) TW_CONSTANT(CpuDeviceId, -1)
TW_CONSTANT(FuncCachePreferShared, 1) TW_CONSTANT(FuncCachePreferL1, 2)
TW_CONSTANT(FuncCachePreferNone, 0) TW_CONSTANT(FuncCachePreferEqual, 3)
TW_CONSTANT(MemAttachGlobal, 1) TW_CONSTANT(EventBlockingSync, 1)
TW_CONSTANT(FuncAttributeMaxDynamicSharedMemorySize, 8)
#define cudaStreamDefault 0
#define hipStreamDefault 0

// The values are those of a common GPU, which a draft takes as examples.
typedef struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, totalConstMem = 65536, sharedMemPerBlock = 49152;
    size_t sharedMemPerBlockOptin = 49152, sharedMemPerMultiprocessor = 65536;
    int major = 8, minor = 0, warpSize = 32, multiProcessorCount = 64, regsPerBlock = 65536;
    int maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 2048;
    int maxThreadsDim[3] = {1024, 1024, 64}, maxGridSize[3] = {2147483647, 65535, 65535};
    int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, computeMode, ECCEnabled;
    int canMapHostMemory, managedMemory, unifiedAddressing, concurrentKernels, cooperativeLaunch;
} hipDeviceProp_t;
typedef struct cudaChannelFormatDesc { int x, y, z, w, f; } hipChannelFormatDesc;
cudaExtent make_cudaExtent(size_t, size_t, size_t), make_hipExtent(size_t, size_t, size_t);
template <class T = void, class... A> cudaChannelFormatDesc cudaCreateChannelDesc(A&&...);

#define TW_CALL(name) \
    template <class... A> int cuda##name(A&&...); \
    template <class... A> int hip##name(A&&...);
TW_CALL(Malloc) TW_CALL(MallocManaged) TW_CALL(MallocAsync) TW_CALL(MallocHost) TW_CALL(HostAlloc)
TW_CALL(HostMalloc) TW_CALL(MallocPitch) TW_CALL(Malloc3D) TW_CALL(MallocArray)
TW_CALL(Free) TW_CALL(FreeAsync) TW_CALL(FreeHost) TW_CALL(HostFree) TW_CALL(FreeArray)
TW_CALL(HostRegister) TW_CALL(HostUnregister) TW_CALL(HostGetDevicePointer) TW_CALL(MemGetInfo)
TW_CALL(Memcpy) TW_CALL(MemcpyAsync) TW_CALL(Memcpy2D) TW_CALL(Memcpy2DAsync) TW_CALL(Memcpy3D)
TW_CALL(MemcpyToSymbol) TW_CALL(MemcpyToSymbolAsync) TW_CALL(MemcpyFromSymbol)
TW_CALL(GetSymbolAddress) TW_CALL(StreamCreateWithPriority) TW_CALL(MemcpyFromSymbolAsync) TW_CALL(Memset2DAsync)
TW_CALL(Memset) TW_CALL(MemsetAsync) TW_CALL(Memset2D)
TW_CALL(MemPrefetchAsync) TW_CALL(MemAdvise) TW_CALL(BindTexture) TW_CALL(UnbindTexture)
TW_CALL(GetDevice) TW_CALL(SetDevice) TW_CALL(GetDeviceCount) TW_CALL(GetDeviceProperties)
TW_CALL(DeviceGetAttribute) TW_CALL(SetDeviceFlags) TW_CALL(DeviceSetCacheConfig)
TW_CALL(DeviceSynchronize) TW_CALL(ThreadSynchronize) TW_CALL(DeviceReset) TW_CALL(ThreadExit)
TW_CALL(GetLastError) TW_CALL(PeekAtLastError) TW_CALL(ProfilerStart) TW_CALL(ProfilerStop)
TW_CALL(StreamCreate) TW_CALL(StreamCreateWithFlags) TW_CALL(StreamDestroy) TW_CALL(StreamQuery)
TW_CALL(StreamSynchronize) TW_CALL(StreamWaitEvent)
TW_CALL(EventCreate) TW_CALL(EventCreateWithFlags) TW_CALL(EventDestroy) TW_CALL(EventQuery)
TW_CALL(EventRecord) TW_CALL(EventSynchronize) TW_CALL(EventElapsedTime)
TW_CALL(FuncSetAttribute) TW_CALL(FuncSetCacheConfig) TW_CALL(FuncGetAttributes)
TW_CALL(OccupancyMaxPotentialBlockSize) TW_CALL(OccupancyMaxActiveBlocksPerMultiprocessor)
TW_CALL(LaunchKernel) TW_CALL(LaunchCooperativeKernel)
const char *cudaGetErrorString(int), *cudaGetErrorName(int);
const char *hipGetErrorString(int), *hipGetErrorName(int);

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) \
    kernel<<<(grid), (block), (bytes), (stream)>>>(__VA_ARGS__)

// The toolkit has these for the host too.
#define TW_HOST_MIN_MAX(R, A, B) R min(A, B), max(A, B);
#define TW_HOST_INTEGERS(T) \
    TW_HOST_MIN_MAX(T, T, T) TW_HOST_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    TW_HOST_MIN_MAX(unsigned T, T, unsigned T) TW_HOST_MIN_MAX(unsigned T, unsigned T, T)
TW_HOST_INTEGERS(int) TW_HOST_INTEGERS(long) TW_HOST_INTEGERS(long long)
TW_HOST_MIN_MAX(float, float, float) TW_HOST_MIN_MAX(double, double, double)
TW_HOST_MIN_MAX(double, float, double) TW_HOST_MIN_MAX(double, double, float)
float rsqrtf(float);
#pragma clang force_cuda_host_device begin
#include <cuda_bf16.h>
#pragma clang force_cuda_host_device end
#define TW_HOST_VECTORS(name, T) \
    name##2 make_##name##2(T, T); \
    name##3 make_##name##3(T, T, T); \
    name##4 make_##name##4(T, T, T, T);
TW_HOST_VECTORS(uchar, unsigned char) TW_HOST_VECTORS(int, int) TW_HOST_VECTORS(uint, unsigned)
TW_HOST_VECTORS(float, float) TW_HOST_VECTORS(double, double)

namespace thrust {
template <class T> struct device_ptr {
    device_ptr(T* = nullptr);
    template <class Other> device_ptr(device_ptr<Other>);
    T* get() const;
    T& operator[](ptrdiff_t) const;
    T& operator*() const;
    device_ptr operator+(ptrdiff_t) const;
    ptrdiff_t operator-(device_ptr) const;
};
#define TW_THRUST_VECTOR(name, Pointer) \
    template <class T, class Allocator = void> struct name { \
        typedef T value_type; \
        typedef Pointer iterator; \
        name(); \
        explicit name(size_t, const T& = T()); \
        template <class Other, class = typename Other::value_type> name(const Other&); \
        template <class It, class = decltype(*std::declval<It>())> name(It, It); \
        Pointer data() const; \
        Pointer begin() const; \
        Pointer end() const; \
        T& operator[](size_t) const; \
        size_t size() const; \
        void resize(size_t, const T& = T()); \
        void push_back(const T&); \
        void clear(); \
    };
TW_THRUST_VECTOR(device_vector, device_ptr<T>) TW_THRUST_VECTOR(host_vector, T*)
template <class T> T* raw_pointer_cast(device_ptr<T>);
template <class T> T* raw_pointer_cast(T*);
template <class T> device_ptr<T> device_pointer_cast(T*);
constexpr int device = 0, host = 0;
#define TW_ALGORITHM(name) template <class... A> tw_Anything name(A&&...);
TW_ALGORITHM(copy) TW_ALGORITHM(fill) TW_ALGORITHM(sequence) TW_ALGORITHM(generate)
TW_ALGORITHM(sort) TW_ALGORITHM(sort_by_key) TW_ALGORITHM(reduce) TW_ALGORITHM(transform)
TW_ALGORITHM(inclusive_scan) TW_ALGORITHM(exclusive_scan) TW_ALGORITHM(transform_reduce)
TW_ALGORITHM(unique) TW_ALGORITHM(unique_by_key) TW_ALGORITHM(reduce_by_key) TW_ALGORITHM(for_each)
TW_ALGORITHM(count) TW_ALGORITHM(count_if) TW_ALGORITHM(copy_if) TW_ALGORITHM(inner_product)
}  // namespace thrust
