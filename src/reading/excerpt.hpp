#pragma once

#include <map>

#include "reading/time_index.hpp"

namespace unknot::reading {

/// The events of some blocks, which may be read in several turns.
class Excerpt {
 public:
  explicit Excerpt(const TimeIndex& index) : index_(index) {}

  /// Passes over the blocks that it has.
  void read(const BlockIds& wanted);

  /// Takes over the events of those blocks of `other` that it does not have.
  void absorb(Excerpt other);

  [[nodiscard]] std::size_t events() const;
  [[nodiscard]] const BlockIds& blocks() const { return blocks_; }
  void for_each_log(const std::function<void(const AppLog&)>& visit) const;

  /// In the order of their files, with a gap wherever blocks were left out.
  std::vector<AppLog> finish();

 private:
  void read_run(BlockId first, std::size_t count);

  const TimeIndex& index_;
  BlockIds blocks_;
  std::map<BlockId, std::vector<AppLog>> runs_;
};

}  // namespace unknot::reading
