#pragma once

// One root blocker, and all that wait behind it.

#include "model/advice.hpp"
#include "model/lock.hpp"
#include "model/time.hpp"

namespace unknot {

enum class WaitKind : std::uint8_t { row, metadata };

/// A connection to the server, by whichever of its names the inputs have.
struct Client {
  std::optional<std::uint64_t> thread_id{};
  std::string trx_id{};
  std::string user{};
  std::string host{};
  std::string database{};       ///< Its default one.
  bool is_detached_xa = false;  ///< A prepared XA transaction, which has outlived its session.
  std::string trace{};
  std::string message_id{};
  std::string statement{};  ///< The one that it is running.
  bool statement_cut = false;
  Source source{};
};

struct Waiter {
  Client client{};
  WaitKind kind = WaitKind::row;
  std::string schema{};
  std::string table{};
  std::optional<Lock> lock{};
  std::string target{};  ///< The row or the gap, in words; empty if that is not known.
  std::optional<Micros> since{};
  std::optional<Micros> waited{};
  std::optional<bool> timed_out{};
  std::optional<std::size_t> behind{};  ///< Another waiter, where it is not the root blocker.
};

struct Blocker {
  Client client{};
  Basis evidence = Basis::unknown;
  std::string reason{};        ///< For that evidence. It quotes no value.
  bool is_singled_out = true;  ///< Otherwise it is only the likeliest.
  std::optional<bool> idle{};
  bool still_open = false;  ///< A snapshot shows it, and no log shows its end.
  std::optional<Micros> open_for{};
  std::optional<std::uint64_t> rows_locked{};
  std::optional<std::uint64_t> rows_changed{};
  std::string took_lock{};
  Source took_lock_source{};
  /// They hold the lock too. If the blocker is unknown, it may be one of them.
  std::vector<Client> others{};
};

struct LockWait {
  bool deadlock = false;  ///< Of metadata locks. The blocker is its victim.
  Blocker blocker{};
  std::vector<Waiter> waiters{};  ///< Depth first. There is at least one.
  std::string fingerprint{};
  std::optional<bool> in_baseline{};
  std::string headline{};
  std::vector<Claim> claims{};
  std::vector<std::string> to_capture{};
  std::string kill{};  ///< What would end it, if it may still go on.
  std::vector<Advice> remedies{};

  /// It waits for the blocker itself, and says what the wait is about.
  [[nodiscard]] const Waiter& first() const { return waiters.front(); }

  /// The id of its page in the manual.
  [[nodiscard]] std::string_view pattern() const {
    if (deadlock) return "metadata_deadlock";
    return first().kind == WaitKind::row ? "row_lock_wait" : "metadata_lock_wait";
  }
};

struct WaitGroup {
  std::size_t example = 0;  ///< The member about which most is known.
  std::size_t count = 0;
  std::size_t waiters = 0;
  std::size_t timeouts = 0;
  Micros waited{};  ///< By all of them together.
  std::optional<Micros> first_seen{};
  std::optional<Micros> last_seen{};
};

}  // namespace unknot
