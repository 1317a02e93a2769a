#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace unknot::analysis {

/// Items under hashes, for a table that is filled once with very many and asked for few.
template <typename Item>
class ByHash {
 public:
  using Entry = std::pair<std::uint64_t, Item>;

  void add(std::uint64_t hash, Item item) { entries_.emplace_back(hash, item); }

  /// After the last `add`. Hashes are spread evenly, so dealing them into piles by their first bits
  /// leaves little to compare.
  void sort() {
    const int shift = std::countl_zero(std::uint64_t{entries_.size()} | 1U);
    std::vector<std::size_t> ends(std::bit_ceil(entries_.size() + 2));
    for (const Entry& entry : entries_) ++ends[entry.first >> shift];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
    for (const Entry& entry : std::vector(entries_)) entries_[ends[entry.first >> shift]++] = entry;
    std::size_t start = 0;
    for (const std::size_t end : ends) {
      const std::span pile = std::span(entries_).subspan(start, end - start);
      if (!std::ranges::is_sorted(pile)) std::ranges::sort(pile);
      start = end;
    }
  }

  [[nodiscard]] std::span<const Entry> all() const { return entries_; }

  /// In the order of their items.
  [[nodiscard]] std::span<const Entry> with(std::uint64_t hash) const {
    return std::ranges::equal_range(entries_, hash, {}, &Entry::first);
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace unknot::analysis
