#pragma once

// Rows, where they stand in each index, and which of them a plan comes to.

#include <map>

#include "locking/plan.hpp"

namespace unknot::locking {

/// Whether `row` may be in `ranges`. A value that is not known passes.
bool may_be_in(const sql::Row& row, const KeyRanges& ranges, const Table& table);

/// Whether each of `ranges` has values that are known, so that `may_be_in` means "is in".
bool is_definite(const KeyRanges& ranges);

class Sample {
 public:
  void add(const Table& table, sql::Row row) { rows_[&table].push_back(std::move(row)); }

  [[nodiscard]] const std::vector<sql::Row>& rows(const Table& table) const {
    return rows_[&table];
  }

  /// Their numbers, in the order of `index`, which may be null.
  [[nodiscard]] const std::vector<std::size_t>& entries(const Table& table,
                                                        const Index* index) const;

  /// How many entries come before that of `row`, and before the start of `range`. That is the
  /// number of the gap in which it lies.
  [[nodiscard]] std::size_t gap_of(const sql::Row& row, const Table& table,
                                   const Index* index) const;
  [[nodiscard]] std::size_t gap_of(const KeyRange& range, const Table& table,
                                   const Index* index) const;

 private:
  mutable std::map<const Table*, std::vector<sql::Row>> rows_;
  mutable std::map<std::pair<const Table*, const Index*>, std::vector<std::size_t>> entries_;
};

/// A statement's plan, with the values that its joins, triggers and foreign keys take from the
/// rows.
struct BoundPlan {
  BoundPlan(sql::Statement statement, const Schema& schema, const Session& session,
            const Sample& sample);

  sql::Statement tree;
  Plan plan;
  std::vector<std::vector<sql::Row>> found;  ///< By access: the rows that it wants, or inserts.

  /// That of the statement's LIMIT, if `access` stops there.
  [[nodiscard]] std::size_t limit_of(const Access& access) const;

 private:
  void bind(KeyRanges& ranges, std::size_t before) const;
  [[nodiscard]] std::optional<std::vector<sql::Value>> values_of(const std::string& name,
                                                                 std::size_t before) const;
  [[nodiscard]] std::vector<sql::Row> find(const Access& access, const Sample& sample) const;
};

}  // namespace unknot::locking
