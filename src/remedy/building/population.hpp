#pragma once

// The rows that matter to a scenario, as far as the report and the statements describe them.

#include <deque>
#include <map>
#include <set>

#include "remedy/building/parts.hpp"
#include "remedy/building/values.hpp"

namespace unknot::remedy {

struct WantedRow {
  const Table* table = nullptr;
  int serial = 0;
  sql::Row firm{};
  sql::Row soft{};     ///< As a dump shows them, which may be after a change.
  sql::Row avoided{};  ///< A statement is to change the row to these.
  locking::KeyRange bounds{};
  std::vector<const sql::Expression*> guards{};
  bool dumped = false;
  bool deleted = false;  ///< The dump says so, or a statement is to do it.
  bool absent = false;

  [[nodiscard]] sql::Row cells() const;
};

/// Gathers descriptions of rows, and takes two for one row wherever they can be.
class Population {
 public:
  explicit Population(const sql::Catalog& catalog) : catalog_(catalog) {}

  /// Null if the record has no key. Of the columns that no index has, only `searched` are taken.
  WantedRow* add(const Lock& lock, const Record& record);

  /// The first of `preferred` that can be this row; or one that shares a value; or a new one.
  WantedRow& add(const Table& table, sql::Row cells, const locking::KeyRange& bounds = {},
                 const std::vector<WantedRow*>& preferred = {});

  /// A row of its own, whatever the others have.
  WantedRow& add_another(const Table& table, sql::Row cells) {
    return rows.emplace_back(WantedRow{&table, ++counts_[&table], std::move(cells)});
  }

  /// Those of `table`, in the order in which they were added.
  std::vector<WantedRow*> rows_of(const Table& table);

  /// Where a foreign key of a row is open, it comes to name the first row of its parent.
  void relate_to_parents();

  /// Gives each row the parents that its foreign keys name.
  void add_parents();
  /// Gives each tree that has a node its root.
  void add_roots();
  /// Marks as absent the children that would keep `parent` from being deleted, but for those that a
  /// statement writes.
  void drop_children(const WantedRow& parent, const std::set<const WantedRow*>& written);
  /// Marks as absent the rows whose parent is, and those that repeat another's unique key.
  void drop_invalid();

  /// For the rows of `table` that are not absent, and for the fillers around them.
  std::vector<std::string> inserts_into(const Table& table, const ValueMaker& values);

  std::deque<WantedRow> rows;
  std::set<std::string> searched;    ///< Columns, in lower case.
  std::vector<WantedRow*> models{};  ///< The fillers take turns at being like these.

 private:
  void add_undeclared_parents(const WantedRow& row);
  [[nodiscard]] WantedRow* with_key_of(const Table& table, const sql::Row& cells);
  [[nodiscard]] std::vector<std::pair<const Table*, sql::Row>> parents_of(
      const WantedRow& row) const;

  const sql::Catalog& catalog_;
  std::map<const Table*, int> counts_;
};

/// Whether `row` can have those cells and be within those bounds, and the making it so.
bool may_be(const WantedRow& row, const sql::Row& cells, const locking::KeyRange& bounds);
void merge(WantedRow& row, const sql::Row& cells, const locking::KeyRange& bounds);

/// The same, but that what a dump shows of it may have been changed since.
bool can_become(const WantedRow& row, const sql::Row& cells, const locking::KeyRange& bounds);

/// Whether the two have the same values in all the columns of some unique key.
bool share_a_unique_key(const sql::Row& a, const sql::Row& b, const Table& table);

/// Whether they have the same values wherever both have one.
bool agree(const sql::Row& a, const sql::Row& b, const Table& table);

/// All that a dump shows of the row of `lock`; its index's columns are first.
sql::Row cells_of(const Record& record);

}  // namespace unknot::remedy
