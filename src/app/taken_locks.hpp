#pragma once

#include "lab/lock_probe.hpp"
#include "sql/catalog.hpp"

namespace unknot::app {

/// Runs transactions on a probe, and tells for each statement which locks are new.
class LockRecorder {
 public:
  LockRecorder(lab::LockProbe& probe, const sql::Catalog& catalog)
      : probe_(probe), catalog_(catalog) {}

  void begin(Isolation isolation);

  /// `expected` says which of the locks were predicted.
  ServerRun run(const std::string& statement, const std::vector<ListedLock>& expected);

  /// Whether the server has left locks out of its list.
  [[nodiscard]] bool missed_some() const { return missed_some_; }

 private:
  std::vector<TakenLock> locks_in(const std::string& status);

  lab::LockProbe& probe_;
  const sql::Catalog& catalog_;
  std::set<std::tuple<std::string, std::string, LockMode, LockKind, std::vector<std::string>>>
      held_;
  bool missed_some_ = false;
};

}  // namespace unknot::app
