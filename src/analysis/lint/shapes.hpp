#pragma once

// What each form of statement does to which rows, worked out once and read off for any values.

#include <unordered_map>

#include "model/schema.hpp"
#include "sql/form.hpp"

namespace unknot::analysis::lint {

enum class Access { read, shared, exclusive, insert };

/// A column, and which of the statement's literals are its values: one, or one for each row.
struct KeyColumn {
  std::string name{};
  std::uint64_t hash = 0;
  std::vector<std::size_t> slots{};
};

/// What a statement does to some rows of one table.
struct Reach {
  std::string table{};  ///< In lower case.
  std::uint64_t table_id = 0;
  const Table* definition = nullptr;
  Access access = Access::read;
  std::vector<KeyColumn> key{};  ///< For an insert, all its columns. Empty if no row is named.
  std::size_t rows = 1;
  bool by_foreign_key = false;
  bool may_be_new =
      false;  ///< INSERT IGNORE, or an upsert that does not count: fixtures send those.
  bool in_index_order = false;
};

struct Shape {
  sql::Statement statement{};  ///< Its values stand for literals: see `slot_of`.
  std::uint64_t id = 0;
  std::vector<Reach> reaches{};
  /// The columns that pick its rows, sorted. They owe nothing to the schema, and so suit a
  /// fingerprint.
  std::vector<std::string> key{};
  bool never_waits = false;              ///< SKIP LOCKED or NOWAIT.
  std::optional<bool> sets_gap_locks{};  ///< By naming an isolation level.
  bool too_deep = false;                 ///< Its conditions are nested further than they are read.
  bool selects_all = false;
  bool only_asks = false;   ///< COUNT(*), SELECT 1, EXISTS or LIMIT 1.
  bool summarises = false;  ///< It sums, groups or sorts what it finds.
};

/// The table that the names of GET_LOCK are taken to be rows of.
constexpr std::string_view advisory_locks = "get_lock()";

class Shapes {
 public:
  /// More rows of one statement are not followed.
  static constexpr std::size_t max_rows = 100;

  explicit Shapes(const Schema& schema) : schema_(schema) {}

  const Shape& of(const sql::Skeleton& skeleton);

  /// Forgets all shapes if they have grown too large, so no reference to one may be held.
  void prune();

 private:
  const Schema& schema_;
  std::unordered_map<std::string, Shape> known_;
  std::size_t bytes_ = 0;
};

}  // namespace unknot::analysis::lint
