#pragma once

#include <map>
#include <set>

#include "sql/ddl/changes.hpp"
#include "sql/ddl/programs.hpp"
#include "sql/ddl/shelf.hpp"

namespace unknot::sql::ddl {

/// All that has been created and not dropped. It keeps what refers to a table in step with it, at a
/// cost that does not grow with the number of tables.
class Store {
 public:
  [[nodiscard]] TableDraft* table(const Name& name) { return tables_.find(name); }
  /// Whether a table or a view is spelled just so.
  [[nodiscard]] bool has_relation(const Name& name);

  /// It takes the place of a table or a view of its name, and keeps that table's triggers.
  void create(TableDraft draft, Changes changes, DdlSession& session);
  void alter(TableDraft& draft, Changes changes, DdlSession& session);
  void drop(const TableDraft& draft);
  /// Of a table or a view. Throws Unclear.
  void rename(const Name& from, Name to);

  void create(StoredView view);

  [[nodiscard]] bool has_trigger(const Name& name) { return homes_.find(name) != nullptr; }
  void create(PlacedTrigger placed, DdlSession& session);
  void drop_trigger(const Name& name);

  void drop_database(const std::string& database);

  Schema schema() &&;

  Shelf<StoredView> views;
  Shelf<Routine> functions;
  Shelf<Routine> procedures;
  std::map<std::string, Collation> collations;  ///< Of each database.

 private:
  struct Triggers : Name {  // Of a table, which need not be defined.
    std::vector<Trigger> in_order{};
  };
  struct Home : Name {  // Of a trigger.
    std::string table{};
  };

  void note_references(const TableDraft& child);
  std::vector<std::pair<const TableDraft*, DraftReference*>> references_to(const Name& parent);
  void move_triggers(const Name& from, const Name& to);
  [[nodiscard]] Table finished(const TableDraft& draft) const;

  Shelf<TableDraft> tables_;
  Shelf<Triggers> triggers_;
  Shelf<Home> homes_;
  /// For the name of a parent, the places in `tables_` of those that have ever referred to it.
  std::map<Folded, std::set<std::size_t>> children_;
};

}  // namespace unknot::sql::ddl
