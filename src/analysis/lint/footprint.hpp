#pragma once

#include <span>

#include "analysis/lint/cutter.hpp"
#include "analysis/lint/shapes.hpp"
#include "model/lint.hpp"

namespace unknot::analysis::lint {

struct Cell {
  const KeyColumn* column = nullptr;
  std::string_view literal{};  ///< As written.
  std::string_view value{};    ///< Without its quotes.
  std::uint64_t hash = 0;      ///< Of the column and the value.
};

/// One statement's access to one row, or to rows of a table that it does not name.
struct Touch {
  const Shape* shape = nullptr;
  const Reach* reach = nullptr;
  std::size_t statement = 0;
  std::span<const sql::Token> literals{};  ///< All of the statement's.
  std::span<const Cell> key{};
  std::uint64_t row = 0;       ///< A hash of the table and the key; 0 if there is no key.
  std::uint64_t key_kind = 0;  ///< The same without the values.
  bool fresh = false;          ///< The transaction inserted the row, so nobody else can want it.
  bool held = false;           ///< It has the lock already, or does not wait for it.

  [[nodiscard]] Access access() const { return reach->access; }
  [[nodiscard]] std::uint64_t table() const { return reach->table_id; }
  [[nodiscard]] bool is(sql::Verb verb) const { return shape->statement.verb == verb; }

  /// Whether it may have to wait for another transaction's row.
  [[nodiscard]] bool contends() const {
    return (access() == Access::shared || access() == Access::exclusive) && !fresh && !held &&
           reach->table != advisory_locks;
  }
};

/// Whether one's key is the other's, or part of it.
bool same_row(const Touch& a, const Touch& b);

/// Whether nothing says otherwise, as when they name it by different keys.
bool may_be_same_row(const Touch& a, const Touch& b);

/// Whether `insert` adds a row that `search` would find.
bool inserts_what_is_sought(const Touch& insert, const Touch& search);

/// The rows that an episode touches, in order. It points into the episode, and is used again for
/// the next.
class Footprint {
 public:
  /// More rows of one episode are not followed.
  static constexpr std::size_t max_touches = 2000;

  void read(const Episode& episode, Shapes& shapes);

  [[nodiscard]] const Episode& episode() const { return *episode_; }
  [[nodiscard]] std::span<const Touch> touches() const { return touches_; }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

  /// False if the last isolation level that the log set is READ COMMITTED, or lower.
  [[nodiscard]] bool locks_gaps() const { return locks_gaps_; }

  /// Its code path, as far as locks go: a hash of the verb with which it first locks each table, in
  /// order.
  [[nodiscard]] std::uint64_t path() const { return path_; }

  /// The first exclusive locks on single rows, each of another table: those that may keep others
  /// out of all that follows.
  [[nodiscard]] std::span<const Touch* const> guards() const { return guards_; }

  [[nodiscard]] Witness witness(
      std::span<const std::pair<std::string_view, const Touch*>> steps) const;

 private:
  void add_touches(const Shape& shape, const Reach& reach, std::size_t statement);
  void relate_to_earlier(Touch& touch);

  const Episode* episode_ = nullptr;
  std::vector<sql::Skeleton> skeletons_;
  std::vector<const Shape*> shapes_;
  std::vector<Cell> cells_;
  std::vector<Touch> touches_;
  std::vector<const Touch*> guards_;
  std::uint64_t path_ = 0;
  bool overflowed_ = false;
  bool locks_gaps_ = true;
};

/// Orders the values of two keys: numbers by size, also inside text, and letters without regard to
/// case.
std::weak_ordering compare_naturally(std::string_view a, std::string_view b);

}  // namespace unknot::analysis::lint
