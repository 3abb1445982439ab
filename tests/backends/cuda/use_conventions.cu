// Needs no GPU: the linker's --wrap sends the launcher's CUDA calls here, where they are printed.
#include <cstdio>
#include <cstring>

#include "filter_cuda.h"
#include "own.cu"
#include "warp_cuda.h"

using std::printf;
struct View { int shift; cudaTextureObject_t image; float zoom; };
alignas(512) static float memory[4096];
static bool is_filter;
static unsigned long long handles;

static int range_of(size_t* start, size_t* bytes, size_t) {
  *start = size_t(memory), *bytes = 88;
  return 0;
}

extern "C" {
#define NOTED(name, text, ...) cudaError_t name(__VA_ARGS__) { return printf(text), cudaSuccess; }
NOTED(__wrap_cudaStreamWaitEvent, "wait, ")
NOTED(__wrap_cudaEventRecord, "record: ")
NOTED(__wrap_cudaStreamIsCapturing, "")
NOTED(__wrap_cudaStreamSynchronize, "sync, ")
NOTED(__wrap_cudaThreadExchangeStreamCaptureMode, "")
cudaError_t __wrap_cudaGetDevice(int* number) { return *number = 0, cudaSuccess; }
cudaError_t __wrap_cudaGetDeviceProperties(cudaDeviceProp* gpu, int) {
  *gpu = {};
  return cudaSuccess;
}
cudaError_t __wrap_cudaEventCreateWithFlags(void** event) { return *event = memory, cudaSuccess; }
cudaError_t __wrap_cudaGetSymbolAddress(void** found) { return *found = memory, cudaSuccess; }
cudaError_t __wrap_cudaMalloc(void** found) { return *found = memory + 512, cudaSuccess; }
cudaError_t __wrap_cudaGetDriverEntryPointByVersion(const char*, void** found) {
  return *found = (void*)range_of, cudaSuccess;
}
cudaError_t __wrap_cudaMemcpyAsync(void* to, const void* from, size_t bytes) {
  return std::memcpy(to, from, bytes), cudaSuccess;
}
cudaError_t __wrap_cudaMemcpyToSymbolAsync(const void*, const int* from, size_t bytes) {
  bytes == 8 ? printf("set y %d, ", from[1]) : printf("set %zu, ", bytes);
  return cudaSuccess;
}
cudaError_t __wrap_cudaMemcpyFromSymbolAsync(void*, const void*, size_t bytes) {
  return printf("get %zu, ", bytes), cudaSuccess;
}
cudaError_t __wrap_cudaMalloc3DArray(void** array, const cudaChannelFormatDesc* texel,
                                     cudaExtent size, unsigned flags) {
  printf("array %zux%zu of %d+%d flags %u, ", size.width, size.height, texel->x, texel->y, flags);
  return *array = memory, cudaSuccess;
}
cudaError_t __wrap_cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy) {
  const size_t pitch = copy->srcArray ? copy->dstPtr.pitch : copy->srcPtr.pitch;
  return printf("rows of %zu %s, ", pitch, copy->srcArray ? "out" : "in"), cudaSuccess;
}
cudaError_t __wrap_cudaCreateSurfaceObject(unsigned long long* handle) {
  return *handle = ++handles, cudaSuccess;
}
cudaError_t __wrap_cudaCreateTextureObject(unsigned long long* handle, const cudaResourceDesc* in,
                                           const cudaTextureDesc* how) {
  printf("texture %d modes %d%d filter %d, ", in->resType, how->addressMode[0], how->addressMode[1],
         how->filterMode);
  return *handle = ++handles, cudaSuccess;
}
cudaError_t __wrap_cudaLaunchKernel(const void* kernel, dim3, dim3, void** arguments) {
  const Scale& scale = *(Scale*)arguments[0];
  const View& view = *(View*)arguments[0];
  if (kernel == (const void*)filter) printf("the program's own kernel, ");
  if (is_filter) printf("run %g %g %d, ", scale.gain, scale.bias[2], scale.in == memory + 100);
  else printf("run %d %llu %g %d, ", view.shift, view.image, view.zoom, *(int*)arguments[3]);
  return cudaSuccess;
}
}

int main() {
  float *m = memory, bias[] = {0, 0, 2.5f};
  is_filter = true;
  for (const float* ramp : {(float*)nullptr, m + 900, (float*)nullptr})  // The second overlaps.
    printf("%d\n", filter_cuda_with(1.5, bias, m + 100, m + 900, 10, 19, m, (unsigned*)m + 999, ramp));
  is_filter = false;
  const unsigned char* table = (unsigned char*)(m + 1025);
  for (int width : {16, 16, 15, 0})
    printf("%d\n", warp_cuda(3, m, width, 9, 3, 0, true, false, 0.5f, table, 30, m + 2048, 148, 37));
}
