// Needs no GPU: the linker's --wrap sends the launcher's CUDA calls here, where they are printed.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>

#include "scale_cuda.h"

struct Gpu {
  const char* name;
  int major, minor;
  size_t shared_bytes;
};
static const Gpu gpus[] = {
    {"NVIDIA A100", 8, 0, 163 << 10}, {"NVIDIA H100", 9, 0, 227 << 10}, {"NVIDIA A10", 8, 6, 96 << 10}};
static int current, opted_in;

extern "C" {
cudaError_t __wrap_cudaGetDevice(int* number) {
  *number = current;
  return current < 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t __wrap_cudaGetDeviceProperties(cudaDeviceProp* gpu, int number) {
  std::strcpy(gpu->name, gpus[number].name);
  gpu->major = gpus[number].major;
  gpu->minor = gpus[number].minor;
  gpu->sharedMemPerBlockOptin = gpus[number].shared_bytes;
  return cudaSuccess;
}

cudaError_t __wrap_cudaFuncGetAttributes(cudaFuncAttributes* needs, const void*) {
  *needs = {};
  return cudaSuccess;
}

cudaError_t __wrap_cudaFuncSetAttribute(const void*, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) opted_in = value;
  return cudaSuccess;
}

cudaError_t __wrap_cudaLaunchKernel(const void*, dim3 grid, dim3 block, void** arguments,
                                    size_t shared_bytes, cudaStream_t) {
  std::printf("grid %u, block %u, shared %zu of %d, a %g, N %d: ", grid.x, block.x, shared_bytes,
              opted_in, *(float*)arguments[2], *(int*)arguments[3]);
  return cudaSuccess;
}
}

static void show(const char* name, int gpu, int n) {
  alignas(16) static float x[100], y[100];
  current = gpu;
  opted_in = 0;
  std::printf("%s: ", name);
  std::printf("%d\n", scale_cuda(x, y, 2, n));
}

int main() {
  show("its own model", 0, 100);
  show("other size", 0, 33);
  show("empty", 0, 0);
  show("same architecture", 1, 100);
  show("too little shared memory", 2, 100);
  show("no GPU", -1, 100);
}
