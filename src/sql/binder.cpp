#include "sql/binder.hpp"

#include <utility>

#include "sql/outline.hpp"
#include "sql/views.hpp"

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

class Binder {
 public:
  /// `variables` are those of the body that the statement is in.
  Binder(Bound& bound, std::string_view database, const std::vector<std::string>& variables)
      : bound_(bound), database_(database), variables_(variables) {}

  void bind() {
    Statement& statement = bound_.tree;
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
      if (statement.writes()) resolve_column(assignment.target, scope);
      if (statement.command == Command::call) resolve_call(assignment.value, true);
      resolve(assignment.value, scope);
    }
    for (std::string& target : statement.deleted) respell(target, scope);
    for (SelectItem& item : statement.returning) resolve(item.expression, scope);

    if (statement.command == Command::opaque) note_opaque("its text does not say what it runs");
    if (!views_.empty() && !merge_views(statement, views_))
      note_opaque("it writes through a view that cannot be merged with it");
  }

 private:
  void note_opaque(std::string why) {
    if (bound_.opaque.empty()) bound_.opaque = std::move(why);
  }

  void define(TableRef& table) {
    table.id = next_id_++;
    if (!table.is_table()) return;
    const std::string database = table.schema.empty() ? std::string(database_) : table.schema;
    table.definition = bound_.catalog.table(table.name, database);
    const ParsedView* view = bound_.catalog.view(table.name, database);
    if (view != nullptr &&
        (table.definition == nullptr || equal_ignoring_case(view->definition->schema, database))) {
      expand(table, *view);
    } else if (table.definition == nullptr) {
      add_once(bound_.unknown_tables, table.name);
    } else {
      table.name = table.definition->name;
    }
  }

  /// As a derived table, for now. Views of views can double at each level, hence the limit.
  void expand(TableRef& table, const ParsedView& view) {
    constexpr std::size_t max_views = 100;
    const StoredView& definition = *view.definition;
    table.definition = nullptr;
    if (!view.select.whole() || view.select.verb != Verb::select || expanded_++ >= max_views) {
      note_opaque(concat({"the definition of view ", definition.name, " cannot be followed"}));
      return;
    }
    add_once(bound_.views, definition.name);
    views_.push_back({table.id, definition.materialised});
    table.alias = table.label();
    table.name.clear();
    table.schema.clear();
    table.query = Subquery(view.select.query);

    // A view sees nothing of the statement that uses it.
    const std::string_view outer =
        std::exchange(database_, definition.schema.empty() ? database_ : definition.schema);
    ++view_depth_;
    const Scope scope = resolve(table.query[0], nullptr);
    --view_depth_;
    database_ = outer;
    expand_stars(table.query[0], scope.tables);
    name_items(table.query[0], definition.columns);
  }

  [[nodiscard]] bool is_view(const TableRef& table) const {
    return std::ranges::find(views_, table.id, &ViewUse::id) != views_.end();
  }

  void name_columns(Statement& insert) {
    const Table* table = insert.into.definition;
    if (table == nullptr) return;
    for (std::string& name : insert.columns) {
      if (const Column* defined = table->column(name)) {
        name = defined->name;
      } else {
        add_once(bound_.unknown_columns, name);
      }
    }
    if (!insert.columns.empty() || (!insert.rows.empty() && insert.rows[0].empty())) return;
    for (const Column& defined : table->columns) {
      if (!defined.invisible) insert.columns.push_back(defined.name);
    }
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
      if (!table.query.empty() && !is_view(table))
        resolve(table.query[0], table.lateral ? &scope : &without_siblings);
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
    if (expression.is(Kind::call) && expression.routine == nullptr && !is_built_in(expression))
      resolve_call(expression, false);
    // A variable goes before a column of its name.
    if (expression.is(Kind::column) && expression.qualifier.empty() && view_depth_ == 0 &&
        has_name(variables_, expression.name))
      expression = variable(lowered(expression.name));
    if (expression.is(Kind::column) || expression.is(Kind::star)) resolve_column(expression, scope);
  }

  void resolve_call(Expression& call, bool is_procedure) {
    const std::string_view database = call.qualifier.empty() ? database_ : call.qualifier;
    call.routine = is_procedure ? bound_.catalog.procedure(call.name, database)
                                : bound_.catalog.function(call.name, database);
    if (call.routine == nullptr)
      note_opaque(
          concat({"the schema lacks the ", is_procedure ? "procedure " : "function ", call.name}));
  }

  void resolve_column(Expression& expression, const Scope& scope) {
    for (const Scope* at = &scope; at != nullptr; at = at->outer) {
      if (expression.qualifier.empty() ? find_bare(expression, *at)
                                       : find_qualified(expression, *at))
        return;
    }
    if (expression.is(Kind::column) && !has_name(row_aliases_, expression.name))
      add_once(bound_.unknown_columns, expression.name);
  }

  void tie(Expression& name, const TableRef& table) {
    name.source = table.id;
    if (table.definition == nullptr || name.is(Kind::star)) return;
    if (const Column* defined = table.definition->column(name.name)) {
      name.name = defined->name;
    } else if (!has_name(table.column_aliases, name.name)) {
      add_once(bound_.unknown_columns, name.name);
    }
  }

  bool find_qualified(Expression& name, const Scope& scope) {
    for (const bool by_label :
         {true, false}) {  // An upsert names its table beside its row's alias.
      for (const TableRef* table : scope.tables) {
        const std::string& label = by_label ? table->label() : table->name;
        if (!equal_ignoring_case(label, name.qualifier) || (!by_label && table->id != 0)) continue;
        name.qualifier = label;
        tie(name, *table);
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
        tie(name, *table);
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

  Bound& bound_;
  std::string_view database_;
  const std::vector<std::string>& variables_;
  std::vector<std::string> row_aliases_;
  std::vector<ViewUse> views_;
  std::size_t expanded_ = 0;
  int view_depth_ = 0;
  int next_id_ = 0;
};

}  // namespace

Bound bind(Statement statement, const Catalog& catalog, std::string_view database) {
  Bound bound{std::move(statement), catalog};
  Binder(bound, database, {}).bind();
  return bound;
}

void bind(Program& program, const Catalog& catalog) {
  std::vector<std::string> variables;
  for (std::size_t i = 0; program.routine != nullptr && i < program.routine->parameters.size(); ++i)
    variables.push_back(program.routine->parameters[i].name);
  for_each_step(program.body, [&](const BodyStep& step) {
    if (step.kind == BodyStep::Kind::declaration) append(variables, step.variables);
  });
  const std::string& database =
      program.trigger != nullptr ? program.trigger->schema : program.routine->schema;
  rewrite_statements(program.body, [&](Statement& statement) {
    Bound bound{std::move(statement), catalog};
    Binder(bound, database, variables).bind();
    statement = std::move(bound.tree);
    if (program.problem.empty()) program.problem = bound.opaque;
  });
}

}  // namespace unknot::sql
