#include "workload/relations.hpp"

#include "sql/outline.hpp"

namespace unknot::workload {
namespace {

using sql::Expression;

const ForeignKey* key_on(const Table& table, std::string_view column) {
  const auto found = std::ranges::find_if(table.foreign_keys, [&](const ForeignKey& key) {
    return key.columns.size() == 1 && key.parent_columns.size() == 1 &&
           equal_ignoring_case(key.columns[0], column);
  });
  return found == table.foreign_keys.end() ? nullptr : &*found;
}

/// Empty if the primary key has several columns.
std::string sole_key_of(const Table& table) {
  const Index* primary = table.clustered_index();
  return primary != nullptr && primary->parts.size() == 1 ? lowered(primary->parts[0].column) : "";
}

bool is_named_after(const Table& parent, const std::string& stem) {
  const std::string name = "_" + lowered(parent.name);
  const std::string plural = stem.ends_with('y') ? stem.substr(0, stem.size() - 1) + "i" : stem;
  return name.ends_with("_" + stem) || name.ends_with("_" + stem + "s") ||
         name.ends_with("_" + plural + "es");
}

Domain domain_in(const sql::TableRef* table, const std::string& column,
                 const sql::Catalog& catalog) {
  if (table == nullptr) return {"", lowered(column)};
  if (table->definition == nullptr) return {lowered(table->name), lowered(column)};
  return domain_of(*table->definition, column, catalog);
}

class Labeller {
 public:
  Labeller(const sql::Statement& tree, const sql::Catalog& catalog)
      : tree_(tree), catalog_(catalog) {}

  std::map<const Expression*, Label> label() && {
    for (const std::vector<Expression>& row : tree_.rows) {
      for (std::size_t i = 0; i < std::min(row.size(), tree_.columns.size()); ++i)
        add(row[i], Label::Use::inserted, &tree_.into, tree_.columns[i]);
    }
    for (const auto& [target, value] : tree_.assignments)
      add(value, Label::Use::assigned, sql::table_of(tree_, target), target.name);
    sql::walk(tree_, {.expression = [this](const Expression& part) {
                if (part.op >= sql::Operator::equal && part.op <= sql::Operator::like)
                  add_comparison(part.operands);
                if (part.is(sql::Operator::like)) mark_pattern(part.operands);
              }});
    return std::move(labels_);
  }

 private:
  void add(const Expression& value, Label::Use use, const sql::TableRef* table,
           const std::string& column) {
    const Domain domain = domain_in(table, column, catalog_);
    const bool refers = table != nullptr && domain != Domain{lowered(table->name), lowered(column)};
    sql::walk(value, {.expression = [&](const Expression& part) {
                if (part.is(Expression::Kind::literal))
                  labels_[&part] = {&part == &value ? use : Label::Use::part, column, domain,
                                    refers};
              }});
  }

  void add_beside(const Expression& name, const Expression& value) {
    if (name.is(Expression::Kind::column))
      add(value, Label::Use::compared, sql::table_of(tree_, name), name.name);
  }

  /// It is no value that a row has, and an escape character is none at all.
  void mark_pattern(const std::vector<Expression>& operands) {
    const auto pattern = labels_.find(&operands.at(1));
    if (pattern != labels_.end()) pattern->second.use = Label::Use::part;
    if (operands.size() > 2) labels_.erase(&operands[2]);
  }

  void add_comparison(const std::vector<Expression>& operands) {
    const auto name = std::ranges::find(operands, Expression::Kind::column, &Expression::kind);
    for (const Expression& operand : operands) {
      if (name != operands.end()) add_beside(*name, operand);
      if (!operand.is(Expression::Kind::row)) continue;
      for (std::size_t i = 0; i < std::min(operand.operands.size(), operands[0].operands.size());
           ++i)
        add_beside(operands[0].operands[i], operand.operands[i]);
    }
  }

  const sql::Statement& tree_;
  const sql::Catalog& catalog_;
  std::map<const Expression*, Label> labels_;
};

}  // namespace

std::string stem_of_reference(std::string_view column) {
  while (column.ends_with('_')) column.remove_suffix(1);
  std::string name = lowered(column);
  if (!name.ends_with("id") || !has_word(column, {"id"})) return "";
  name.resize(name.size() - 2);
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

const Table* parent_by(const Table& child, std::string_view column, const sql::Catalog& catalog) {
  if (const ForeignKey* key = key_on(child, column))
    return catalog.table(key->parent, child.schema);
  const std::string stem = stem_of_reference(column);
  if (stem.empty()) return nullptr;
  const bool is_own_key = sole_key_of(child) == lowered(column);
  if ((stem == "parent" || stem == "root") && !is_own_key && !sole_key_of(child).empty())
    return &child;
  std::vector<const Table*> by_example;
  std::vector<const Table*> by_name;
  for (const Table& table : catalog.schema().tables) {
    if (&table == &child || table.schema != child.schema) continue;
    if (const ForeignKey* key = key_on(table, column))
      add_once(by_example, catalog.table(key->parent, child.schema));
    const std::string key = sole_key_of(table);
    if ((key == lowered(column) && !is_own_key) ||
        ((key == "id" || key == lowered(column)) && is_named_after(table, stem)))
      by_name.push_back(&table);
  }
  const std::vector<const Table*>& found = by_example.empty() ? by_name : by_example;
  return found.size() == 1 && (found[0] != &child || !is_own_key) ? found[0] : nullptr;
}

Domain domain_of(const Table& table, std::string_view column, const sql::Catalog& catalog) {
  if (const ForeignKey* key = key_on(table, column))
    return {lowered(key->parent), lowered(key->parent_columns[0])};
  const Table* parent = parent_by(table, column, catalog);
  if (parent != nullptr) return {lowered(parent->name), sole_key_of(*parent)};
  return {lowered(table.name), lowered(column)};
}

std::map<const Expression*, Label> labels_of(const sql::Statement& tree,
                                             const sql::Catalog& catalog) {
  return Labeller(tree, catalog).label();
}

bool may_read(const sql::Statement& select, const Domain& domain, const sql::Catalog& catalog) {
  if (select.verb != sql::Verb::select) return false;
  const std::vector<const sql::TableRef*> tables = sql::flattened(select.query.from);
  // What it searches for is no news.
  const sql::Row given = tables.size() == 1 ? sql::equalities_of(select) : sql::Row();
  const auto tells = [&](const sql::TableRef* table, const std::string& column) {
    return value_in(given, column) == nullptr && domain_in(table, column, catalog) == domain;
  };
  return std::ranges::any_of(select.query.items, [&](const sql::SelectItem& item) {
    const bool is_an_extreme = item.expression.calls("min") || item.expression.calls("max");
    const Expression& selected = is_an_extreme && !item.expression.operands.empty()
                                     ? item.expression.operands[0]
                                     : item.expression;
    if (selected.is(Expression::Kind::column))
      return tells(sql::table_of(select, selected), selected.name);
    const auto has_it = [&](const sql::TableRef* table) {
      if (!selected.qualifier.empty() && selected.source != table->id) return false;
      if (table->definition == nullptr)
        return equal_ignoring_case(table->name, domain.table) && tells(table, domain.column);
      return std::ranges::any_of(table->definition->columns,
                                 [&](const Column& column) { return tells(table, column.name); });
    };
    return selected.is(Expression::Kind::star) && std::ranges::any_of(tables, has_it);
  });
}

bool generates(const sql::Statement& insert, const Domain& domain) {
  const Table* table = insert.into.definition;
  const Column* column = table != nullptr ? table->column(domain.column) : nullptr;
  if (column == nullptr || !column->auto_increment ||
      !equal_ignoring_case(table->name, domain.table))
    return false;
  const sql::Row given = sql::bindings_of(insert);
  const sql::Value* own = value_in(given, column->name);
  return own == nullptr || own->kind == sql::Value::Kind::null;
}

}  // namespace unknot::workload
