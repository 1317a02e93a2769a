#pragma once

// The lock model's front door, for those who ask about many statements.

#include <memory>
#include <unordered_map>

#include "locking/plan.hpp"
#include "model/activity.hpp"

namespace unknot::locking {

/// A statement and its plan. The plan has its template's values: `statement.bind` gives its own.
struct PlannedStatement {
  sql::Prepared statement;
  std::shared_ptr<const Plan> plan;
  bool met_duplicate = false;

  /// It is bound.
  [[nodiscard]] const sql::Statement& tree() const { return plan->tree(); }
};

/// Where nothing names the default database: the first that the schema has.
std::string usual_database(const Catalog& catalog);

/// Parses, binds and plans each template once. Its results point into the text that it is given.
class LockModel {
 public:
  /// `room` multiplies the memory in which it keeps statements and their plans.
  explicit LockModel(Catalog catalog = {}, ServerFacts stated = {}, std::size_t room = 1)
      : catalog_(std::move(catalog)), stated_(stated), room_(room), templates_(room) {}

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }

  /// What the user has stated goes before what the evidence shows.
  [[nodiscard]] Session session(ServerFacts shown = {}, std::string database = {}) const;

  /// `cut` is as for `sql::parse_statement`.
  [[nodiscard]] PlannedStatement plan(std::string_view text, const Session& session,
                                      bool cut = false) const;

  /// As its session read it, and as it turned out.
  [[nodiscard]] PlannedStatement plan(const AppStatement& sent, const Session& session) const;

  /// For those who compare statements, and need no plan.
  [[nodiscard]] sql::Prepared prepare(std::string_view text, bool cut = false) const {
    return templates_.prepare(text, cut);
  }

 private:
  [[nodiscard]] PlannedStatement plan(sql::Prepared statement, std::string_view text,
                                      const Session& session, bool met_duplicate) const;

  Catalog catalog_;
  ServerFacts stated_;
  std::size_t room_;
  mutable sql::Templates templates_;
  mutable std::unordered_map<std::uint64_t, std::shared_ptr<const Plan>> plans_;
  mutable std::size_t bytes_ = 0;
};

}  // namespace unknot::locking
