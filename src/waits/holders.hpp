#pragma once

// Which logged transaction had the lock that a statement waited for.

#include <map>

#include "linking/activity.hpp"
#include "locking/coverage.hpp"
#include "waits/edge.hpp"

namespace unknot::waits {

/// One statement of a logged transaction.
struct Sent {
  const AppTransaction* transaction = nullptr;
  std::size_t position = 0;

  [[nodiscard]] const AppStatement& statement() const { return transaction->statements[position]; }
  [[nodiscard]] Micros start() const { return statement().start; }
  auto operator<=>(const Sent&) const = default;
};

/// A wait, on the clock of the log.
struct Awaited {
  const Waiter* waiter = nullptr;
  Micros from{};
  Micros to{};
  const AppTransaction* own = nullptr;  ///< The waiter's, if it is in the log.
  bool proven = false;   ///< Otherwise the statement was only slow, or followed by a pause.
  bool went_on = false;  ///< It got its lock, so the holder had let go by `to`.
};

struct Hold {
  Sent taken{};
  WaitKind kind = WaitKind::row;
  std::string table{};
  Micros released{};
  bool sure = false;  ///< Otherwise it was the last to take the lock, and its end is not logged.
};

class HolderFinder {
 public:
  explicit HolderFinder(const linking::Activity& activity);

  /// The changes of the schema must be asked about first, since others queue behind them.
  std::optional<Hold> find(const Awaited& wait);

  /// Where a snapshot has named the holder's thread. Nothing if the log lacks its transaction.
  [[nodiscard]] const AppTransaction* open_on(const WaitEdge& edge, const Awaited* wait) const;

  /// The statement of `transaction` that is likeliest to have taken the lock, before `time`.
  std::optional<Sent> taker_in(const AppTransaction& transaction, const Waiter& waiter,
                               Micros time);

  /// A transaction that had read the table of `change`, and then failed to write to it.
  [[nodiscard]] std::optional<Sent> victim_of(const Sent& change) const;

  [[nodiscard]] const std::vector<const AppTransaction*>& on_thread(std::uint64_t thread) const;

  /// When a statement ended, at the latest.
  [[nodiscard]] Micros end_of(const AppStatement& statement) const;

  /// When a transaction let go of its locks, if the log shows that it held them until then.
  [[nodiscard]] std::optional<Micros> release_of(const AppTransaction& transaction) const;

 private:
  struct Claim {
    std::size_t position = 0;
    locking::Certainty certainty = locking::Certainty::no;
    WaitKind kind = WaitKind::row;
    std::string table{};
  };

  /// Its statements that may block `waiter`.
  const std::vector<Claim>& claims_of(const AppTransaction& transaction, const Waiter& waiter);
  std::optional<Hold> hold_of(const AppTransaction& transaction, const Awaited& wait);
  [[nodiscard]] std::optional<Hold> change_ahead_of(const Awaited& wait) const;
  std::optional<Hold> last_taker(const Awaited& wait);
  [[nodiscard]] bool waits_itself(const Sent& sent) const;

  const linking::Activity& activity_;
  Micros log_end_{};
  std::vector<const AppTransaction*> long_lived_;  ///< By their start.
  std::vector<const AppTransaction*> endless_;     ///< The same.
  std::vector<const AppTransaction*> failed_;
  std::map<std::uint64_t, std::vector<const AppTransaction*>> by_thread_;
  std::map<const AppTransaction*, Micros> changes_pending_until_;
  std::map<std::pair<const AppTransaction*, std::string>, std::vector<Claim>> claims_;
};

}  // namespace unknot::waits
