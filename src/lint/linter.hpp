#pragma once

// The front door of `lint`: events in, findings out, in one pass and in bounded memory.

#include <memory>

#include "model/app_log.hpp"
#include "model/lint.hpp"
#include "model/plan.hpp"
#include "model/server.hpp"
#include "sql/catalog.hpp"

namespace unknot::lint {

class Linter {
 public:
  /// It holds the transactions to the rule of `plan` too.
  explicit Linter(const sql::Catalog& catalog, ServerFacts server = {}, FixPlan plan = {});
  Linter(const Linter&) = delete;
  Linter& operator=(const Linter&) = delete;
  ~Linter();

  /// The next part of a log.
  void add(AppLog log);

  /// No transaction goes on into the next file.
  void end_file();

  /// Errors first. Remedies are left for the caller.
  Lint finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace unknot::lint
