// Holds a program's launches back, and replays a run of them that it has seen before as one graph.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

namespace tw {
namespace {

// Launches in a row, as plain words, so that equal runs compare equal.
class Batch {
 public:
  static constexpr int MOST_LAUNCHES = 256;
  // A GPU ends so few blocks in about the time that it takes to launch them.
  static constexpr unsigned long long SHORT_BLOCKS = 4096;
  static constexpr int SHORT_LAUNCHES_FOR_A_GRAPH = 4;

  struct Head {
    const void* kernel;
    unsigned numbers[7];  // the grid and the block, x first, then bytes of dynamic shared memory
    unsigned arguments;
  };

  template <class... Arguments>
  void add(const Head& head, Arguments... arguments) {
    append(head);
    (append(arguments), ...);
    const unsigned* grid = head.numbers;
    short_launches += 1ULL * grid[0] * grid[1] * grid[2] <= SHORT_BLOCKS;
    ++launches;
  }

  bool is_full() const { return launches >= MOST_LAUNCHES; }
  bool deserves_a_graph() const { return short_launches >= SHORT_LAUNCHES_FOR_A_GRAPH; }
  bool operator<(const Batch& other) const { return words < other.words; }

  void clear() {
    words.clear();
    launches = short_launches = 0;
  }

  template <class Gpu>
  void launch(Gpu& gpu, void* stream) const {
    std::vector<void*> addresses;
    for (size_t at = 0; at < words.size();) {
      Head head;
      std::memcpy(&head, &words[at], sizeof head);
      at += sizeof head / sizeof(Word);
      addresses.clear();
      while (addresses.size() < head.arguments) addresses.push_back((void*)&words[at++]);
      gpu.launch(head.kernel, head.numbers, addresses.data(), stream);
    }
  }

 private:
  using Word = unsigned long long;
  static_assert(sizeof(Head) == 5 * sizeof(Word), "padding would make equal runs differ");

  template <class Value>
  void append(const Value& value) {
    const size_t at = words.size();
    words.resize(at + (sizeof value + sizeof(Word) - 1) / sizeof(Word));
    std::memcpy(&words[at], &value, sizeof value);
  }

  std::vector<Word> words;
  int launches = 0, short_launches = 0;
};

// Making a graph costs more than launching its kernels, so a run gets one when it comes again.
template <class Gpu>
class Graphs {
 public:
  static constexpr size_t MOST_KEPT = 128;

  explicit Graphs(Gpu& gpu) : gpu(gpu) {}

  void begin_call() { ++call; }

  void launch(const Batch& batch, void* stream) {
    if (!batch.deserves_a_graph()) return batch.launch(gpu, stream);
    const auto found = kept.find(batch);
    if (found == kept.end()) {
      batch.launch(gpu, stream);
      if (make_room()) kept[batch].last_call = call;
      return;
    }
    Entry& entry = found->second;
    entry.last_call = call;
    if (!entry.graph) entry.graph = captured(batch);
    gpu.launch_graph(entry.graph, stream);
  }

  void release() {
    for (auto& [batch, entry] : kept)
      if (entry.graph) gpu.destroy_graph(entry.graph);
    kept.clear();
    if (own_stream) gpu.destroy_stream(own_stream);
    own_stream = nullptr;
  }

 private:
  struct Entry {
    void* graph = nullptr;
    unsigned long long last_call = 0;
  };

  // A call never evicts its own runs, or one with too many would replay none of them.
  bool make_room() {
    if (kept.size() < MOST_KEPT) return true;
    const auto oldest = std::min_element(kept.begin(), kept.end(), [](auto& one, auto& other) {
      return one.second.last_call < other.second.last_call;
    });
    if (oldest->second.last_call == call) return false;
    if (oldest->second.graph) gpu.destroy_graph(oldest->second.graph);  // once it has ended
    kept.erase(oldest);
    return true;
  }

  // The default stream can't be captured, and another of the caller's may be in use elsewhere.
  void* captured(const Batch& batch) {
    if (!own_stream) own_stream = gpu.create_stream();
    gpu.begin_capture(own_stream);
    try {
      batch.launch(gpu, own_stream);
    } catch (...) {
      gpu.destroy_graph(gpu.end_capture(own_stream));
      throw;
    }
    return gpu.end_capture(own_stream);
  }

  Gpu& gpu;
  std::map<Batch, Entry> kept;
  void* own_stream = nullptr;
  unsigned long long call = 0;
};

}  // namespace
}  // namespace tw
