// Which tables a statement visits, and with which lock.

#include <utility>

#include "locking/planning/planner.hpp"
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

/// It names one row by a unique key. MariaDB reads that while it plans.
bool is_a_constant(const sql::Query& query) {
  const Table* table = query.from.size() == 1 ? query.from[0].definition : nullptr;
  std::vector<std::string> columns;
  for (const Expression* condition : sql::conjuncts_of(query.where)) {
    if (const sql::Row row = sql::equalities_in(*condition); row.size() == 1)
      columns.push_back(row[0].column);
  }
  return table != nullptr && table->unique_key_within(columns) != nullptr;
}

/// Whether its subqueries and functions wait for a row: they take one of its columns, or are what
/// one is compared with by IN, ANY or ALL. The others are run once, before any row is read.
bool is_for_each_row(const Expression& expression, const ServerVersion& version) {
  std::set<int> tables;
  std::set<int> sources;
  const auto note = [&](const Expression& part) {
    if (part.is(Expression::Kind::column)) sources.insert(part.source);
  };
  const auto is_a_list = [](const Expression& operand) {
    return operand.calls("any") || operand.calls("all") || operand.calls("some");
  };
  sql::walk(expression,
            {.expression =
                 [&](const Expression& part) {
                   if (!part.query.empty() || part.routine != nullptr ||
                       (part.is(sql::Operator::in) && !part.operands.back().query.empty() &&
                        !(version.mariadb && is_a_constant(part.operands.back().query[0]))) ||
                       std::ranges::any_of(part.operands, is_a_list))
                     sql::walk(part, {.expression = note});
                 },
             .table = [&](const sql::TableRef& table) { tables.insert(table.id); }});
  return !std::ranges::includes(tables, sources);
}

/// A server collects the rows first if it has to sort them, or is to change the index that it
/// walks. An outer join goes on without a row.
bool goes_row_by_row(const sql::Statement& statement, const JoinStep& step) {
  const auto is_outer = [](const sql::TableRef* table) {
    return table->join == sql::Join::left || table->join == sql::Join::right;
  };
  if (step.paths.empty() || step.in_subquery || sql::aggregates(statement.query) ||
      std::ranges::any_of(sql::flattened(statement.query.from), is_outer) ||
      (!statement.query.order_by.empty() && !step.paths[0].ordered))
    return false;
  if (statement.inserts()) return statement.into.definition != step.table->definition;
  return std::ranges::none_of(statement.assignments, [&](const sql::Assignment& assignment) {
    const auto has_it = [&](const Index* index) {
      return index != nullptr && index->has_column(assignment.target.name);
    };
    return has_it(step.paths[0].searches[0].index) ||
           has_it(step.table->definition->clustered_index());
  });
}

}  // namespace

Plan Planner::plan() && {
  const sql::Statement& statement = plan_.tree();
  if (statement.past_a_limit) is_past_a_limit(true);
  if (!statement.whole()) plan_.opaque = statement.cut ? "it is cut short" : statement.problem;
  note_opaque(plan_.statement.opaque);
  sql::walk(statement, {.expression =
                            [this](const Expression& part) {
                              plan_.depends_on_values |= part.is(sql::Operator::like);
                            },
                        .table =
                            [this](const sql::TableRef& table) {
                              next_source_ = std::max(next_source_, table.id + 1);
                            }});
  add_statement(statement);
  return std::move(plan_);
}

void Planner::note_opaque(std::string why) {
  if (plan_.opaque.empty()) plan_.opaque = std::move(why);
}

bool Planner::is_past_a_limit(bool is_past) {
  if (!is_past && plan_.accesses.size() < max_accesses) return false;
  plan_.past_a_limit = true;
  note_opaque("not all of its tables, triggers and cascades could be followed");
  return true;
}

void Planner::add_statement(const sql::Statement& statement) {
  if (is_past_a_limit(sql::tables_of(statement).size() > max_accesses)) return;
  const sql::Statement* outer = std::exchange(statement_, &statement);
  const Reading nested{Role::subquery, mode_of_reads()};
  if (statement.inserts()) {
    add_query(statement.query, {}, {Role::source, mode_of_reads()});
    for (const std::vector<Expression>& row : statement.rows) {
      for (const Expression& cell : row) add_subqueries(cell, {}, nested);
    }
    if (statement.into.is_table()) add_insert({});
  } else if (statement.verb == Verb::other) {
    for (const sql::Assignment& assignment : statement.assignments)
      add_subqueries(assignment.value, {}, nested);
  } else {
    add_query(statement.query, {}, {Role::named, mode_of_reads()});
  }
  statement_ = outer;
}

/// All but a SELECT share-lock what they read. READ COMMITTED spares just two kinds of statement.
/// A function's tables are opened by its caller, so under a SELECT it reads as that does.
std::optional<LockMode> Planner::mode_of_reads() const {
  const sql::Statement& statement = *statement_;
  if (statement.verb == Verb::select || in_a_select_) {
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
  if (is_past_a_limit(sql::flattened(query.from).size() > max_tables)) return;
  const bool is_outermost = &query == &statement_->query;
  const JoinOrder join = order_join(
      query, *statement_,
      {!is_outermost || has_semijoins(*statement_, session_.version), reading.wants_one_row},
      known);
  for (const Expression* condition : join.conditions) {
    if (!is_for_each_row(*condition, session_.version)) add_subqueries(*condition, known, reading);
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
    if (is_for_each_row(*condition, session_.version)) add_subqueries(*condition, known, reading);
  }
  for (const sql::SelectItem& item : query.items) add_subqueries(item.expression, known, reading);
  for (const sql::Ordering& item : query.order_by) add_subqueries(item.expression, known, reading);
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
    if (!operand.operands.empty() || !operand.query.empty() || operand.routine != nullptr)
      add_subqueries(operand, known, reading);
  }
  if (expression.routine != nullptr) add_call(expression);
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
  const sql::Query& query = *step.query;
  const bool is_alone = sql::flattened(query.from).size() == 1;
  if (is_alone && query.where && access.locks())
    access.where = std::make_shared<const Expression>(*query.where);
  if (query.limit && !query.offset) access.limit = query.limit->value;
  if (reading.wants_one_row && is_alone) access.limit = {sql::Value::Kind::number, "1"};
  if (step.paths.empty()) return access;
  const Path& path = step.paths[0];
  access.index = path.searches[0].index;
  access.search = path.searches[0].search;
  access.descending &= path.ordered;
  access.limited &= path.ordered || step.wanted.order.empty();
  access.drives = &query == &plan_.tree().query && goes_row_by_row(*statement_, step);
  access.semi_consistent = access.action == Action::update && is_alone && !session_.locks_gaps() &&
                           access.search != Search::unique &&
                           access.index == table.definition->clustered_index();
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
  const RowChange change = plan_.accesses[access].action == Action::update
                               ? update_of(access, rows, known)
                               : RowChange{.access = access, .before = rows, .when = When::found};
  plan_.accesses[access].changed = change.columns;
  plan_.accesses[access].assigned = change.assigned;
  add_triggers(change, true);
  add_change(change);
  add_triggers(change, false);
}

Plan plan_locks(sql::Statement statement, const Catalog& catalog, const Session& session) {
  return Planner(sql::bind(std::move(statement), catalog, session.database), session).plan();
}

}  // namespace unknot::locking
