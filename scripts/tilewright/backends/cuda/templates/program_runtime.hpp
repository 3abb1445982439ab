// Runs an emitted program through the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include "program_run.hpp"

#define TW_KERNEL(name) ((const void*)&name)

namespace tw {
namespace {

struct Runtime {
  void launch(const void* kernel, const unsigned* n, void** arguments, void* stream) {
    const dim3 grid(n[0], n[1], n[2]), block(n[3], n[4], n[5]);
    require(cudaLaunchKernel(kernel, grid, block, arguments, n[6], cudaStream_t(stream)));
  }

  // A refusal is no fault, and must not show in the caller's `cudaGetLastError`.
  bool opt_in(const void* kernel, int bytes) {
    const auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
    if (cudaFuncSetAttribute(kernel, limit, bytes) == cudaSuccess) return true;
    cudaGetLastError();
    return false;
  }

  void* allocate(size_t bytes) {
    void* address;
    require(cudaMalloc(&address, bytes));
    return address;
  }
  void* allocate_on(size_t bytes, void* stream) {
    void* address;
    require(cudaMallocAsync(&address, bytes, cudaStream_t(stream)));
    return address;
  }
  void free(void* address) { require(cudaFree(address)); }
  void free_on(void* address, void* stream) {
    require(cudaFreeAsync(address, cudaStream_t(stream)));
  }
  void copy(void* target, const void* source, size_t bytes, void* stream) {
    require(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, cudaStream_t(stream)));
  }

  void* create_stream() {
    cudaStream_t stream;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
  }
  void synchronize(void* stream) { require(cudaStreamSynchronize(cudaStream_t(stream))); }

  void* create_event() {
    cudaEvent_t event;
    require(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
  }
  void record(void* event, void* stream) {
    require(cudaEventRecord(cudaEvent_t(event), cudaStream_t(stream)));
  }
  void wait_for(void* event, void* stream) {
    require(cudaStreamWaitEvent(cudaStream_t(stream), cudaEvent_t(event), 0));
  }

  bool is_capturing(void* stream) {
    cudaStreamCaptureStatus status;
    require(cudaStreamIsCapturing(cudaStream_t(stream), &status));
    return status != cudaStreamCaptureStatusNone;
  }
  void begin_capture(void* stream) {
    require(cudaStreamBeginCapture(cudaStream_t(stream), cudaStreamCaptureModeRelaxed));
  }
  // Gives an executable graph.
  void* end_capture(void* stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    require(cudaStreamEndCapture(cudaStream_t(stream), &graph));
    const cudaError_t status = cudaGraphInstantiateWithFlags(&executable, graph, 0);
    cudaGraphDestroy(graph);
    require(status);
    return executable;
  }
  void launch_graph(void* graph, void* stream) {
    require(cudaGraphLaunch(cudaGraphExec_t(graph), cudaStream_t(stream)));
  }
  void destroy_graph(void* graph) { require(cudaGraphExecDestroy(cudaGraphExec_t(graph))); }
};

// What it keeps lasts as long as the process, since CUDA may end before any destructor of ours.
template <class... Parameters>
bool run_program(void (*host)(Run<Runtime>&, Parameters...), void** addresses, void* stream) {
  static std::mutex lock;
  static auto& by_gpu = *new std::map<int, Kept<Runtime>>;
  int number;
  if (cudaGetDevice(&number) != cudaSuccess) return false;
  std::unique_lock<std::mutex> looking(lock);
  Kept<Runtime>& kept = by_gpu[number];
  looking.unlock();
  return Run<Runtime>::call(host, kept, addresses, stream) == 0;
}

}  // namespace
}  // namespace tw
