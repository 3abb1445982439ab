// Turns flat parameters into a kernel's own arguments and globals, as its host code would.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "launch_cuda.hpp"

namespace tw {
namespace {

// A struct, as it lies in the host's memory.
template <size_t N>
struct Bytes {
  alignas(16) unsigned char data[N] = {};

  template <class Value>
  void put(size_t offset, Value value) {
    std::memcpy(data + offset, &value, sizeof value);
  }
};

enum Fetch { TEX1DFETCH, TEX1D, TEX2D, TEX2DLAYERED, TEX3D, SURF2D };

// Calls with equal ones can share a texture.
struct Description {
  int number;  // among the kernel's arrays
  Fetch fetch;
  cudaChannelFormatKind kind;
  int bytes, components;     // of one number, and how many a texel has
  int width, height, depth;  // 0 for an axis that it lacks. A surface gives its width in bytes.
  int addresses[3];
  int is_linear, is_normalized;

  size_t row_bytes() const { return size_t(width) * bytes * components; }
};

struct Texture {
  Description description;
  const void* start;  // the caller's memory, if the texture can lie there
  void* linear = nullptr;
  cudaArray_t array = nullptr;
  unsigned long long handle = 0;
  bool is_in_graph = false;

  void destroy() const {
    if (handle && description.fetch == SURF2D) cudaDestroySurfaceObject(handle);
    if (handle && description.fetch != SURF2D) cudaDestroyTextureObject(handle);
    if (array) cudaFreeArray(array);
    if (linear) cudaFree(linear);
  }
};

// What all launches of one kernel on one GPU share.
struct Module {
  cudaEvent_t ended = nullptr;
  std::set<const void*> overwritten;  // globals
  std::list<Texture> textures;        // the latest first
  std::list<std::vector<unsigned char>> in_graphs;
};
struct Modules {
  std::mutex lock;
  std::map<int, Module> by_gpu;
};

// One call. A launch on another stream must not change the globals while this one reads them.
class Call {
 public:
  Call(Modules& modules, Arrays arrays, cudaStream_t stream)
      : turn_(modules.lock), module_(modules.by_gpu[current_gpu.number]), arrays_(arrays),
        stream_(stream) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(stream, &capture));
    is_capturing_ = capture != cudaStreamCaptureStatusNone;
    if (is_capturing_) return;
    if (module_.ended) check(cudaStreamWaitEvent(stream, module_.ended, 0));
    else check(cudaEventCreateWithFlags(&module_.ended, cudaEventDisableTiming));
  }

  ~Call() {
    if (!is_capturing_ && module_.ended) cudaEventRecord(module_.ended, stream_);
  }

  // Whether a global must be set. One that still has its initialiser may be right already.
  bool needs(const void* symbol, bool wants_initialiser) {
    if (wants_initialiser && !is_capturing_ && !module_.overwritten.count(symbol)) return false;
    module_.overwritten.insert(symbol);
    return true;
  }

  template <size_t N>
  void set(const void* symbol, const Bytes<N>& bytes) {
    const unsigned char* from = bytes.data;
    if (is_capturing_) from = module_.in_graphs.emplace_back(from, from + N).data();
    if (ok()) check(cudaMemcpyToSymbolAsync(symbol, from, N, 0, cudaMemcpyHostToDevice, stream_));
  }

  void copy(const void* symbol, size_t offset, size_t room, int number, Use use) {
    const Array& array = arrays_.begin()[number];
    const size_t bytes = length(array, room, use);
    const auto kind = cudaMemcpyDefault;
    if (!bytes || !ok()) return;
    check(cudaMemcpyToSymbolAsync(symbol, array.data, bytes, offset, kind, stream_));
    if (use == WRITTEN)
      copies_back_.push_back([=, to = (void*)array.data, stream = stream_] {
        return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, stream);
      });
  }

  // For an array within an argument, which must come to the host first.
  void read(unsigned char* to, size_t room, int number) {
    const Array& array = arrays_.begin()[number];
    const size_t bytes = length(array, room, READ);
    if (bytes && ok()) check(cudaMemcpyAsync(to, array.data, bytes, cudaMemcpyDefault, stream_));
    if (ok()) check(cudaStreamSynchronize(stream_));
  }

  unsigned long long texture(Description it, Use use) {
    const Array& array = arrays_.begin()[it.number];
    if (!settle(it, array)) outcome_ = TILEWRIGHT_BAD_SIZE;
    if (!ok()) return 0;
    // What every GPU accepts of a texture that lies in plain memory.
    const bool has_pitch = it.row_bytes() % 32 == 0 && it.height <= 65000;
    const bool can_stay = it.fetch == TEX1DFETCH || (it.fetch == TEX2D && has_pitch);
    const Texture* found = find(it, can_stay && array.start() % 512 == 0 ? array.data : nullptr);
    if (!found) return 0;
    if (found->linear)
      check(cudaMemcpyAsync(found->linear, array.data, it.row_bytes(), cudaMemcpyDefault, stream_));
    if (found->array) copy_rows(it, (void*)array.data, found->array, use);
    return found->handle;
  }

  int start(const void* kernel, const Launch& launch, void** arguments, int outcome) {
    if (ok() && !tw::start(kernel, launch, arguments, stream_)) outcome_ = TILEWRIGHT_CUDA_ERROR;
    for (const auto& copy_back : copies_back_)
      if (ok()) check(copy_back());
    return ok() ? outcome : outcome_;
  }

 private:
  static constexpr size_t TEXTURES_KEPT = 8;

  bool ok() const { return outcome_ == 0; }
  void check(cudaError_t status) {
    if (status != cudaSuccess) outcome_ = TILEWRIGHT_CUDA_ERROR;
  }

  // Data may lead a kernel past an array's shape, so what it only reads is copied as far as the
  // allocation goes.
  static size_t length(const Array& array, size_t room, Use use) {
    const size_t shape = array.data ? array.bytes.value : 0;
    if (!array.data || shape >= room || use == WRITTEN) return std::min(shape, room);
    static const auto range_of = [] {
      void* found = nullptr;
#if CUDART_VERSION >= 12050
      cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &found, 12000, cudaEnableDefault);
#else
      cudaGetDriverEntryPoint("cuMemGetAddressRange", &found, cudaEnableDefault);
#endif
      return (int (*)(Address*, size_t*, Address))found;
    }();
    Address start = 0;
    size_t bytes = 0;
    if (!range_of || range_of(&start, &bytes, array.start())) return shape;
    return std::min(room, std::max(shape, size_t(start + bytes - array.start())));
  }

  // Gives the settings as the hardware takes them. False if the array makes no such texture.
  static bool settle(Description& it, const Array& array) {
    if (it.fetch == SURF2D) {
      if (it.width < 1 || it.width % (it.bytes * it.components)) return false;
      it.height = array.bytes.value / it.width;
      it.width /= it.bytes * it.components;
    }
    if (it.fetch == TEX1DFETCH) it.is_normalized = 0;
    if (it.fetch == TEX1DFETCH || it.kind != cudaChannelFormatKindFloat) it.is_linear = 0;
    for (int& mode : it.addresses) {
      const bool repeats = mode == cudaAddressModeWrap || mode == cudaAddressModeMirror;
      const bool holds = mode == cudaAddressModeBorder || (repeats && it.is_normalized);
      if (!holds || it.fetch == TEX1DFETCH) mode = cudaAddressModeClamp;
    }
    const bool has_rows = it.fetch >= TEX2D, has_planes = it.fetch == TEX2DLAYERED || it.fetch == TEX3D;
    return array.data && it.width > 0 && it.height >= has_rows && it.depth >= has_planes;
  }

  const Texture* find(const Description& it, const void* start) {
    auto& kept = module_.textures;
    const auto found = std::find_if(kept.begin(), kept.end(), [&](const Texture& one) {
      return one.start == start && !std::memcmp(&one.description, &it, sizeof it);
    });
    if (found != kept.end()) {
      kept.splice(kept.begin(), kept, found);
    } else {
      Texture made = {it, start};
      auto mode = cudaStreamCaptureModeRelaxed;  // which lets this thread allocate
      cudaThreadExchangeStreamCaptureMode(&mode);
      make(made);
      if (!ok()) made.destroy();
      cudaThreadExchangeStreamCaptureMode(&mode);
      if (!ok()) return nullptr;
      kept.push_front(made);
    }
    kept.front().is_in_graph |= is_capturing_;
    if (!is_capturing_ && kept.size() > TEXTURES_KEPT + arrays_.size()) {
      check(cudaEventSynchronize(module_.ended));
      if (!kept.back().is_in_graph) kept.back().destroy();
      kept.pop_back();
    }
    return &kept.front();
  }

  void make(Texture& made) {
    const Description& it = made.description;
    const auto bits = [&](int channel) { return channel < it.components ? 8 * it.bytes : 0; };
    const cudaChannelFormatDesc channels = {bits(0), bits(1), bits(2), bits(3), it.kind};
    cudaResourceDesc resource = {};
    if (it.fetch == TEX1DFETCH) {
      if (!made.start) check(cudaMalloc(&made.linear, it.row_bytes()));
      resource.resType = cudaResourceTypeLinear;
      resource.res.linear = {made.start ? (void*)made.start : made.linear, channels, it.row_bytes()};
    } else if (made.start) {
      resource.resType = cudaResourceTypePitch2D;
      resource.res.pitch2D = {(void*)made.start, channels, size_t(it.width), size_t(it.height),
                              it.row_bytes()};
    } else {
      const unsigned flags = it.fetch == TEX2DLAYERED ? cudaArrayLayered
                             : it.fetch == SURF2D     ? cudaArraySurfaceLoadStore
                                                      : cudaArrayDefault;
      const cudaExtent extent = make_cudaExtent(it.width, it.height, it.depth);
      check(cudaMalloc3DArray(&made.array, &channels, extent, flags));
      resource.resType = cudaResourceTypeArray;
      resource.res.array.array = made.array;
    }
    if (!ok()) return;
    if (it.fetch == SURF2D) return check(cudaCreateSurfaceObject(&made.handle, &resource));
    cudaTextureDesc sampling = {};
    for (int axis = 0; axis < 3; ++axis)
      sampling.addressMode[axis] = cudaTextureAddressMode(it.addresses[axis]);
    sampling.filterMode = it.is_linear ? cudaFilterModeLinear : cudaFilterModePoint;
    sampling.normalizedCoords = it.is_normalized;
    check(cudaCreateTextureObject(&made.handle, &resource, &sampling, nullptr));
  }

  void copy_rows(const Description& it, void* plain, cudaArray_t array, Use use) {
    cudaMemcpy3DParms in = {}, out = {};
    in.extent = out.extent = make_cudaExtent(it.width, std::max(it.height, 1), std::max(it.depth, 1));
    in.srcPtr = out.dstPtr = make_cudaPitchedPtr(plain, it.row_bytes(), it.width, in.extent.height);
    in.dstArray = out.srcArray = array;
    in.kind = out.kind = cudaMemcpyDeviceToDevice;
    check(cudaMemcpy3DAsync(&in, stream_));
    if (use == WRITTEN)
      copies_back_.push_back([out, stream = stream_] { return cudaMemcpy3DAsync(&out, stream); });
  }

  std::lock_guard<std::mutex> turn_;
  Module& module_;
  Arrays arrays_;
  cudaStream_t stream_;
  bool is_capturing_ = false;
  int outcome_ = 0;
  std::vector<std::function<cudaError_t()>> copies_back_;
};

}  // namespace
}  // namespace tw
