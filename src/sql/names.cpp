#include "sql/names.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

/// The names that an expression can see: those of its own query, and then those further out.
struct Scope {
  const Scope* outer = nullptr;
  std::vector<const TableRef*> tables{};
  const Query* query = nullptr;
};

const Query* query_of(const TableRef& table, const Scope& scope) {
  if (!table.query.empty()) return table.query.data();
  for (const Scope* at = &scope; at != nullptr && table.is_common_table; at = at->outer) {
    if (at->query == nullptr) continue;
    for (const TableRef& common : at->query->with) {
      if (equal_ignoring_case(common.alias, table.name))
        return common.column_aliases.empty() ? common.query.data() : nullptr;
    }
  }
  return nullptr;
}

/// Nothing, if that cannot be known.
std::optional<bool> has_column(const TableRef& table, const std::string& name, const Scope& scope) {
  if (table.definition != nullptr) return table.definition->column(name) != nullptr;
  if (!table.column_aliases.empty()) return has_name(table.column_aliases, name);
  const Query* query = query_of(table, scope);
  if (query == nullptr) return std::nullopt;
  while (!query->branches.empty()) query = query->branches.data();
  std::optional<bool> found = false;
  for (const auto& [expression, alias] : query->items) {
    if (equal_ignoring_case(alias.empty() ? expression.name : alias, name)) return true;
    if (expression.is(Kind::star)) found.reset();
  }
  return found;
}

class Resolver {
 public:
  Resolver(const Schema& schema, std::string_view database)
      : schema_(schema), database_(database) {}

  Unresolved resolve(Statement& statement) {
    if (statement.inserts()) define(statement.into);
    Scope scope = resolve(statement.query, nullptr);
    if (statement.inserts()) {
      name_columns(statement);
      scope.tables.insert(scope.tables.begin(), &statement.into);
    }
    for (std::vector<Expression>& row : statement.rows) {
      for (Expression& cell : row) resolve(cell, scope);
    }
    row_aliases_ = statement.into.column_aliases;
    for (Assignment& assignment : statement.assignments) {
      if (statement.writes()) resolve(assignment.target, scope);
      resolve(assignment.value, scope);
    }
    for (std::string& target : statement.deleted) respell(target, scope);
    for (SelectItem& item : statement.returning) resolve(item.expression, scope);
    return std::move(unresolved_);
  }

 private:
  void define(TableRef& table) {
    table.id = next_id_++;
    if (!table.is_table()) return;
    table.definition = schema_.table(table.name, table.schema.empty() ? database_ : table.schema);
    if (table.definition == nullptr) {
      add_once(unresolved_.tables, table.name);
    } else {
      table.name = table.definition->name;
    }
  }

  void name_columns(Statement& insert) {
    const Table* table = insert.into.definition;
    if (table == nullptr) return;
    for (std::string& name : insert.columns) {
      if (const Column* defined = table->column(name)) {
        name = defined->name;
      } else {
        add_once(unresolved_.columns, name);
      }
    }
    if (!insert.columns.empty() || (!insert.rows.empty() && insert.rows[0].empty())) return;
    for (const Column& defined : table->columns) insert.columns.push_back(defined.name);
  }

  static void respell(std::string& label, const Scope& scope) {
    for (const TableRef* table : scope.tables) {
      if (equal_ignoring_case(table->label(), label)) label = table->label();
    }
  }

  void add_tables(std::vector<TableRef>& from, Scope& scope) {
    for (TableRef& table : from) {
      define(table);
      const Scope without_siblings{scope.outer, {}, scope.query};
      for (Query& derived : table.query)
        resolve(derived, table.lateral ? &scope : &without_siblings);
      if (table.function) resolve(*table.function, scope);
      add_tables(table.nested, scope);
      if (table.nested.empty()) scope.tables.push_back(&table);
      if (table.on) resolve(*table.on, scope);
    }
  }

  Scope resolve(Query& query, const Scope* outer) {
    Scope scope{outer, {}, &query};
    for (TableRef& common : query.with) resolve(common.query.at(0), &scope);
    for (Query& branch : query.branches) resolve(branch, &scope);
    if (!query.branches.empty()) return scope;
    add_tables(query.from, scope);
    for (auto* items : {&query.items, &query.windows}) {
      for (SelectItem& item : *items) resolve(item.expression, scope);
    }
    for (auto* condition : {&query.where, &query.having}) {
      if (*condition) resolve(**condition, scope);
    }
    for (auto* orderings : {&query.group_by, &query.order_by}) {
      for (Ordering& ordering : *orderings) resolve(ordering.expression, scope);
    }
    for (LockingClause& locking : query.locking) {
      for (std::string& label : locking.of) respell(label, scope);
    }
    return scope;
  }

  void resolve(Expression& expression, const Scope& scope) {
    for (Expression& operand : expression.operands) resolve(operand, scope);
    for (Query& subquery : expression.query) resolve(subquery, &scope);
    if (!expression.is(Kind::column) && !expression.is(Kind::star)) return;
    for (const Scope* at = &scope; at != nullptr; at = at->outer) {
      if (expression.qualifier.empty() ? find_bare(expression, *at)
                                       : find_qualified(expression, *at))
        return;
    }
    if (expression.is(Kind::column) && !has_name(row_aliases_, expression.name))
      add_once(unresolved_.columns, expression.name);
  }

  void bind(Expression& name, const TableRef& table) {
    name.source = table.id;
    if (table.definition == nullptr || name.is(Kind::star)) return;
    if (const Column* defined = table.definition->column(name.name)) {
      name.name = defined->name;
    } else if (!has_name(table.column_aliases, name.name)) {
      add_once(unresolved_.columns, name.name);
    }
  }

  bool find_qualified(Expression& name, const Scope& scope) {
    for (const bool by_label :
         {true, false}) {  // An upsert names its table beside its row's alias.
      for (const TableRef* table : scope.tables) {
        const std::string& label = by_label ? table->label() : table->name;
        if (!equal_ignoring_case(label, name.qualifier) || (!by_label && table->id != 0)) continue;
        name.qualifier = label;
        bind(name, *table);
        return true;
      }
    }
    return false;
  }

  bool find_bare(Expression& name, const Scope& scope) {
    if (name.is(Kind::star)) return true;
    std::vector<const TableRef*> possible;
    for (const TableRef* table : scope.tables) {
      const std::optional<bool> has_it = has_column(*table, name.name, scope);
      if (has_it == true) {
        bind(name, *table);
        return true;
      }
      if (!has_it) possible.push_back(table);
    }
    if (!possible.empty()) {
      name.source = possible.size() == 1 ? possible[0]->id : ambiguous_source;
      return true;
    }
    return scope.query != nullptr &&
           std::ranges::any_of(scope.query->items, [&](const SelectItem& item) {
             return equal_ignoring_case(item.alias, name.name);
           });
  }

  const Schema& schema_;
  std::string_view database_;
  std::vector<std::string> row_aliases_;
  int next_id_ = 0;
  Unresolved unresolved_;
};

}  // namespace

Unresolved resolve_names(Statement& statement, const Schema& schema, std::string_view database) {
  return Resolver(schema, database).resolve(statement);
}

}  // namespace unknot::sql
