// What a launcher needs from the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include "launch.hpp"

namespace tw {
namespace {

// Asking a GPU for its properties is slow, so each thread keeps its last answer.
struct Gpu {
  int number = -1;
  int winner = -1;
  size_t shared_bytes = 0;  // the most that a block can opt in to
};
thread_local Gpu current_gpu;

// The number of the winner, NO_WINNER, or -1 if CUDA fails.
template <int N>
int pick_for_current_gpu(const Device (&devices)[N]) {
  int number;
  if (cudaGetDevice(&number) != cudaSuccess) return -1;
  if (number != current_gpu.number) {
    cudaDeviceProp gpu;
    if (cudaGetDeviceProperties(&gpu, number) != cudaSuccess) return -1;
    char architecture[32];
    __builtin_snprintf(architecture, sizeof architecture, "sm_%d%d", gpu.major, gpu.minor);
    current_gpu = {number, pick(devices, {gpu.name, architecture}), gpu.sharedMemPerBlockOptin};
  }
  return current_gpu.winner;
}

// A winner of another model may want more shared memory than this one has.
inline bool fits(const void* kernel, const Launch& launch) {
  if (!launch.valid || launch.numbers[6] == 0) return launch.valid;
  cudaFuncAttributes needs;
  return cudaFuncGetAttributes(&needs, kernel) == cudaSuccess &&
         needs.sharedSizeBytes + launch.numbers[6] <= current_gpu.shared_bytes;
}

// The current GPU's copy of a table.
template <class Element, int N>
bool find(const Element*& address, Element (&table)[N]) {
  void* found;
  if (cudaGetSymbolAddress(&found, (const void*)table) != cudaSuccess) return false;
  address = (const Element*)found;
  return true;
}

inline bool start(const void* kernel, const Launch& launch, void** arguments, cudaStream_t stream) {
  if (launch.empty()) return true;
  const unsigned* n = launch.numbers;
  const auto opt_in = cudaFuncAttributeMaxDynamicSharedMemorySize;
  if (n[6] && cudaFuncSetAttribute(kernel, opt_in, n[6]) != cudaSuccess) return false;
  const dim3 grid(n[0], n[1], n[2]), block(n[3], n[4], n[5]);
  return cudaLaunchKernel(kernel, grid, block, arguments, n[6], stream) == cudaSuccess;
}

}  // namespace
}  // namespace tw
