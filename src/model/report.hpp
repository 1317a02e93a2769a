#pragma once

// What InnoDB printed about one deadlock, and nothing more.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/lock.hpp"
#include "model/time.hpp"

namespace unknot {

struct Transaction {
  int number = 0;
  std::optional<std::string> trx_id{};
  std::optional<std::uint64_t> thread_id{};
  std::optional<std::uint64_t> query_id{};
  std::optional<std::uint64_t> active_seconds{};
  std::string operation{};  ///< "starting index read", "inserting", ...
  std::uint64_t tables_in_use = 0;
  std::optional<std::uint64_t> lock_structs{};
  std::optional<std::uint64_t> row_locks{};
  std::uint64_t undo_entries = 0;  ///< Rows changed so far.
  std::string host{};
  std::string ip{};
  std::string user{};
  std::optional<std::string> statement{};
  std::optional<std::string> as_pasted{};  ///< If its quotes have since been straightened.
  bool statement_cut = false;
  std::optional<Lock> waits_for{};
  std::vector<Lock> holds{};       ///< Granted, and only those that the report shows.
  bool holds_abridged = false;     ///< Whoever pasted the report has put "..." for some of them.
  bool blocks_from_queue = false;  ///< Its awaited lock was printed as the one in the way.
  Source source{};

  /// Its statement; empty if the report lacks it.
  [[nodiscard]] std::string_view text() const {
    return statement ? *statement : std::string_view();
  }
};

enum class Layout {
  unknown,
  last_hop,     ///< MySQL before 8.0.18, MariaDB before 10.6: two transactions of any cycle.
  whole_cycle,  ///< Each waits for the next, and the last for the first.
};

struct Report {
  std::optional<Timestamp> time{};
  std::optional<int> victim{};
  std::vector<Transaction> transactions{};
  std::vector<Lock> outsiders{};  ///< Locks of transactions that are not in the cycle.
  Layout layout = Layout::unknown;
  bool mariadb = false;
  bool too_deep = false;
  bool from_error_log = false;  ///< Which keeps every deadlock; the status keeps the latest.
  bool has_headings = false;
  Source source{};
  Source victim_source{};
  std::string text{};  ///< Its lines, if the reader was asked to keep them.

  /// That of the first lock that is waited for; empty if none is named.
  [[nodiscard]] std::string database() const {
    for (const Transaction& transaction : transactions) {
      if (transaction.waits_for) return transaction.waits_for->schema.value_or("");
    }
    return "";
  }

  [[nodiscard]] bool is_summarised() const {
    return !transactions.empty() && transactions[0].waits_for &&
           transactions[0].waits_for->summarised;
  }

  [[nodiscard]] const Transaction* find(int number) const {
    for (const Transaction& transaction : transactions) {
      if (transaction.number == number) return &transaction;
    }
    return nullptr;
  }
};

}  // namespace unknot
