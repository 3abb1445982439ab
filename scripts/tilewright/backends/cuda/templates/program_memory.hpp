// Keeps a program's own device arrays from call to call, so that only the first calls allocate.
#pragma once

#include <algorithm>
#include <vector>

namespace tw {
namespace {

// A stream runs its work in order, so a block may serve another array as soon as it is released.
// Equal calls get equal addresses, without which no graph could be replayed.
template <class Gpu>
class Pool {
 public:
  explicit Pool(Gpu& gpu) : gpu(gpu) {}

  // The smallest idle block that is large enough, or null.
  void* reuse(size_t bytes) {
    Block* best = nullptr;
    for (Block& block : blocks)
      if (block.is_idle && block.bytes >= bytes && (!best || block.bytes < best->bytes))
        best = &block;
    if (best) best->is_idle = false;
    return best ? best->address : nullptr;
  }

  void* grow(size_t bytes) {
    blocks.push_back({gpu.allocate(bytes), bytes, false});
    return blocks.back().address;
  }

  void give_back(const void* address) {
    for (Block& block : blocks) block.is_idle |= block.address == address;
  }

  bool has_idle() const {
    return std::any_of(blocks.begin(), blocks.end(), [](auto& block) { return block.is_idle; });
  }

  // No queued work may still use them.
  void free_idle() {
    const auto is_used = [](const Block& block) { return !block.is_idle; };
    std::stable_partition(blocks.begin(), blocks.end(), is_used);
    for (; !blocks.empty() && blocks.back().is_idle; blocks.pop_back())
      gpu.free(blocks.back().address);
  }

  // Calls on different streams share the blocks, so each waits for the one before it.
  void begin_turn(void* stream) {
    if (last_turn) gpu.wait_for(last_turn, stream);
  }

  void end_turn(void* stream) {
    for (Block& block : blocks) block.is_idle = true;
    if (!last_turn) last_turn = gpu.create_event();
    gpu.record(last_turn, stream);
  }

  void release() {
    if (!last_turn) return;
    gpu.await(last_turn);
    gpu.destroy_event(last_turn);
    last_turn = nullptr;
    free_idle();
  }

 private:
  struct Block {
    void* address;
    size_t bytes;
    bool is_idle;
  };

  Gpu& gpu;
  std::vector<Block> blocks;
  void* last_turn = nullptr;
};

}  // namespace
}  // namespace tw
