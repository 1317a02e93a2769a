// The waiting statement, where the server printed less than all of it.

#include <fmt/core.h>

#include "remedy/building/history.hpp"
#include "remedy/building/population.hpp"
#include "remedy/building/values.hpp"
#include "sql/binder.hpp"

namespace unknot::remedy {
namespace {

using sql::Expression;

bool is_whole(const Expression& expression) {
  bool whole = true;
  sql::walk(expression, {.expression = [&](const Expression& part) {
              whole &= !part.is(Expression::Kind::missing);
            }});
  return whole;
}

/// Gives values to what the text leaves open: a `?`, a trigger's NEW.x, a procedure's variable. One
/// that is compared with a column or put in one takes the locked record's. Returns whether there
/// was any.
class Filler {
 public:
  Filler(const ReportedSide& side, sql::Statement& statement)
      : table_(side.table()), statement_(statement) {
    if (side.awaited.record() != nullptr && side.awaited.kind != LockKind::insert_intention)
      record_ = cells_of(*side.awaited.record());
    variables_ = sql::bind(statement, side.catalog, side.session.database).unknown_columns;
  }

  bool fill() {
    for (std::vector<Expression>& row : statement_.rows) {
      for (std::size_t i = 0; i < std::min(row.size(), statement_.columns.size()); ++i)
        fill(row[i], statement_.columns[i]);
    }
    sql::rewrite(statement_, {.expression = [&](Expression& part) {
                   if (part.is(sql::Operator::equal) || part.is(sql::Operator::null_safe_equal) ||
                       part.is(sql::Operator::in))
                     fill(part.operands.at(1), part.operands[0].name);
                   fill(part, "");
                 }});
    return found_;
  }

 private:
  [[nodiscard]] bool is_open(const Expression& part) const {
    if (part.is(Expression::Kind::literal)) return !part.value.known();
    return part.is(Expression::Kind::column) &&
           (has_name({"new", "old"}, part.qualifier) ? sql::is_of_a_trigger(statement_)
                                                     : has_name(variables_, part.name));
  }

  void fill(Expression& part, const std::string& column) {
    if (part.calls("name_const") && part.operands.size() == 2) part = Expression(part.operands[1]);
    if (!is_open(part)) return;
    found_ = true;
    const sql::Value* known = value_in(record_, column);
    const Column* target = table_.column(column);
    const sql::Value any = target != nullptr && target->family > TypeFamily::bit
                               ? any_value(*target)
                               : sql::Value{sql::Value::Kind::number, "1"};
    part = sql::literal(known != nullptr ? *known : any);
  }

  const Table& table_;
  sql::Statement& statement_;
  sql::Row record_;
  std::vector<std::string> variables_;
  bool found_ = false;
};

/// The rows before the cut are enough; if there is none, the first is made whole.
void complete_insert(sql::Statement& insert, const ReportedSide& side) {
  const Table* table = side.catalog.table(insert.into.name, side.session.database);
  if (table == nullptr || insert.from_select)
    throw Missing(fmt::format("the report lacks too much of {}'s statement", side.name()));
  if (insert.rows.empty()) {
    const sql::Statement whole =
        insert_with(*table, table == &side.table() ? side.key() : sql::Row());
    insert.columns = whole.columns;
    insert.rows = whole.rows;
  }
  insert = sql::bind(std::move(insert), side.catalog, side.session.database).tree;
  std::vector<Expression>& last = insert.rows.back();
  if (insert.rows.size() > 1 && (last.size() < insert.columns.size() || !is_whole(last.back())))
    insert.rows.pop_back();
  std::vector<Expression>& row = insert.rows.back();
  row.resize(insert.columns.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Column* column = table->column(insert.columns[i]);
    if (!is_whole(row[i]) || (row[i].is(Expression::Kind::literal) && !row[i].value.known()))
      row[i] = sql::literal(column != nullptr ? any_value(*column)
                                              : sql::Value{sql::Value::Kind::null, "NULL"});
  }
}

/// What is left of its WHERE, with the locked key in place of the rest.
void complete_search(sql::Statement& statement, const ReportedSide& side,
                     const ReportedSide* waiter) {
  std::optional<Expression> where;
  if (sql::tables_of(statement).size() != 1) {
    statement = {.verb = statement.verb, .query = read_of(select_of(side.table().name, {})).query};
  } else if (!statement.query.order_by.empty()) {
    where = statement.query.where;
  }
  const std::vector<const Expression*> conditions = sql::conjuncts_of(statement.query.where);
  for (const Expression* condition : where ? std::vector<const Expression*>() : conditions) {
    if (condition != conditions.back() ||
        (is_whole(*condition) && !sql::equalities_in(*condition).empty()))
      sql::add_condition(where, *condition);
  }
  // One that holds an entry of an index and waits for a row has most likely come through that
  // index.
  const bool came_by_index =
      waiter != nullptr && &waiter->table() == &side.table() && side.awaited.on_clustered_index() &&
      !waiter->awaited.on_clustered_index() && waiter->awaited.kind != LockKind::insert_intention;
  if (!where) where = sql::condition_for(came_by_index ? waiter->key() : side.key());
  if (!where)
    throw Missing(fmt::format("the report lacks too much of {}'s statement", side.name()));
  statement.query.where = where;
  statement.query.order_by.clear();
  statement.query.limit.reset();
  if (statement.verb == sql::Verb::select) {
    statement =
        read_of(statement, side.awaited.mode == LockMode::shared ? sql::ReadLock::shared
                                                                 : sql::ReadLock::exclusive);
  } else if (statement.verb == sql::Verb::update && statement.assignments.empty()) {
    const Expression column = sql::column(side.table().columns.back().name);
    statement.assignments.push_back({column, column});
  }
}

void drop_cut_assignments(sql::Statement& statement) {
  std::erase_if(statement.assignments, [](const sql::Assignment& assignment) {
    return !is_whole(assignment.value) ||
           (assignment.value.is(Expression::Kind::literal) && !assignment.value.value.known());
  });
}

History history_of(const sql::Statement& statement, int cost, Remarks assumptions) {
  return {.statements = {{.text = sql::to_sql(statement)}},
          .cost = cost,
          .assumptions = std::move(assumptions)};
}

std::vector<History> completions_of(sql::Statement statement, const ReportedSide& side,
                                    const ReportedSide* waiter) {
  drop_cut_assignments(statement);
  statement.cut = false;
  statement.problem.clear();
  if (statement.inserts()) {
    complete_insert(statement, side);
  } else {
    complete_search(statement, side, waiter);
  }
  Filler(side, statement).fill();
  const auto completed = [&](int cost) {
    return history_of(statement, cost,
                      {fmt::format("{}'s statement is cut short, and is taken to be: {}",
                                   side.name(), shortened(squeezed(sql::to_sql(statement)), 200))});
  };
  if (statement.verb != sql::Verb::insert || !statement.assignments.empty()) return {completed(0)};
  // A plain INSERT checks for a duplicate with a shared lock.
  const bool checks_exclusively =
      side.awaited.mode == LockMode::exclusive && side.awaited.kind != LockKind::insert_intention;
  std::vector<History> both;
  if (!statement.upsert) both.push_back(completed(checks_exclusively ? 4 : 0));
  const Expression column = sql::column(statement.columns.back());
  statement.assignments.push_back({column, column});
  statement.upsert = true;
  both.push_back(completed(checks_exclusively ? 0 : 1));
  return both;
}

}  // namespace

sql::Row ReportedSide::key() const {
  sql::Row known = awaited.key() != nullptr ? locking::row_of(awaited.key()->parts) : sql::Row();
  if (!known.empty()) return known;
  Lock undumped = awaited;
  undumped.records.clear();
  undumped.kind = LockKind::record;
  return locking::wanted_by(
             locking::LockModel(catalog).plan(printed.text(), session, printed.statement_cut),
             undumped)
      .hints;
}

std::vector<History> waiting_statements(const ReportedSide& side, const ReportedSide* waiter) {
  const std::string text(side.printed.text());
  sql::Statement statement = sql::parse_statement(text, side.printed.statement_cut);
  if (statement.verb == sql::Verb::other)
    throw Missing(fmt::format(
        "the report lacks {}'s statement, or it is one that cannot be replayed", side.name()));
  std::vector<History> histories;
  const bool is_cut = !statement.whole() || side.printed.statement_cut;
  if (is_cut) {
    histories = completions_of(std::move(statement), side, waiter);
  } else if (Filler(side, statement).fill()) {
    histories = {history_of(statement, 0,
                            {fmt::format("the report lacks some of {}'s values; the key is the "
                                         "locked record's, and any other is made up",
                                         side.name())})};
  } else {
    histories = {{.statements = {{.text = text}}}};
  }
  append(histories, with_each_index(histories[0], side));
  for (History& history : histories)
    history.statements[0].wording = {is_cut ? Evidence::cut_short : Evidence::logged, text};
  return histories;
}

}  // namespace unknot::remedy
