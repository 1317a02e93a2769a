// Tables that fit the statements and the report, where no schema has them.

#include <fmt/core.h>

#include <map>

#include "remedy/building/parts.hpp"
#include "sql/binder.hpp"
#include "sql/ddl.hpp"

namespace unknot::remedy {
namespace {

using Kind = sql::Value::Kind;
using sql::Expression;

const sql::Value some_number{Kind::number, "0"};

Column column_for(const std::string& name, const sql::Value& value) {
  constexpr int longest_key = 191;
  if (value.kind == Kind::binary) return sql::make_column(name, "varbinary", {longest_key});
  if (value.kind != Kind::number) {
    return std::ssize(value.text) > longest_key ? sql::make_column(name, "text")
                                                : sql::make_column(name, "varchar", {longest_key});
  }
  return to_number<long long>(value.text) ? sql::make_column(name, "bigint")
                                          : sql::make_column(name, "decimal", {40, 10});
}

sql::Value value_of(const KeyPart& part) {
  return locking::row_of({{"any", part.value, part.quoted}}).front().value;
}

/// What the statements show of one table.
struct Sketch {
  std::vector<std::string> columns{};
  std::map<std::string, sql::Value> examples{};  ///< Which show the columns' types.
  std::vector<std::vector<std::string>>
      searches{};  ///< The columns of each that locks, equalities first.
  std::vector<std::string> inserted{};

  void note(const std::string& name, const sql::Value& value) {
    add_once(columns, lowered(name));
    sql::Value& known = examples[lowered(name)];
    const bool says_more =
        value.kind == known.kind
            ? contains(value.text, ".") || value.text.size() > known.text.size() + 100
            : !known.known() || value.kind == Kind::string;
    if (value.known() && value.kind != Kind::null && says_more) known = value;
  }
};

class SchemaMaker {
 public:
  SchemaMaker(const sql::Catalog& given, std::string database)
      : given_(given), database_(std::move(database)) {}

  void read(const ParsedStep& step) {
    const locking::Plan plan = locking::plan_locks(step.statement, given_, {.database = database_});
    const sql::Statement& statement = plan.tree();
    sources_.clear();
    for (const sql::TableRef* table : sql::tables_of(statement)) {
      if (table->definition == nullptr && table->is_table())
        sources_[table->id] = &sketch_of(table->name);
    }
    if (sources_.empty()) return;
    main_ = sources_.begin()->second;
    if (statement.inserts() && sources_.contains(statement.into.id)) read_insert(statement);
    for (const sql::Assignment& assignment : statement.assignments)
      note(assignment.target, example_in(assignment.value));
    std::vector<std::string> aliases;
    sql::walk(statement, {.query = [&](const sql::Query& query) {
                for (const sql::SelectItem& item : query.items) aliases.push_back(item.alias);
                if (!query.into.empty()) {
                  for (const sql::SelectItem& item : query.items)
                    note(item.expression, some_number);
                }
              }});
    sql::walk(statement, {.expression = [&](const Expression& part) { read(part, aliases); }});
    for (const locking::Access& access : plan.accesses) {
      if (sources_.contains(access.source) && access.action != locking::Action::insert &&
          access.role != locking::Role::duplicate && !access.filter.empty())
        sources_[access.source]->searches.push_back(columns_of(access.filter[0]));
    }
  }

  Sketch& sketch_of(const std::string& name) {
    const auto known = std::ranges::find_if(
        names, [&](const std::string& other) { return equal_ignoring_case(other, name); });
    if (known == names.end()) names.push_back(name);
    return sketches_[lowered(name)];
  }

  std::vector<std::string> names;

 private:
  static std::vector<std::string> columns_of(locking::KeyRange range) {
    std::ranges::stable_partition(range, &locking::Comparison::is_equality);
    std::vector<std::string> columns;
    for (const locking::Comparison& comparison : range) add_once(columns, comparison.column);
    return columns;
  }

  /// Where it names none, they are numbered, and the first is taken for the id.
  static std::vector<std::string> columns_of(const sql::Statement& insert) {
    if (!insert.columns.empty()) return insert.columns;
    if (insert.rows.empty() || insert.rows[0].empty())
      throw Missing(fmt::format("an INSERT into {} does not name its columns", insert.into.name));
    std::vector<std::string> columns{"id"};
    while (columns.size() < insert.rows[0].size())
      columns.push_back(fmt::format("column_{}", columns.size() + 1));
    return columns;
  }

  static bool computes(const Expression& part) {
    return part.is(sql::Operator::plus) || part.is(sql::Operator::minus) ||
           part.is(sql::Operator::times) || part.calls("sum") || part.calls("count") ||
           part.calls("round");
  }

  static sql::Value example_in(const Expression& part) {
    if (!computes(part)) return part.value;
    sql::Value example = some_number;
    for (const Expression& operand : part.operands) {
      if (operand.is(Expression::Kind::phrase)) return {};  // An interval.
      if (operand.value.kind == Kind::number) example = operand.value;
    }
    return example;
  }

  void read_insert(const sql::Statement& insert) {
    Sketch& sketch = *sources_[insert.into.id];
    const std::vector<std::string> columns = columns_of(insert);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      add_once(sketch.inserted, lowered(columns[i]));
      sketch.note(columns[i], i < insert.query.items.size() ? insert.query.items[i].expression.value
                                                            : sql::Value{});
      for (const std::vector<Expression>& row : insert.rows) {
        if (i < row.size()) sketch.note(columns[i], row[i].value);
      }
    }
  }

  void read(const Expression& part, const std::vector<std::string>& aliases) {
    if (!has_name(aliases, part.name) || !part.qualifier.empty()) note(part, {});
    if (part.operands.empty()) return;
    if (computes(part) || part.is(sql::Operator::not_)) {
      for (const Expression& operand : part.operands)
        note(operand, computes(part) ? example_in(part) : some_number);
    } else if (part.is(Expression::Kind::operation) && part.operands.size() > 1) {
      note(part.operands[0], part.operands[1].value);
      note(part.operands[1], part.operands[0].value);
    }
  }

  void note(const Expression& column, const sql::Value& example) {
    if (!column.is(Expression::Kind::column)) return;
    if (const auto owner = sources_.find(column.source); owner != sources_.end()) {
      owner->second->note(column.name, example);
    } else if (column.source < 0 && column.qualifier.empty()) {
      main_->note(column.name, example);
    }
  }

  const sql::Catalog& given_;
  std::string database_;
  std::map<std::string, Sketch> sketches_;
  std::map<int, Sketch*> sources_;  ///< Of the statement in hand.
  Sketch* main_ = nullptr;
};

bool is_like_an_id(std::string_view column) {
  return has_word(column, {"id"});
}

/// Those of `columns` that an index's name spells out, in its order. A name may have just the first
/// word of each.
std::vector<std::string> columns_in_name(const std::string& name,
                                         const std::vector<std::string>& columns) {
  std::map<std::size_t, std::string> by_place;
  for (const bool whole : {true, false}) {
    for (const std::string& column : columns) {
      const std::string word = whole ? column : column.substr(0, column.find('_'));
      const std::size_t at = lowered("_" + name + "_").rfind("_" + word + (whole ? "_" : ""));
      const bool taken =
          std::ranges::any_of(by_place, [&](const auto& entry) { return entry.second == column; });
      if (at != std::string::npos && word.size() > 2 && !taken) by_place.try_emplace(at, column);
    }
  }
  std::vector<std::string> found;
  found.reserve(by_place.size());
  for (const auto& entry : by_place) found.push_back(entry.second);
  return found;
}

class TableMaker {
 public:
  TableMaker(std::string name, Sketch& sketch) : table_{.name = std::move(name)}, sketch_(sketch) {}

  void add_index(const Lock& lock, bool meets_duplicates) {
    has_no_key_ |= lock.index == "GEN_CLUST_INDEX";
    key_is_given_ |= meets_duplicates && lock.on_clustered_index() && lock.kind == LockKind::record;
    if (!lock.index || lock.index == "GEN_CLUST_INDEX" || table_.index(*lock.index) != nullptr)
      return;
    const bool unique = lock.index == "PRIMARY" || meets_duplicates ||
                        has_word(*lock.index, {"uk", "uq", "ux", "uniq", "unique", "uidx"});
    add(*lock.index, columns_for(lock), unique);
  }

  Table finish(bool is_scanned) {
    if (table_.index("PRIMARY") == nullptr && !has_no_key_) add("PRIMARY", {"id"}, true);
    for (const std::vector<std::string>& search : sketch_.searches) {
      const bool served = std::ranges::any_of(
          table_.indexes, [&](const Index& index) { return has(search, index.parts[0].column); });
      if (!search.empty() && !served && !is_scanned) add("searched_" + search[0], search, false);
    }
    const Index* primary = table_.index("PRIMARY");
    const std::vector<std::string> key =
        primary != nullptr ? primary->columns() : std::vector<std::string>();
    for (const std::string& name : sketch_.columns) {
      const sql::Value& example = sketch_.examples[name];
      Column& column = table_.columns.emplace_back(
          column_for(name, !example.known() && is_like_an_id(name) ? some_number : example));
      column.auto_increment =
          key.size() == 1 && key[0] == name && column.family == TypeFamily::integer;
      if (has(key, name) && !column.auto_increment && !has(sketch_.inserted, name) &&
          example.known()) {
        column.has_default = true;
        column.default_value = example.text;
      }
    }
    return std::move(table_);
  }

 private:
  void add(std::string name, const std::vector<std::string>& columns, bool unique) {
    Index& index = table_.indexes.emplace_back(Index{.name = std::move(name), .unique = unique});
    for (const std::string& column : columns) {
      index.parts.push_back({column});
      sketch_.note(column, {});
    }
  }

  /// The likeliest first.
  [[nodiscard]] std::vector<std::string> possible_columns(const Lock& lock) const {
    std::vector<std::string> columns = columns_in_name(lock.index.value_or(""), sketch_.columns);
    const bool has_one_part = lock.key() == nullptr || lock.key()->parts.size() == 1;
    if (lock.on_clustered_index() && has_one_part &&
        (has(sketch_.columns, "id") || (!sketch_.inserted.empty() && !key_is_given_)))
      return {"id"};
    for (const std::vector<std::string>& search : sketch_.searches) {
      for (const std::string& column : search) {
        if (column != "id" || lock.on_clustered_index()) add_once(columns, column);
      }
    }
    for (const std::string& column : sketch_.inserted) {
      if (column != "id" || lock.on_clustered_index()) add_once(columns, column);
    }
    return columns;
  }

  [[nodiscard]] bool can_hold(const std::string& column, const KeyPart& part) const {
    const auto example = sketch_.examples.find(column);
    return !part.value || example == sketch_.examples.end() || !example->second.known() ||
           (example->second.kind == Kind::string) == part.quoted;
  }

  std::vector<std::string> columns_for(const Lock& lock) {
    std::vector<std::string> possible = possible_columns(lock);
    if (lock.key() == nullptr || lock.key()->parts.empty()) {
      if (possible.empty() && !lock.on_clustered_index())
        throw Missing(
            fmt::format("nothing says which columns index {} has", lock.index.value_or("")));
      const std::size_t named = columns_in_name(lock.index.value_or(""), sketch_.columns).size();
      possible.resize(std::max<std::size_t>(named, 1), "id");
      return possible;
    }
    const std::vector<KeyPart>& parts = lock.key()->parts;
    // A value that the dump shares with some other column of a statement may be chance.
    const auto is_sure = [&](const KeyPart& part) {
      return has(possible, lowered(part.column)) &&
             (!lock.on_clustered_index() || parts.size() != 1 || is_searched(part.column));
    };
    std::vector<std::string> columns;
    for (const KeyPart& part : parts) columns.push_back(is_sure(part) ? lowered(part.column) : "");
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto fitting = std::ranges::find_if(possible, [&](const std::string& column) {
        // The dump has an ENUM as a number.
        const bool is_named =
            i == 0 && contains(lowered(lock.index.value_or("")), column) && !parts[i].quoted;
        return !has(columns, column) && (is_named || can_hold(column, parts[i])) &&
               (parts.size() > 1 || !lock.on_clustered_index() || column == "id" || key_is_given_);
      });
      const std::string otherwise = lock.on_clustered_index() && parts.size() == 1
                                        ? "id"
                                        : fmt::format("made_up_{}", sketch_.columns.size());
      if (columns[i].empty()) columns[i] = fitting != possible.end() ? *fitting : otherwise;
      sketch_.note(columns[i],
                   sketch_.examples[columns[i]].known() ? sql::Value{} : value_of(parts[i]));
    }
    return columns;
  }

  [[nodiscard]] bool is_searched(const std::string& column) const {
    return std::ranges::any_of(sketch_.searches, [&](const std::vector<std::string>& search) {
      return has_name(search, column);
    });
  }

  Table table_;
  Sketch& sketch_;
  bool has_no_key_ = false;
  bool key_is_given_ = false;  ///< An INSERT has met its own primary key, so that is not generated.
};

/// The column of `child` by which `statement` can have come to the row of `lock`: one that has its
/// key, or else its table's name.
std::optional<std::string> reference_in(const sql::Statement& statement, const Lock& lock) {
  sql::Row cells = sql::bindings_of(statement);
  if (!statement.inserts()) cells.clear();
  for (const sql::Assignment& assignment : statement.assignments)
    cells.push_back({assignment.column(), assignment.value.value});
  const auto merit = [&](const sql::Binding& cell) {
    const bool has_key = lock.key() != nullptr && !lock.key()->parts.empty() &&
                         lock.key()->parts[0].value == cell.value.text;
    return (2 * int{has_key}) +
           int{contains(lowered(lock.table), cell.column.substr(0, cell.column.find('_')))};
  };
  const auto best = std::ranges::max_element(cells, {}, merit);
  return best != cells.end() && merit(*best) > 0 ? std::optional(best->column) : std::nullopt;
}

void add_foreign_key(Table& child, const std::string& column, const Table& parent,
                     const std::string& key, ReferenceAction on_delete) {
  if (child.column(column) == nullptr) child.columns.push_back({.name = column});
  for (Column& own : child.columns) {
    if (!equal_ignoring_case(own.name, column)) continue;
    own = *parent.column(key);
    own.name = column;
    own.auto_increment = false;
  }
  if (child.index_starting_with({column}) == nullptr)
    child.indexes.push_back({.name = column, .parts = {{column}}});
  if (std::ranges::find(child.foreign_keys, std::vector{column}, &ForeignKey::columns) ==
      child.foreign_keys.end())
    child.foreign_keys.push_back({.columns = {column},
                                  .parent = parent.name,
                                  .parent_columns = {key},
                                  .on_delete = on_delete});
}

/// A lock on a table that the waiting statement does not name is taken for a foreign key's.
void explain_by_foreign_key(const ParsedStep& waiting, const Lock& lock, Scenario& made) {
  Table* own = find_table(made, waiting.table);
  Table* other = find_table(made, lock.table);
  const Index* index = other != nullptr ? other->index(lock.index.value_or("")) : nullptr;
  if (own == nullptr || own->index("PRIMARY") == nullptr || index == nullptr ||
      waiting.uses(lock.table) || !waiting.statement.writes())
    return;
  if (waiting.is(sql::Verb::remove)) {
    const std::string column =
        lock.on_clustered_index() ? "made_up_parent" : index->parts[0].column;
    add_foreign_key(
        *other, column, *own, own->index("PRIMARY")->parts[0].column,
        lock.mode == LockMode::shared ? ReferenceAction::restrict : ReferenceAction::cascade);
  } else if (const auto column = reference_in(waiting.statement, lock);
             column && lock.mode == LockMode::shared) {
    add_foreign_key(*own, *column, *other, index->parts[0].column, ReferenceAction::restrict);
  }
}

/// Whether somebody holds an entry of that index without its gap, as a search by a unique key does.
bool locks_a_lone_entry(const Report& report, const Lock& in) {
  return std::ranges::any_of(report.transactions, [&](const Transaction& side) {
    return std::ranges::any_of(side.holds, [&](const Lock& held) {
      return held.index == in.index && held.kind == LockKind::record;
    });
  });
}

Table made_up_table(const std::string& name, Sketch& sketch, const Report& report,
                    Pattern pattern) {
  TableMaker maker(name, sketch);
  bool is_scanned = false;
  const bool inserts = !sketch.inserted.empty();
  for (const bool with_key : {true, false}) {
    for (const Transaction& side : report.transactions) {
      std::vector<Lock> locks = side.holds;
      if (side.waits_for) locks.insert(locks.begin(), *side.waits_for);
      for (const Lock& lock : locks) {
        if (!equal_ignoring_case(lock.table, name) || (with_key && lock.key() == nullptr)) continue;
        const bool checks = lock.waiting && lock.kind != LockKind::insert_intention &&
                            side.operation == "inserting";
        maker.add_index(lock, checks || pattern == Pattern::duplicate_key ||
                                  (inserts && pattern == Pattern::queued_waiter &&
                                   locks_a_lone_entry(report, lock)));
        is_scanned |= lock.waiting && lock.on_clustered_index() &&
                      lock.kind == LockKind::next_key && side.operation != "inserting";
      }
    }
  }
  return maker.finish(is_scanned);
}

}  // namespace

sql::Catalog completed_schema(const sql::Catalog& catalog, const Report& report,
                              const Steps& statements, Pattern pattern) {
  SchemaMaker maker(catalog, report.database());
  for (const ParsedStep& step : statements) maker.read(step);
  for (const Transaction& side : report.transactions) {
    if (side.waits_for &&
        catalog.table(side.waits_for->table, side.waits_for->schema.value_or("")) == nullptr)
      maker.sketch_of(side.waits_for->table);
  }
  Scenario made;
  for (const std::string& name : std::vector(maker.names))
    made.tables.push_back(made_up_table(name, maker.sketch_of(name), report, pattern));
  for (const Transaction& side : report.transactions) {
    if (side.waits_for)
      explain_by_foreign_key(ParsedStep(std::string(side.text())), *side.waits_for, made);
  }
  if (made.tables.empty()) return catalog;
  // Namesakes that the report cannot be of would hide the one that is made up for it.
  Schema more = catalog.schema();
  std::erase_if(more.tables,
                [&](const Table& table) { return find_table(made, table.name) != nullptr; });
  append(more.tables, std::move(made.tables));
  return sql::Catalog(std::move(more));
}

}  // namespace unknot::remedy
