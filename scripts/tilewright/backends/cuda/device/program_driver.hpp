// Runs an emitted program through NVIDIA's driver, with kernels that NVRTC has compiled.
// It needs none of CUDA's headers or libraries: `programs.py` hands it the driver's functions.
#pragma once

#include "program_run.hpp"

#define TW_KERNEL(name) #name
#define TW_EXPORTED extern "C" __attribute__((visibility("default")))

namespace tw {
namespace {

// Every handle is a pointer, and a `CUdeviceptr` is passed as one.
struct Functions {
  int (*cuModuleLoadData)(void** module, const void* image);
  int (*cuModuleUnload)(void* module);
  int (*cuModuleGetFunction)(void** function, void* module, const char* name);
  int (*cuFuncSetAttribute)(void* function, int attribute, int value);
  int (*cuLaunchKernel)(void* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned shared_bytes, void* stream, void** arguments, void** extra);
  int (*cuMemAlloc_v2)(void** address, size_t bytes);
  int (*cuMemAllocAsync)(void** address, size_t bytes, void* stream);
  int (*cuMemFree_v2)(void* address);
  int (*cuMemFreeAsync)(void* address, void* stream);
  int (*cuMemcpyAsync)(void* target, const void* source, size_t bytes, void* stream);
  int (*cuStreamCreate)(void** stream, unsigned flags);
  int (*cuStreamDestroy_v2)(void* stream);
  int (*cuStreamSynchronize)(void* stream);
  int (*cuStreamWaitEvent)(void* stream, void* event, unsigned flags);
  int (*cuEventCreate)(void** event, unsigned flags);
  int (*cuEventDestroy_v2)(void* event);
  int (*cuEventRecord)(void* event, void* stream);
  int (*cuEventSynchronize)(void* event);
  int (*cuStreamIsCapturing)(void* stream, int* status);
  int (*cuStreamBeginCapture_v2)(void* stream, int mode);
  int (*cuStreamEndCapture)(void* stream, void** graph);
  int (*cuGraphInstantiateWithFlags)(void** executable, void* graph, unsigned long long flags);
  int (*cuGraphDestroy)(void* graph);
  int (*cuGraphLaunch)(void* executable, void* stream);
  int (*cuGraphExecDestroy)(void* executable);
};

constexpr int MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
constexpr int STREAM_NON_BLOCKING = 1, EVENT_DISABLE_TIMING = 2, CAPTURE_MODE_RELAXED = 2;

// The handle that `make` writes to its first argument.
template <class Make, class... Arguments>
void* made(Make make, Arguments... arguments) {
  void* handle;
  require(make(&handle, arguments...));
  return handle;
}

// A kernel is known by the address of its name.
struct Driver : Functions {
  void* module = nullptr;
  std::map<const void*, void*> functions;

  void* function(const void* kernel) {
    void*& found = functions[kernel];
    return found ? found : found = made(cuModuleGetFunction, module, (const char*)kernel);
  }
  void launch(const void* kernel, const unsigned* n, void** arguments, void* stream) {
    require(cuLaunchKernel(function(kernel), n[0], n[1], n[2], n[3], n[4], n[5], n[6], stream,
                           arguments, nullptr));
  }
  bool opt_in(const void* kernel, int bytes) {
    return !cuFuncSetAttribute(function(kernel), MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  }

  void* allocate(size_t bytes) { return made(cuMemAlloc_v2, bytes); }
  void* allocate_on(size_t bytes, void* stream) { return made(cuMemAllocAsync, bytes, stream); }
  void free(void* address) { require(cuMemFree_v2(address)); }
  void free_on(void* address, void* stream) { require(cuMemFreeAsync(address, stream)); }
  void copy(void* target, const void* source, size_t bytes, void* stream) {
    require(cuMemcpyAsync(target, source, bytes, stream));
  }

  void* create_stream() { return made(cuStreamCreate, STREAM_NON_BLOCKING); }
  void destroy_stream(void* stream) { require(cuStreamDestroy_v2(stream)); }
  void synchronize(void* stream) { require(cuStreamSynchronize(stream)); }

  void* create_event() { return made(cuEventCreate, EVENT_DISABLE_TIMING); }
  void destroy_event(void* event) { require(cuEventDestroy_v2(event)); }
  void record(void* event, void* stream) { require(cuEventRecord(event, stream)); }
  void wait_for(void* event, void* stream) { require(cuStreamWaitEvent(stream, event, 0)); }
  void await(void* event) { require(cuEventSynchronize(event)); }

  bool is_capturing(void* stream) {
    int status;
    require(cuStreamIsCapturing(stream, &status));
    return status != 0;
  }
  void begin_capture(void* stream) {
    require(cuStreamBeginCapture_v2(stream, CAPTURE_MODE_RELAXED));
  }
  // Gives an executable graph.
  void* end_capture(void* stream) {
    void *graph, *executable;
    require(cuStreamEndCapture(stream, &graph));
    const int status = cuGraphInstantiateWithFlags(&executable, graph, 0);
    cuGraphDestroy(graph);
    require(status);
    return executable;
  }
  void launch_graph(void* graph, void* stream) { require(cuGraphLaunch(graph, stream)); }
  void destroy_graph(void* graph) { require(cuGraphExecDestroy(graph)); }
};

using Loaded = Kept<Driver>;

}  // namespace
}  // namespace tw

// Each gives the driver's status, and works in the current context.
TW_EXPORTED int tw_open(void** opened, const void* functions, const void* cubin) {
  return tw::Run<tw::Driver>::status_of([&] {
    auto kept = std::make_unique<tw::Loaded>();
    static_cast<tw::Functions&>(kept->gpu) = *static_cast<const tw::Functions*>(functions);
    kept->gpu.module = tw::made(kept->gpu.cuModuleLoadData, cubin);
    *opened = kept.release();
  });
}

TW_EXPORTED int tw_close(void* opened) {
  const std::unique_ptr<tw::Loaded> kept(static_cast<tw::Loaded*>(opened));
  return tw::Run<tw::Driver>::status_of([&] {
    kept->graphs.release();
    kept->pool.release();
    tw::require(kept->gpu.cuModuleUnload(kept->gpu.module));
  });
}

#define TW_PROGRAM(entry)                                                            \
  TW_EXPORTED int tw_call(void* opened, void** addresses, void* stream) {            \
    using Run = tw::Run<tw::Driver>;                                                 \
    return Run::call(&entry<Run>, *static_cast<tw::Loaded*>(opened), addresses, stream); \
  }
