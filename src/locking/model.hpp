#pragma once

// The lock model's front door, for those who ask about many statements.

#include <memory>
#include <unordered_map>

#include "locking/plan.hpp"

namespace unknot::locking {

/// A statement and its plan. The plan has its template's values: `statement.bind` gives its own.
struct PlannedStatement {
  sql::Prepared statement;
  std::shared_ptr<const Plan> plan;

  [[nodiscard]] const sql::Statement& tree() const { return statement.tree(); }
};

/// Plans each template once.
class LockModel {
 public:
  explicit LockModel(const Schema& schema, ServerFacts stated = {})
      : schema_(schema), stated_(stated) {}

  [[nodiscard]] const Schema& schema() const { return schema_; }

  /// What the user has stated goes before what the evidence shows.
  [[nodiscard]] Session session(ServerFacts shown = {}, std::string database = {}) const;

  /// The result points into `text`. `cut` is as for `sql::parse_statement`.
  [[nodiscard]] PlannedStatement plan(std::string_view text, const Session& session,
                                      bool cut = false) const;

 private:
  const Schema& schema_;
  ServerFacts stated_;
  mutable std::unordered_map<std::uint64_t, std::shared_ptr<const Plan>> plans_;
  mutable std::size_t bytes_ = 0;
};

}  // namespace unknot::locking
