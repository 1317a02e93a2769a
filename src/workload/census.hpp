#pragma once

// The kinds in all the logs of one run.

#include <set>

#include "workload/collector.hpp"
#include "workload/workload.hpp"

namespace unknot::workload {

class Census {
 public:
  Census(const sql::Catalog& catalog, const ServerFacts& server) : model_(catalog, server, room) {}
  Census(const Census&) = delete;
  Census& operator=(const Census&) = delete;

  /// The next part of a log.
  void add(AppLog log) { collector_.add(std::move(log)); }
  void end_file() { collector_.flush(); }

  /// Whether any log shows where a transaction ends.
  [[nodiscard]] bool saw_a_transaction() const { return saw_a_transaction_; }
  /// How many kinds it has seen, those that lock nothing too.
  [[nodiscard]] std::size_t size() const { return of_servers_.size() + of_applications_.size(); }
  [[nodiscard]] std::vector<Kind> kinds() const;

 private:
  static constexpr std::size_t examples = 64;
  static constexpr std::size_t room = 8;  ///< The kinds keep their plans anyway.

  void count(const AppTransaction& transaction);
  void count_whole(const AppTransaction& transaction);

  locking::LockModel model_;
  Collector collector_{model_, [this](const AppTransaction& transaction) { count(transaction); }};
  Workload of_servers_{model_, model_.session(), examples};
  Workload of_applications_{model_, model_.session(), examples};
  std::set<std::uint64_t> sent_for_messages_;
  Framework framework_ = Framework::unknown;
  bool saw_a_transaction_ = false;
};

}  // namespace unknot::workload
