// Needs no GPU: the linker's --wrap sends the launcher's CUDA calls here, where they are counted.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>

#include "run_cuda.h"

static const auto CALLERS = (cudaStream_t)0x10, OWN = (cudaStream_t)0x20;
static int direct, captured, replayed, allocations, graphs;
static cudaError_t allocating = cudaSuccess;
// Far apart, and never read.
static float* array(size_t number) { return (float*)(number << 36); }

static cudaError_t on(cudaStream_t stream, cudaStream_t wanted) {
  return stream == wanted ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

#define STAND_IN(name, parameters, ...) \
  extern "C" cudaError_t __wrap_cuda##name parameters { return __VA_ARGS__; }
#define OK cudaSuccess

STAND_IN(GetDevice, (int* number), *number = 0, OK)
STAND_IN(GetDeviceProperties, (cudaDeviceProp* gpu, int), *gpu = {}, gpu->major = 8, OK)
STAND_IN(GetSymbolAddress, (void** address, const void*), *address = array(3), OK)
STAND_IN(Malloc, (void** address, size_t), *address = array(4), ++allocations, allocating)
STAND_IN(Free, (void*), OK)
STAND_IN(LaunchKernel, (const void*, dim3, dim3, void**, size_t, cudaStream_t stream),
         stream == OWN ? (++captured, OK) : (++direct, on(stream, CALLERS)))
STAND_IN(StreamIsCapturing, (cudaStream_t, cudaStreamCaptureStatus* status), *status = {}, OK)
STAND_IN(StreamCreateWithFlags, (cudaStream_t* stream, unsigned), *stream = OWN, OK)
STAND_IN(StreamSynchronize, (cudaStream_t stream), on(stream, CALLERS))
STAND_IN(StreamWaitEvent, (cudaStream_t stream, cudaEvent_t, unsigned), on(stream, CALLERS))
STAND_IN(StreamBeginCapture, (cudaStream_t stream, cudaStreamCaptureMode), on(stream, OWN))
STAND_IN(StreamEndCapture, (cudaStream_t stream, cudaGraph_t*), on(stream, OWN))
STAND_IN(EventCreateWithFlags, (cudaEvent_t* event, unsigned), *event = (cudaEvent_t)1, OK)
STAND_IN(EventRecord, (cudaEvent_t, cudaStream_t stream), on(stream, CALLERS))
STAND_IN(GraphInstantiateWithFlags, (cudaGraphExec_t* graph, cudaGraph_t, unsigned long long),
         *graph = (cudaGraphExec_t)1, ++graphs, OK)
STAND_IN(GraphDestroy, (cudaGraph_t), OK)
STAND_IN(GraphExecDestroy, (cudaGraphExec_t), --graphs, OK)
STAND_IN(GraphLaunch, (cudaGraphExec_t, cudaStream_t stream), ++replayed, on(stream, CALLERS))

static void show(const char* name, int n, int steps, int calls = 1) {
  int status = 0;
  while (calls--) {
    direct = captured = replayed = allocations = 0;
    status = run_cuda_on(CALLERS, array(1), array(2), n, steps, false);
  }
  std::printf("%s: status %d, %d direct, %d captured, %d replayed, %d allocated, %d kept\n", name,
              status, direct, captured, replayed, allocations, graphs);
}

int main() {
  show("first", 100, 4);
  show("second", 100, 4);
  show("third", 100, 4);
  show("long launches", 1 << 28, 4, 3);
  show("more runs than are kept", 64, 128 * 130, 3);
  allocating = cudaErrorMemoryAllocation;
  show("no memory", 1 << 29, 4);
}
