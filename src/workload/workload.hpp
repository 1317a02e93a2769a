#pragma once

// An application, as the kinds of transaction that its logs show.

#include <span>
#include <unordered_set>

#include "workload/kind.hpp"

namespace unknot::workload {

/// Two transactions are of one kind if they have the same statements at the same level, but for
/// their values, their shards, the lengths of their lists and the turns of their loops.
class Workload {
 public:
  static constexpr std::size_t max_kinds = 50'000;

  /// It keeps up to `examples` of each kind.
  Workload(const locking::LockModel& model, locking::Session session, std::size_t examples = 0)
      : model_(model), session_(std::move(session)), max_examples_(examples) {}

  struct Membership {
    std::optional<std::size_t> kind{};  ///< Nothing if there was no room for another.
    /// The same for kinds that first lock the same tables, in one order and by the same verbs.
    std::uint64_t lock_path = 0;
  };

  /// `planned` has its statements.
  Membership add(const AppTransaction& transaction,
                 std::span<const locking::PlannedStatement> planned);

  /// How many kinds there are. They are numbered in the order in which they were first seen.
  [[nodiscard]] std::size_t size() const { return tallies_.size(); }

  /// Those that lock something, worked out from their examples. One that only ever failed, and
  /// with which another begins, counts as that other.
  [[nodiscard]] std::vector<Kind> kinds() const;

 private:
  using Shapes = std::vector<std::uint64_t>;

  struct Tally {
    std::size_t count = 0;
    std::size_t successes = 0;
    bool has_a_start = false;
    std::vector<Shapes> as_sent{};
    std::vector<AppTransaction> examples{};
  };

  [[nodiscard]] std::vector<std::size_t> completions() const;
  [[nodiscard]] Kind kind_of(const Tally& tally) const;

  Membership classify(const AppTransaction& transaction,
                      std::span<const locking::PlannedStatement> planned);
  void offer_example(Tally& tally, const AppTransaction& transaction);

  const locking::LockModel& model_;
  locking::Session session_;
  std::size_t max_examples_;
  std::vector<Tally> tallies_;
  std::unordered_map<std::uint64_t, std::size_t> numbers_;  ///< By their folded statements.
  std::unordered_map<std::uint64_t, Membership> recent_;  ///< By the statements as they were sent.
  std::unordered_set<std::uint64_t>
      tolerant_;  ///< The shapes of INSERTs that may meet a duplicate.
  std::size_t example_bytes_ = 0;
};

}  // namespace unknot::workload
