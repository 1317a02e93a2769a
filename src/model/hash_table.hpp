#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace unknot {

/// Small values under 64-bit hashes, for a table that is too large for the processor's cache. A
/// look-up waits for memory once, where `std::unordered_map` waits three times.
template <typename Value>
class HashTable {
 public:
  /// `Value{}` if the hash is new. It lasts until the next call.
  Value& operator[](std::uint64_t hash) {
    if (3 * size_ >= 2 * slots_.size())
      rebuild(2 * slots_.size(), [](const Value&) { return true; });
    Slot& slot = slot_for(hash);
    size_ += slot.is_used ? 0 : 1;
    slot.is_used = true;
    slot.hash = hash;
    return slot.value;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  void keep_if(const auto& is_wanted) { rebuild(slots_.size(), is_wanted); }

 private:
  struct Slot {
    std::uint64_t hash = 0;
    Value value{};
    bool is_used = false;
  };

  Slot& slot_for(std::uint64_t hash) {
    const std::size_t last = slots_.size() - 1;
    std::size_t at = (hash * 0x9E3779B97F4A7C15) >> std::countl_zero(std::uint64_t{last});
    while (slots_[at].is_used && slots_[at].hash != hash) at = (at + 1) & last;
    return slots_[at];
  }

  void rebuild(std::size_t slots, const auto& is_wanted) {
    size_ = 0;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots))) {
      if (!slot.is_used || !is_wanted(slot.value)) continue;
      slot_for(slot.hash) = slot;
      ++size_;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::size_t size_ = 0;
};

}  // namespace unknot
