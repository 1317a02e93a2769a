#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/building/parts.hpp"

namespace unknot::remedy {
namespace {

using locking::OriginKind;
using locking::Trace;

struct Side {
  const Transaction& printed;
  const Lock& awaited;
  ParsedStep waiting;
  locking::PlannedStatement planned;  ///< As it is printed.
};

sql::ReadLock read_lock_for(LockMode mode) {
  return mode == LockMode::shared ? sql::ReadLock::shared : sql::ReadLock::exclusive;
}

sql::Row key_of(const Lock& lock) {
  return lock.key() != nullptr ? locking::row_of(lock.key()->parts) : sql::Row();
}

/// Values that lead to the locked record, through the locked index if the dump has them all.
sql::Row way_to(const Lock& lock, const locking::PlannedStatement& waiting) {
  sql::Row known = key_of(lock);
  if (!known.empty() && known.size() == lock.key()->parts.size()) return known;
  Lock undumped = lock;
  undumped.records.clear();
  known = locking::wanted_by(waiting, undumped).hints;
  if (known.empty()) throw Missing(fmt::format("nothing says which {} row is locked", lock.table));
  return known;
}

/// A server that prints `?` still dumps the record. Returns whether there was any.
bool fill_in_values(sql::Statement& statement, const sql::Row& key) {
  bool found = false;
  const auto is_open = [](const sql::Expression& part) {
    return part.is(sql::Expression::Kind::literal) && !part.value.known();
  };
  sql::rewrite(statement, {.expression = [&](sql::Expression& part) {
                 if (part.is(sql::Operator::equal) && is_open(part.operands[1])) {
                   const sql::Value* value = value_in(key, part.operands[0].name);
                   found = true;
                   if (value != nullptr) part.operands[1].value = *value;
                 } else if (is_open(part)) {
                   found = true;
                   part.value = {sql::Value::Kind::number, "1"};
                 }
               }});
  return found;
}

ParsedStep waiting_statement(const Transaction& printed, const Lock& awaited,
                             const locking::PlannedStatement& planned,
                             std::vector<std::string>& assumptions) {
  ParsedStep step{std::string(printed.text())};
  if (!printed.statement_cut && !step.is(sql::Verb::other)) {
    if (!step.statement.whole() || !fill_in_values(step.statement, key_of(awaited))) return step;
    assumptions.push_back(fmt::format(
        "T{}'s values were printed as ?; the key is the locked record's, and any other is 1",
        printed.number));
    return ParsedStep(step.statement);
  }
  if (awaited.kind == LockKind::insert_intention || awaited.kind == LockKind::table) {
    throw Missing(fmt::format("the report lacks the whole of T{}'s statement", printed.number));
  }
  assumptions.push_back(fmt::format(
      "T{}'s statement is cut short, so a locking read of the same row stands in for it",
      printed.number));
  return ParsedStep(
      select_of(awaited.table, way_to(awaited, planned), read_lock_for(awaited.mode)));
}

sql::Row inserted_row(const Side& side, const Table* table) {
  const sql::Statement& insert = side.waiting.statement;
  if (insert.rows.empty())
    throw Missing(fmt::format("T{} waits to insert, but its statement does not say what",
                              side.printed.number));
  sql::Row row;
  for (std::size_t i = 0; i < insert.rows[0].size(); ++i) {
    const bool in_table = insert.columns.empty() && table != nullptr && i < table->columns.size();
    if (i >= insert.columns.size() && !in_table)
      throw Missing("an INSERT does not name its columns");
    if (const sql::Value& value = insert.rows[0][i].value; value.known())
      row.push_back({lowered(in_table ? table->columns[i].name : insert.columns[i]), value});
  }
  return row;
}

/// A search for the row that `inserter` is about to insert, which is not there yet.
sql::Statement search_of_gap(const Side& inserter, const Schema& schema, LockMode mode) {
  const Table* table = schema.table(inserter.awaited.table, inserter.awaited.schema.value_or(""));
  const Index* index =
      table != nullptr ? table->index(inserter.awaited.index.value_or("")) : nullptr;
  if (index == nullptr)
    throw Missing(
        fmt::format("the columns of index {} are not known", inserter.awaited.index.value_or("")));
  const sql::Row row = inserted_row(inserter, table);
  sql::Row key;
  for (const std::string& column : index->columns()) {
    const auto value = std::ranges::find(row, lowered(column), &sql::Binding::column);
    if (value == row.end()) break;
    key.push_back(*value);
  }
  if (key.empty()) throw Missing("the inserted row has no value for the locked index");
  return select_of(table->name, key, read_lock_for(mode));
}

/// The holder's own upsert, aimed at the record that it has locked.
sql::Statement upsert_of_record(const Side& holder, const Lock& lock, const Schema& schema) {
  const Table* table = schema.table(lock.table, lock.schema.value_or(""));
  if (lock.key() == nullptr || table == nullptr)
    throw Missing("nothing says which key an earlier upsert met");
  const sql::Row existing = key_of(lock);
  sql::Row row = inserted_row(holder, table);
  const Index* primary = table->clustered_index();
  for (sql::Binding& cell : row) {
    const auto same = std::ranges::find(existing, cell.column, &sql::Binding::column);
    const auto number = to_number<long long>(cell.value.text);
    if (same != existing.end()) {
      cell.value = same->value;
    } else if (primary != nullptr && number &&
               equal_ignoring_case(primary->parts.back().column, cell.column)) {
      cell.value.text = std::to_string(*number - 1);  // It was another row than the one that waits.
    }
  }
  const sql::Statement insert = insert_of(table->name, {row});
  sql::Statement upsert = holder.waiting.statement;
  upsert.columns = insert.columns;
  upsert.rows = insert.rows;
  return upsert;
}

/// With any value in the other columns that need one.
sql::Statement insert_with(const Table& table, sql::Row row) {
  for (const Column& column : table.columns) {
    if (!column.nullable && !column.has_default && !column.auto_increment &&
        value_in(row, column.name) == nullptr)
      row.push_back({column.name, any_value(column)});
  }
  return insert_of(table.name, {row});
}

/// An insert of a row of `child` that refers to the locked one.
std::optional<sql::Statement> insert_of_child(const Lock& lock, const Table* child) {
  // Unless the server numbers them, its rows would collide.
  if (child == nullptr || std::ranges::none_of(child->columns, &Column::auto_increment))
    return std::nullopt;
  sql::Row row = key_of(lock);
  for (const ForeignKey& key : child->foreign_keys) {
    if (!equal_ignoring_case(key.parent, lock.table) || key.columns.size() != row.size()) continue;
    for (std::size_t i = 0; i < row.size(); ++i) row[i].column = key.columns[i];
    return insert_with(*child, row);
  }
  return std::nullopt;
}

/// Stands in for what a side ran before, by the kinds of statement that can have left its lock.
class EarlierStatement {
 public:
  EarlierStatement(Pattern pattern, const Side& holder, const Side& waiter, const Schema& schema)
      : pattern_(pattern),
        holder_(holder),
        waiter_(waiter),
        lock_(waiter.awaited),
        schema_(schema) {
    const auto& holds = holder.printed.holds;
    const auto held =
        std::ranges::find_if(holds, [&](const Lock& own) { return blocks(own, lock_); });
    const bool shares =
        pattern == Pattern::lock_upgrade ||
        (holder.waiting.is(sql::Verb::select) && holder.awaited.mode == LockMode::shared);
    if (shares && lock_.mode != LockMode::shared) mode_ = LockMode::shared;
    if (held != holds.end()) mode_ = held->mode;
    wanted_ = locking::wanted_by(waiter.planned, lock_);
    wanted_.blocker = mode_;
    origins_ = locking::origins_of(
        {holder.printed, holder.planned, held == holds.end() ? nullptr : &*held}, lock_, wanted_,
        schema);
  }

  /// Nothing, if its waiting statement takes the lock by itself.
  [[nodiscard]] std::optional<sql::Statement> find() const {
    if (origins_.earlier.empty() || lock_.kind == LockKind::table ||
        (pattern_ == Pattern::index_order && !lock_.on_clustered_index()))
      return std::nullopt;
    if (wanted_.is_gap()) {
      if (pattern_ == Pattern::duplicate_key) return upsert_of_record(holder_, lock_, schema_);
      return search_of_gap(same_target(lock_, holder_.awaited) ? holder_ : waiter_, schema_, mode_);
    }
    for (const auto& [kind, child] : origins_.earlier) {
      auto insert = kind == OriginKind::parent_check
                        ? insert_of_child(lock_, schema_.table(child, lock_.schema.value_or("")))
                        : std::nullopt;
      if (insert) return insert;
    }
    const Table* table = schema_.table(lock_.table, lock_.schema.value_or(""));
    if (origins_.trace == Trace::inserted && table != nullptr && lock_.key() != nullptr &&
        !waiter_.waiting.statement.inserts()) {
      sql::Row row = key_of(lock_);
      append(row, locking::row_of(lock_.key()->rest));
      return insert_with(*table, row);
    }
    return write_or_read();
  }

 private:
  [[nodiscard]] sql::Statement write_or_read() const {
    // Where both sides run one piece of code, the holder ran what the waiter is running now.
    const locking::LockRequest* request =
        locking::awaited_request(waiter_.planned, waiter_.printed);
    const bool same_work =
        mode_ == LockMode::exclusive && waiter_.waiting.statement.writes() && request != nullptr &&
        pattern_ != Pattern::index_order &&
        waiter_.planned.plan->access_of(*request).is_in_text() &&
        waiter_.planned.plan->access_of(*request).action != locking::Action::read;
    if (same_work) return waiter_.waiting.statement;
    const sql::Row row = way_to(lock_, waiter_.planned);
    const bool loops = has(origins_.earlier, locking::Origin{OriginKind::update}) &&
                       holder_.waiting.keyed() && holder_.waiting.is(sql::Verb::update) &&
                       holder_.waiting.uses(lock_.table) && pattern_ == Pattern::opposite_order;
    if (!loops) return select_of(lock_.table, row, read_lock_for(mode_));
    sql::Statement own = holder_.waiting.statement;
    own.query.where = sql::condition_for(row);
    return own;
  }

  Pattern pattern_;
  const Side& holder_;
  const Side& waiter_;
  const Lock& lock_;
  const Schema& schema_;
  LockMode mode_ = LockMode::exclusive;
  locking::WantedLock wanted_;
  locking::Origins origins_;
};

/// Inserts of one key each keep a shared lock if the insert before them is rolled back.
bool follows_a_rollback(const Deadlock& deadlock, const std::vector<Side>& sides) {
  return deadlock.pattern == Pattern::duplicate_key &&
         std::ranges::all_of(sides, [](const Side& side) {
           return side.waiting.is(sql::Verb::insert) && !side.waiting.statement.upsert &&
                  side.awaited.mode == LockMode::exclusive;
         });
}

}  // namespace

void actors_from_report(const Deadlock& deadlock, const locking::LockModel& model,
                        Scenario& scenario) {
  std::vector<Side> sides;
  for (const Transaction& printed : deadlock.report.transactions) {
    if (!printed.waits_for)
      throw Missing(fmt::format("the report lacks the lock that T{} waits for", printed.number));
    const locking::PlannedStatement planned = model.plan(
        printed.text(), locking::session_of(deadlock.report, model), printed.statement_cut);
    sides.push_back({printed, *printed.waits_for,
                     waiting_statement(printed, *printed.waits_for, planned, scenario.assumptions),
                     planned});
  }
  const bool after_rollback = follows_a_rollback(deadlock, sides);
  std::vector<std::size_t> prepared;
  std::vector<std::size_t> unprepared;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const Side& waiter = sides[(i + sides.size() - 1) % sides.size()];
    const auto edge = std::ranges::find(deadlock.edges, waiter.printed.number, &Edge::from);
    const bool holds_nothing = after_rollback || (edge != deadlock.edges.end() && edge->queued);
    const auto earlier =
        holds_nothing ? std::nullopt
                      : EarlierStatement(deadlock.pattern, sides[i], waiter, model.schema()).find();
    const std::string name = fmt::format("T{}", sides[i].printed.number);
    TransactionSteps transaction{sides[i].waiting.step, {StepKind::commit}};
    if (earlier) {
      const bool as_sent = *earlier == waiter.waiting.statement;
      const std::string text = as_sent ? waiter.waiting.step.text : sql::to_sql(*earlier);
      transaction.insert(transaction.begin(), {StepKind::sql, text});
      scenario.assumptions.push_back(
          fmt::format("no log shows how {} got its lock; it is taken to have run: {}", name,
                      shortened(squeezed(text), 200)));
    }
    (earlier ? prepared : unprepared).push_back(i);
    scenario.actors.push_back({name, name, {transaction}});
  }
  if (after_rollback) {
    prepared = {sides.size()};
    scenario.actors.push_back({"T0", "T0", {{sides[0].waiting.step, {StepKind::rollback}}}});
    scenario.assumptions.emplace_back(
        "a transaction that is not printed, T0, inserted the same key first and rolled back");
  }
  for (const auto* turn : {&prepared, &unprepared, &prepared})
    scenario.schedule.insert(scenario.schedule.end(), turn->begin(), turn->end());
  if (deadlock.report.layout == Layout::last_hop)
    scenario.assumptions.emplace_back(
        "the cycle has only the two transactions that the server printed");
}

}  // namespace unknot::remedy
