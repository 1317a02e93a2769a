// Which tables a statement visits, and with which lock.

#include <utility>

#include "locking/planning/planner.hpp"
#include "sql/names.hpp"
#include "sql/outline.hpp"

namespace unknot::locking {
namespace {

using sql::Expression;
using sql::Verb;

/// A server refuses a join of more.
constexpr std::size_t max_tables = 61;

const sql::LockingClause* clause_for(const sql::TableRef& table, const sql::Query& query) {
  const auto found = std::ranges::find_if(query.locking, [&](const sql::LockingClause& clause) {
    return clause.of.empty() || has_name(clause.of, table.label());
  });
  return found == query.locking.end() ? nullptr : &*found;
}

bool is_on_one_table(const sql::Statement& statement) {
  return sql::flattened(statement.query.from).size() == 1 && statement.deleted.empty();
}

/// Older servers run an UPDATE or DELETE of one table without their optimiser for joins.
bool has_semijoins(const sql::Statement& statement, const ServerVersion& version) {
  const sql::Query& query = statement.query;
  if ((statement.verb != Verb::update && statement.verb != Verb::remove) ||
      !is_on_one_table(statement))
    return true;
  return version.number >= (version.mariadb ? 110100 : 80021) && query.order_by.empty() &&
         !query.limit;
}

/// Whether it has a subquery that takes a column of the rows around it.
bool is_correlated(const Expression& expression) {
  std::set<int> tables;
  std::set<int> sources;
  const auto note = [&](const Expression& part) {
    if (part.is(Expression::Kind::column)) sources.insert(part.source);
  };
  sql::walk(expression, {.expression =
                             [&](const Expression& part) {
                               if (!part.query.empty()) sql::walk(part, {.expression = note});
                             },
                         .table = [&](const sql::TableRef& table) { tables.insert(table.id); }});
  return !std::ranges::includes(tables, sources);
}

}  // namespace

void Planner::add_statement(sql::Statement statement) {
  plan_.complete &= statement.whole() && statement.command != sql::Command::opaque;
  if (sql::tables_of(statement).size() > max_accesses) {
    plan_.complete = false;
    return;
  }
  sql::resolve_names(statement, schema_, session_.database);
  sql::walk(statement, {.expression = [this](const Expression& part) {
              plan_.depends_on_values |= part.is(sql::Operator::like) && triggers_.empty();
            }});
  const sql::Statement* outer = std::exchange(statement_, &statement);
  const Reading nested{Role::subquery, mode_of_reads()};
  if (statement.inserts()) {
    add_query(statement.query, {}, {Role::source, mode_of_reads()});
    for (const std::vector<Expression>& row : statement.rows) {
      for (const Expression& cell : row) add_subqueries(cell, {}, nested);
    }
    add_insert({});
  } else if (statement.verb == Verb::other) {
    for (const sql::Assignment& assignment : statement.assignments)
      add_subqueries(assignment.value, {}, nested);
  } else {
    add_query(statement.query, {}, {Role::named, mode_of_reads()});
  }
  statement_ = outer;
}

/// All but a SELECT share-lock what they read. READ COMMITTED spares just two kinds of statement.
std::optional<LockMode> Planner::mode_of_reads() const {
  const sql::Statement& statement = *statement_;
  if (statement.verb == Verb::select) {
    if (session_.isolation != Isolation::serializable) return std::nullopt;
  } else if (!session_.locks_gaps()) {
    if (statement.from_select || (statement.verb == Verb::update && is_on_one_table(statement)))
      return std::nullopt;
  }
  return LockMode::shared;
}

void Planner::add_query(const sql::Query& query, Known known, Reading reading) {
  for (const sql::TableRef& common : query.with) reading.common_tables.push_back(&common);
  for (const sql::Query& branch : query.branches) add_query(branch, known, reading);
  if (sql::flattened(query.from).size() > max_tables || plan_.accesses.size() > max_accesses) {
    plan_.complete = false;
    return;
  }
  const bool is_outermost = &query == &statement_->query;
  const JoinOrder join = order_join(
      query, *statement_,
      {!is_outermost || has_semijoins(*statement_, session_.version), reading.wants_one_row},
      known);
  for (const Expression* condition : join.conditions) {
    if (!is_correlated(*condition)) add_subqueries(*condition, known, reading);
  }
  std::vector<std::size_t> written;
  for (const JoinStep& step : join.steps) {
    if (!step.table->is_table()) {
      add_derived(*step.table, known, reading);
      continue;
    }
    const std::size_t access = add_access(access_for(step, reading));
    add_search(access, step);
    if (plan_.accesses[access].action != Action::read) written.push_back(access);
  }
  for (const Expression* condition : join.conditions) {
    if (is_correlated(*condition)) add_subqueries(*condition, known, reading);
  }
  for (const sql::SelectItem& item : query.items) add_subqueries(item.expression, known, reading);
  if (query.having) add_subqueries(*query.having, known, reading);
  if (is_outermost && !statement_->inserts()) {
    for (const sql::Assignment& assignment : statement_->assignments)
      add_subqueries(assignment.value, known, reading);
  }
  for (const std::size_t access : written) add_write(access, known);
}

void Planner::add_derived(const sql::TableRef& table, const Known& known, Reading reading) {
  const sql::TableRef* definition = &table;
  for (const sql::TableRef* common : reading.common_tables) {
    if (table.is_common_table && equal_ignoring_case(common->alias, table.name))
      definition = common;
  }
  if (definition->query.empty() || has(expanding_, definition)) return;
  if (reading.role == Role::named) reading.role = Role::subquery;
  reading.wants_one_row = false;
  expanding_.push_back(definition);
  add_query(definition->query[0], known, std::move(reading));
  expanding_.pop_back();
}

void Planner::add_subqueries(const Expression& expression, const Known& known, Reading reading) {
  reading.role = Role::subquery;
  for (const sql::Query& query : expression.query) add_query(query, known, reading);
  reading.wants_one_row = expression.calls("exists");
  for (const Expression& operand : expression.operands) {
    if (!operand.operands.empty() || !operand.query.empty())
      add_subqueries(operand, known, reading);
  }
}

Access Planner::access_for(const JoinStep& step, const Reading& reading) const {
  const sql::TableRef& table = *step.table;
  Access access{.schema = table.schema,
                .table = table.name,
                .definition = table.definition,
                .role = step.in_subquery ? Role::subquery : reading.role,
                .mode = reading.mode,
                .filter = step.wanted.filter,
                .source = table.id,
                .descending = step.descending,
                .limited = step.wanted.limited};
  if (step.query == &statement_->query && sql::writes_to(*statement_, table)) {
    access.action = statement_->verb == Verb::update ? Action::update : Action::remove;
    access.mode = LockMode::exclusive;
  } else if (const sql::LockingClause* clause = clause_for(table, *step.query)) {
    access.mode = clause->mode == sql::ReadLock::shared ? LockMode::shared : LockMode::exclusive;
    access.waiting = clause->waiting;
  }
  if (step.paths.empty()) return access;
  const Path& path = step.paths[0];
  access.index = path.searches[0].index;
  access.search = path.searches[0].search;
  access.descending &= path.ordered;
  access.limited &= path.ordered || step.wanted.order.empty();
  const auto is_whole_key = [&](const Path& other) {
    const IndexSearch& search = other.searches[0];
    return !other.reordered && search.search == Search::equality &&
           search.ranges[0].size() == search.index->parts.size();
  };
  access.may_merge =
      path.searches.front().index != path.searches.back().index ||
      (access.search != Search::unique && std::ranges::count_if(step.paths, is_whole_key) > 1);
  return access;
}

void Planner::add_write(std::size_t access, const Known& known) {
  const KeyRanges rows = plan_.accesses[access].filter;
  const Change change = plan_.accesses[access].action == Action::update
                            ? update_of(access, rows, known)
                            : Change{.access = access, .before = rows, .when = When::found};
  plan_.accesses[access].changed = change.columns;
  add_triggers(change, true);
  add_change(change);
  add_triggers(change, false);
}

Plan plan_locks(sql::Statement statement, const Schema& schema, const Session& session) {
  Planner planner(schema, session);
  planner.add_statement(std::move(statement));
  return planner.finish();
}

}  // namespace unknot::locking
