// What the host function of an emitted program asks of a GPU.
//
// That function is a template over its first argument, and stored winners use the public members
// of `Run`, so these can't change. A `Gpu` makes the calls of CUDA's runtime or of its driver.
#pragma once

#include <cstdio>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "program_graphs.hpp"
#include "program_memory.hpp"

namespace tw {
namespace {

struct Failure {
  int status;  // CUDA's, whose runtime and driver agree on the three below
};
constexpr int INVALID_VALUE = 1, OUT_OF_MEMORY = 2, ASSERTION_FAILED = 710;

inline void require(int status) {
  if (status) throw Failure{status};
}

// What all calls of one program on one GPU share.
template <class Gpu>
struct Kept {
  Gpu gpu;
  Graphs<Gpu> graphs{gpu};
  Pool<Gpu> pool{gpu};
  std::map<const void*, long long> opted_in;  // each kernel's limit of dynamic shared memory
  std::mutex turn;
};

struct Axes {
  long long x, y = 1, z = 1;
};

// One call. In a caller's own capture it keeps nothing, as their graph would outlive that.
template <class Gpu>
class Run {
 public:
  Run(Kept<Gpu>& kept, void* stream)
      : kept(kept), gpu(kept.gpu), stream(stream), is_captured(gpu.is_capturing(stream)) {
    kept.graphs.begin_call();
  }

  // Whether this GPU has so much dynamic shared memory for the kernel.
  bool fits(const void* kernel, long long bytes) {
    long long& limit = kept.opted_in[kernel];
    if (bytes > limit && bytes <= MOST && gpu.opt_in(kernel, int(bytes))) limit = bytes;
    return bytes <= limit;
  }

  template <class... Arguments>
  void launch(const void* kernel, Axes grid, Axes block, long long bytes, Arguments... arguments) {
    const long long numbers[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z, bytes};
    if (*std::min_element(numbers, numbers + 6) <= 0) return;
    Batch::Head head = {kernel, {}, sizeof...(arguments)};
    for (int i = 0; i < 7; ++i) {
      if (numbers[i] < 0 || numbers[i] > MOST) throw Failure{INVALID_VALUE};
      head.numbers[i] = unsigned(numbers[i]);
    }
    if (bytes && !fits(kernel, bytes)) throw Failure{INVALID_VALUE};
    batch.add(head, arguments...);
    if (batch.is_full()) flush();
  }

  // Gives up what an earlier allocation of the same variable holds.
  template <class Element>
  void allocate(Element*& array, long long count) {
    const size_t bytes = bytes_of<Element>(count);
    if (const auto held = on_gpu.find(&array); held != on_gpu.end()) release(held->second);
    on_gpu[&array] = array = (Element*)(is_captured ? captured_block(bytes) : pooled_block(bytes));
  }

  template <class Element>
  void allocate_on_host(Element*& array, long long count) {
    auto& held = on_host[&array];
    held.reset(new char[bytes_of<Element>(count)]);
    array = (Element*)held.get();
  }

  // The host's arrays last until the call ends.
  void release(const void* array) {
    const auto held = std::find_if(on_gpu.begin(), on_gpu.end(),
                                   [&](const auto& entry) { return entry.second == array; });
    if (held == on_gpu.end()) return;
    void* const address = held->second;
    on_gpu.erase(held);
    if (!is_captured) return kept.pool.give_back(address);
    flush();
    gpu.free_on(address, stream);
  }

  // Either side may be on the host. It waits for all earlier launches, as `cudaMemcpy` does.
  template <class Element>
  void copy(Element* target, const Element* source, long long count) {
    if (count <= 0) return;
    flush();
    gpu.copy(target, source, bytes_of<Element>(count), stream);
    gpu.synchronize(stream);
  }

  template <class Element>
  Element read(const Element* place) {
    Element value;
    copy(&value, place, 1);
    return value;
  }

  template <class Element, class Value>
  void write(Element* place, Value value) {
    const Element element = value;
    copy(place, &element, 1);
  }

  [[noreturn]] void stop(const char* cause) {
    flush();
    std::fprintf(stderr, "%s\n", cause);
    throw Failure{ASSERTION_FAILED};
  }

  // Gives CUDA's status. `addresses` point to the arguments that follow the run.
  template <class... Parameters>
  static int call(void (*host)(Run&, Parameters...), Kept<Gpu>& kept, void** addresses,
                  void* stream) {
    const std::lock_guard<std::mutex> turn(kept.turn);
    std::unique_ptr<Run> run;
    const int status = status_of([&] {
      run = std::make_unique<Run>(kept, stream);
      run->unpacked(host, addresses, std::index_sequence_for<Parameters...>());
      run->flush();
    });
    const int ending = run ? status_of([&] { run->end(); }) : 0;
    return status ? status : ending;
  }

  template <class Work>
  static int status_of(Work work) {
    try {
      work();
      return 0;
    } catch (const Failure& failure) {
      return failure.status;
    } catch (const std::bad_alloc&) {
      return OUT_OF_MEMORY;
    }
  }

 private:
  static constexpr long long MOST = 0x7fffffff;

  // An empty array has an address of its own too.
  template <class Element>
  static size_t bytes_of(long long count) {
    if (count < 0 || count >> 56) throw Failure{OUT_OF_MEMORY};
    return size_t(count ? count : 1) * sizeof(Element);
  }

  template <class... Parameters, size_t... place>
  void unpacked(void (*host)(Run&, Parameters...), [[maybe_unused]] void** addresses,
                std::index_sequence<place...>) {
    host(*this, value_at<Parameters>(addresses[place])...);
  }

  template <class Value>
  static Value value_at(const void* address) {
    Value value;
    std::memcpy(&value, address, sizeof value);
    return value;
  }

  void flush() {
    if (is_captured) batch.launch(gpu, stream);
    if (!is_captured) kept.graphs.launch(batch, stream);
    batch.clear();
  }

  void* captured_block(size_t bytes) {
    flush();
    return gpu.allocate_on(bytes, stream);
  }

  // Blocks that are too small make way, so the pool grows no further than the calls need.
  void* pooled_block(size_t bytes) {
    if (!has_pool) kept.pool.begin_turn(stream);
    has_pool = true;
    if (void* const address = kept.pool.reuse(bytes)) return address;
    if (kept.pool.has_idle()) {
      flush();
      gpu.synchronize(stream);
      kept.pool.free_idle();
    }
    return kept.pool.grow(bytes);
  }

  void end() {
    batch.clear();
    if (has_pool) kept.pool.end_turn(stream);
    while (is_captured && !on_gpu.empty()) release(on_gpu.begin()->second);
  }

  Kept<Gpu>& kept;
  Gpu& gpu;
  void* const stream;
  const bool is_captured;
  bool has_pool = false;
  Batch batch;
  std::map<const void*, void*> on_gpu;  // by the address of the array's variable
  std::map<const void*, std::unique_ptr<char[]>> on_host;
};

}  // namespace
}  // namespace tw
