#include "analysis/lint/shapes.hpp"

#include <span>

namespace unknot::analysis::lint {
namespace {

using Names = std::vector<std::string>;
using Columns = std::vector<KeyColumn>;

Names names_of(const Columns& columns) {
  Names names;
  names.reserve(columns.size());
  for (const KeyColumn& column : columns) names.push_back(column.name);
  return names;
}

void add_value(Columns& columns, const std::string& name, const sql::Value& value) {
  const auto slot = slot_of(value);
  if (!slot) return;
  auto column = std::ranges::find(columns, name, &KeyColumn::name);
  if (column == columns.end()) column = columns.insert(column, {name, quick_hash(name)});
  if (column->slots.size() < Shapes::max_rows) column->slots.push_back(*slot);
}

/// Unless that would leave nothing.
void keep_only(Columns& columns, const auto& wanted) {
  if (std::ranges::any_of(columns, wanted)) std::erase_if(columns, std::not_fn(wanted));
}

/// Without a column that it also sets, such as a version, or a soft-delete flag; and with `id`
/// alone if that is there.
Columns narrowed(Columns columns, const sql::Statement& statement) {
  keep_only(columns, [&](const KeyColumn& column) {
    return std::ranges::find(statement.assignments, column.name, &sql::Assignment::column) ==
           statement.assignments.end();
  });
  keep_only(columns, [](const KeyColumn& column) {
    return !contains(column.name, "delet") && column.name != "del_flag" && column.name != "is_del";
  });
  keep_only(columns, [](const KeyColumn& column) { return column.name == "id"; });
  return columns;
}

/// A unique key if the columns fill one; else those of them that are in some index.
Columns key_among(Columns columns, const sql::Statement& statement, const Table* table) {
  if (table == nullptr) return narrowed(std::move(columns), statement);
  const auto is_in = [](const Index& index, const KeyColumn& column) {
    return std::ranges::any_of(index.parts, [&](const IndexPart& part) {
      return equal_ignoring_case(part.column, column.name);
    });
  };
  if (const Index* unique = table->unique_key_within(names_of(columns))) {
    keep_only(columns, [&](const KeyColumn& column) { return is_in(*unique, column); });
    return columns;
  }
  return narrowed(std::move(columns), statement);
}

Columns compared_columns(const sql::Statement& statement) {
  Columns columns;
  for (const sql::Binding& binding : statement.equalities)
    add_value(columns, binding.column, binding.value);
  const auto is_list = [](const KeyColumn& column) { return column.slots.size() > 1; };
  return std::ranges::count_if(columns, is_list) > 1 ? Columns() : columns;
}

Columns inserted_columns(const sql::Statement& statement, const Table* table) {
  Names names = statement.columns;
  for (std::size_t i = 0;
       statement.columns.empty() && table != nullptr && i < table->columns.size(); ++i)
    names.push_back(lowered(table->columns[i].name));
  Columns columns;
  for (const std::vector<sql::Value>& row : statement.rows) {
    for (std::size_t i = 0; i < std::min(row.size(), names.size()); ++i)
      add_value(columns, names[i], row[i]);
  }
  std::erase_if(columns, [&](const KeyColumn& column) {
    return column.slots.size() != std::min(statement.rows.size(), Shapes::max_rows);
  });
  return columns;
}

class ShapeBuilder {
 public:
  ShapeBuilder(const Schema& schema, Shape& shape)
      : schema_(schema), shape_(shape), statement_(shape.statement) {}

  void add_reaches() {
    if (statement_.tables.empty()) return;
    const sql::TableRef& target = statement_.tables.front();
    const Table* table = schema_.table(target.name, target.schema);
    if (statement_.inserts()) {
      add_insert(target, table);
      return;
    }
    // A statement on a whole table is a fixture's, or a job's that runs alone.
    if (statement_.where.empty()) return;
    Access access = statement_.locks() ? Access::exclusive : Access::read;
    if (statement_.read_lock == sql::ReadLock::shared) access = Access::shared;
    add_search(target, access, statement_.tables.size() == 1);
    Columns assigned;
    for (const sql::Assignment& assignment : statement_.assignments) {
      if (!assignment.relative) add_value(assigned, assignment.column, assignment.value);
    }
    add_parents(table, assigned);
  }

  Reach& add(const sql::TableRef& table, Access access, Columns key) {
    Reach reach{.table = lowered(table.name),
                .definition = schema_.table(table.name, table.schema),
                .access = access,
                .key = std::move(key)};
    reach.table_id = quick_hash(reach.table);
    for (const KeyColumn& column : reach.key)
      reach.rows = std::max(reach.rows, column.slots.size());
    return shape_.reaches.emplace_back(std::move(reach));
  }

 private:
  /// With a join, a column may be either table's.
  void add_search(const sql::TableRef& table, Access access, bool is_alone) {
    const Columns columns = is_alone ? compared_columns(statement_) : Columns();
    shape_.key = names_of(narrowed(columns, statement_));
    std::ranges::sort(shape_.key);
    add(table, access, key_among(columns, statement_, schema_.table(table.name, table.schema)))
        .in_index_order = true;
  }

  void add_insert(const sql::TableRef& target, const Table* table) {
    if (statement_.from_select && statement_.tables.size() > 1)
      add_search(statement_.tables[1], Access::shared, statement_.tables.size() == 2);
    const Columns columns = inserted_columns(statement_, table);
    add_parents(table, columns);
    if (statement_.upsert) {
      add(target, Access::exclusive, key_among(columns, statement_, table)).may_be_new =
          std::ranges::none_of(statement_.assignments, &sql::Assignment::relative);
    }
    // One that meets its key share-locks that row.
    if (statement_.ignores)
      add(target, Access::shared, key_among(columns, statement_, table)).may_be_new = true;
    add(target, Access::insert, columns);
  }

  /// Writing a foreign key share-locks the row that it refers to.
  void add_parents(const Table* child, const Columns& written) {
    for (const ForeignKey& foreign :
         child != nullptr ? child->foreign_keys : std::vector<ForeignKey>()) {
      Columns key;
      for (std::size_t i = 0; i < std::min(foreign.columns.size(), foreign.parent_columns.size());
           ++i) {
        const auto column =
            std::ranges::find(written, lowered(foreign.columns[i]), &KeyColumn::name);
        const std::string name = lowered(foreign.parent_columns[i]);
        if (column != written.end()) key.push_back({name, quick_hash(name), column->slots});
      }
      if (key.size() == foreign.columns.size())
        add({child->schema, foreign.parent}, Access::shared, std::move(key)).by_foreign_key = true;
    }
  }

  const Schema& schema_;
  Shape& shape_;
  const sql::Statement& statement_;
};

void describe_select(sql::Tokens tokens, Shape& shape) {
  const sql::Tokens list = tokens.first(sql::find_top_level(tokens, {"from"}));
  for (std::size_t i = 1; i < list.size(); ++i) {
    const bool is_call = i + 1 < list.size() && list[i + 1].is("(");
    shape.selects_all |= list[i].is("*") && list[i - 1].is_any({"select", ".", ","});
    shape.only_asks |=
        (is_call && list[i].is("count")) || (i == 1 && list[i].kind == sql::TokenKind::number);
    shape.summarises |= is_call && list[i].is_any({"sum", "min", "max", "avg", "group_concat"});
  }
  shape.summarises |= sql::find_top_level(tokens, {"group", "order"}) < tokens.size();
  shape.only_asks |= sql::find_top_level(tokens, {"limit"}) < tokens.size();
  shape.never_waits = tokens.back().is_any({"locked", "nowait"});
}

Shape shape_of(const sql::Skeleton& skeleton, const Schema& schema) {
  const std::string text = sql::numbered(skeleton);

  const std::vector<sql::Token> all = sql::tokenize(text);
  sql::Tokens tokens = all;
  const bool exists = all.size() > 3 && all[0].is("select") && all[1].is("exists");
  if (exists) tokens = sql::enclosed(tokens.subspan(2));
  Shape shape{.statement = sql::parse_statement(sql::text_of(tokens)),
              .id = quick_hash(skeleton.text),
              .only_asks = exists};
  if (tokens.size() > 1 && tokens.back().is(";")) tokens = tokens.first(tokens.size() - 1);
  if (shape.statement.verb == sql::Verb::select) describe_select(tokens, shape);
  if (const std::size_t level = sql::find_top_level(all, {"level"});
      level + 2 < all.size() && all[0].is("set"))
    shape.sets_gap_locks = !all[level + 1].is("read");
  int depth = 0;
  for (const sql::Token& token : all) {
    depth += int{token.is("(")} - int{token.is(")")};
    shape.too_deep |= depth > sql::max_nesting;
  }
  ShapeBuilder builder(schema, shape);
  builder.add_reaches();
  if (all.size() > 3 && all[1].is("get_lock") && all[3].kind == sql::TokenKind::number)
    builder.add({.name = std::string(advisory_locks)}, Access::exclusive, {{"name", 0, {0}}});
  return shape;
}

}  // namespace

const Shape& Shapes::of(const sql::Skeleton& skeleton) {
  constexpr std::size_t overhead = 2000;
  constexpr std::size_t per_literal = 200;
  const auto found = known_.find(skeleton.text);
  if (found != known_.end()) return found->second;
  bytes_ += overhead + (3 * skeleton.text.size()) + (per_literal * skeleton.literals.size());
  return known_.emplace(skeleton.text, shape_of(skeleton, schema_)).first->second;
}

void Shapes::prune() {
  constexpr std::size_t max_bytes = std::size_t{32} * 1024 * 1024;
  if (bytes_ <= max_bytes) return;
  known_.clear();
  bytes_ = 0;
}

}  // namespace unknot::analysis::lint
