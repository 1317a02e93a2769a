#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace unknot::linking {

/// Items in the order of their hashes, for a list that is filled once and then searched.
template <typename Item>
class ByHash {
 public:
  using Entry = std::pair<std::uint64_t, Item>;

  void add(std::uint64_t hash, Item item) { entries_.emplace_back(hash, item); }

  /// After the last `add`.
  void sort() { std::ranges::sort(entries_); }

  [[nodiscard]] std::span<const Entry> all() const { return entries_; }

  /// In the order of their items.
  [[nodiscard]] std::span<const Entry> with(std::uint64_t hash) const {
    return std::ranges::equal_range(entries_, hash, {}, &Entry::first);
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace unknot::linking
