#pragma once

#include <map>

#include "reading/time_index.hpp"

namespace unknot::reading {

/// The arrival of a message, or a victim's error.
struct Landmark {
  std::uint64_t writer = 0;          ///< A hash of its program and thread.
  const Message* message = nullptr;  ///< Null for an error.
  std::uint64_t id = 0;              ///< A hash of the message's.
  Source source{};
};

/// The events of some blocks, which may be read in several turns.
class Excerpt {
 public:
  explicit Excerpt(const TimeIndex& index) : index_(index) {}

  /// Passes over the blocks that it has.
  void read(const BlockIds& wanted);

  /// A blocker may have taken its lock long before a wait. So of the hour before each run that has
  /// one of `waits`, it adds the loose ends, parsing no more bytes than `allowance` has.
  void read_before(const BlockIds& waits, std::uint64_t& allowance);

  /// Takes over the events of those blocks of `other` that it does not have.
  void absorb(Excerpt other);

  [[nodiscard]] std::size_t events() const;
  [[nodiscard]] const BlockIds& blocks() const { return blocks_; }
  void for_each_log(const std::function<void(const AppLog&)>& visit) const;

  /// Of what `read` has read, by run and in order. Going through all the events would take longer.
  [[nodiscard]] const std::map<std::size_t, std::vector<Landmark>>& landmarks() const {
    return landmarks_;
  }

  /// In the order of their files, with a gap wherever blocks were left out.
  std::vector<AppLog> finish();

 private:
  void read_run(std::span<const BlockId> run);
  void read_loose_ends(BlockId first, std::size_t end);
  void parse(std::span<const BlockId> run, const std::function<void(AppLog)>& keep) const;
  void add_days(std::vector<AppLog>& logs, BlockId first) const;

  /// Of the block that has `event`, which is `first` or one that goes on from it.
  [[nodiscard]] std::size_t serial_of(const Event& event, std::size_t first) const;

  const TimeIndex& index_;
  BlockIds blocks_;
  std::map<std::size_t, const Block*> by_serial_;    ///< The same blocks.
  std::map<std::size_t, std::vector<AppLog>> runs_;  ///< By the serial of the first block.
  std::map<std::size_t, std::vector<Landmark>> landmarks_;
};

}  // namespace unknot::reading
