#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/building/parts.hpp"

namespace unknot::remedy {
namespace {

struct Side {
  const Transaction& printed;
  const Lock& awaited;
  ParsedStep waiting;
};

std::string locking_read(std::string_view table, const std::string& where, LockMode mode) {
  return fmt::format("SELECT * FROM {} WHERE {} {}", sql::readable_name(table), where,
                     mode == LockMode::shared ? "LOCK IN SHARE MODE" : "FOR UPDATE");
}

/// A condition that reaches the locked record through the locked index.
std::string condition_for(const Lock& lock, const sql::Statement& statement) {
  const Key* key = lock.key();
  const std::vector<sql::Binding> known =
      key != nullptr ? bindings_of(key->parts) : std::vector<sql::Binding>();
  if (key != nullptr && !known.empty() && known.size() == key->parts.size())
    return sql::to_sql(known);
  if (statement.uses(lock.table) && !statement.equalities.empty() &&
      statement.bindings().size() == statement.equalities.size()) {
    return sql::to_sql(statement.equalities);
  }
  throw Missing(fmt::format("nothing says which {} row is locked", lock.table));
}

/// A server that prints `?` still dumps the record.
std::string with_values(const std::string& text, const Lock& awaited) {
  const std::vector<sql::Binding> known =
      awaited.key() != nullptr ? bindings_of(awaited.key()->parts) : std::vector<sql::Binding>();
  const std::vector<sql::Token> tokens = sql::tokenize(text);
  std::string result;
  std::size_t copied = 0;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i].kind != sql::TokenKind::placeholder) continue;
    const auto binding =
        std::ranges::find(known, lowered(tokens[i - 2].unquoted()), &sql::Binding::column);
    const auto at = static_cast<std::size_t>(tokens[i].text.data() - text.data());
    result += text.substr(copied, at - copied) +
              (binding != known.end() && tokens[i - 1].is("=") ? sql::to_sql(binding->value) : "1");
    copied = at + 1;
  }
  return result + text.substr(copied);
}

std::string waiting_statement(const Transaction& printed, const Lock& awaited,
                              std::vector<std::string>& assumptions) {
  const std::string text = printed.statement.value_or("");
  const sql::Statement statement = sql::parse_statement(text);
  if (!printed.statement_cut && statement.verb != sql::Verb::other) {
    std::string filled = with_values(text, awaited);
    if (filled != text)
      assumptions.push_back(fmt::format(
          "T{}'s values were printed as ?; the key is the locked record's, and any other is 1",
          printed.number));
    return filled;
  }
  if (awaited.kind == LockKind::insert_intention || awaited.kind == LockKind::table) {
    throw Missing(fmt::format("the report lacks the whole of T{}'s statement", printed.number));
  }
  assumptions.push_back(fmt::format(
      "T{}'s statement is cut short, so a locking read of the same row stands in for it",
      printed.number));
  return locking_read(awaited.table, condition_for(awaited, statement), awaited.mode);
}

std::vector<sql::Binding> inserted_row(const Side& side, const Table* table) {
  const sql::Statement& insert = side.waiting.statement;
  if (insert.rows.empty())
    throw Missing(fmt::format("T{} waits to insert, but its statement does not say what",
                              side.printed.number));
  std::vector<sql::Binding> row;
  for (std::size_t i = 0; i < insert.rows[0].size(); ++i) {
    const bool in_table = insert.columns.empty() && table != nullptr && i < table->columns.size();
    if (i >= insert.columns.size() && !in_table)
      throw Missing("an INSERT does not name its columns");
    if (insert.rows[0][i].known())
      row.push_back(
          {in_table ? lowered(table->columns[i].name) : insert.columns[i], insert.rows[0][i]});
  }
  return row;
}

/// A search for the row that `inserter` is about to insert, which is not there yet.
std::string search_of_gap(const Side& inserter, const Schema& schema, LockMode mode) {
  const Table* table = schema.table(inserter.awaited.table, inserter.awaited.schema.value_or(""));
  const Index* index =
      table != nullptr ? table->index(inserter.awaited.index.value_or("")) : nullptr;
  if (index == nullptr)
    throw Missing(
        fmt::format("the columns of index {} are not known", inserter.awaited.index.value_or("")));
  const std::vector<sql::Binding> row = inserted_row(inserter, table);
  std::vector<sql::Binding> key;
  for (const std::string& column : index->columns()) {
    const auto value = std::ranges::find(row, lowered(column), &sql::Binding::column);
    if (value == row.end()) break;
    key.push_back(*value);
  }
  if (key.empty()) throw Missing("the inserted row has no value for the locked index");
  return locking_read(table->name, sql::to_sql(key), mode);
}

/// The holder's own upsert, aimed at the record that it has locked.
std::string upsert_of_record(const Side& holder, const Lock& lock, const Schema& schema) {
  const Table* table = schema.table(lock.table, lock.schema.value_or(""));
  if (lock.key() == nullptr || table == nullptr)
    throw Missing("nothing says which key an earlier upsert met");
  const std::vector<sql::Binding> existing = bindings_of(lock.key()->parts);
  std::vector<sql::Binding> row = inserted_row(holder, table);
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
  const std::vector<sql::Token> tokens = sql::tokenize(holder.waiting.step.text);
  const std::string insert = insert_of(table->name, row);
  if (holder.waiting.is(sql::Verb::replace)) return "REPLACE" + insert.substr(insert.find(' '));
  return fmt::format("{} {}", insert,
                     sql::text_of(sql::after(tokens, sql::find_top_level(tokens, {"on"}))));
}

/// A row of `child` that refers to `parent`, with any value in the other columns that need one.
std::vector<sql::Binding> child_row(const Table& child, const ForeignKey& key,
                                    const std::vector<sql::Binding>& parent) {
  std::vector<sql::Binding> row;
  row.reserve(child.columns.size());
  for (std::size_t i = 0; i < parent.size(); ++i) row.push_back({key.columns[i], parent[i].value});
  for (const Column& column : child.columns) {
    const bool needed = !column.nullable && !column.has_default && !column.auto_increment &&
                        !has(key.columns, column.name);
    if (needed) row.push_back({column.name, any_value(column)});
  }
  return row;
}

/// An insert of a child of the locked row, if the schema has a foreign key to it.
std::optional<std::string> insert_of_child(const Lock& lock, const Schema& schema) {
  const std::vector<sql::Binding> parent =
      lock.key() != nullptr ? bindings_of(lock.key()->parts) : std::vector<sql::Binding>();
  for (const Table& child : schema.tables) {
    // Unless the server numbers them, its rows would collide.
    if (std::ranges::none_of(child.columns, &Column::auto_increment)) continue;
    for (const ForeignKey& key : child.foreign_keys) {
      if (equal_ignoring_case(key.parent, lock.table) && key.columns.size() == parent.size()) {
        return insert_of(child.name, child_row(child, key, parent));
      }
    }
  }
  return std::nullopt;
}

LockMode mode_held(const Deadlock& deadlock, const Side& holder, const Side& waiter) {
  const auto held = std::ranges::find_if(
      holder.printed.holds, [&](const Lock& lock) { return blocks(lock, waiter.awaited); });
  if (held != holder.printed.holds.end()) return held->mode;
  const bool only_reads =
      holder.waiting.is(sql::Verb::select) && holder.awaited.mode == LockMode::shared;
  const bool shares = only_reads || deadlock.pattern == Pattern::lock_upgrade;
  return shares && waiter.awaited.mode != LockMode::shared ? LockMode::shared : LockMode::exclusive;
}

/// What `holder` ran before, if its waiting statement cannot have taken the lock by itself.
std::optional<std::string> earlier_statement(const Deadlock& deadlock, const Side& holder,
                                             const Side& waiter, const Schema& schema) {
  const Lock& lock = waiter.awaited;
  const LockMode mode = mode_held(deadlock, holder, waiter);
  if (lock.kind == LockKind::table) return std::nullopt;
  if (deadlock.pattern == Pattern::index_order && !lock.on_clustered_index()) return std::nullopt;
  if (lock.kind == LockKind::insert_intention) {
    if (deadlock.pattern == Pattern::duplicate_key) return upsert_of_record(holder, lock, schema);
    return search_of_gap(same_target(lock, holder.awaited) ? holder : waiter, schema, mode);
  }
  if (mode == LockMode::shared && holder.printed.undo_entries > 0) {
    if (auto insert = insert_of_child(lock, schema)) return insert;
  }
  // Where both sides run one piece of code, the holder ran what the waiter is running now.
  const bool same_work = mode == LockMode::exclusive && waiter.waiting.statement.writes() &&
                         !waiter.waiting.statement.from_select &&
                         waiter.waiting.statement.uses(lock.table) &&
                         deadlock.pattern != Pattern::index_order;
  if (same_work) return waiter.waiting.step.text;
  sql::Statement own = holder.waiting.statement;
  own.where = condition_for(lock, waiter.waiting.statement);
  const bool loops = mode == LockMode::exclusive && holder.printed.undo_entries > 0 &&
                     holder.waiting.keyed() && own.verb == sql::Verb::update &&
                     own.uses(lock.table) && deadlock.pattern == Pattern::opposite_order;
  return loops ? to_sql(own) : locking_read(lock.table, own.where, mode);
}

/// Inserts of one key each keep a shared lock if the insert before them is rolled back.
bool follows_a_rollback(const Deadlock& deadlock, const std::vector<Side>& sides) {
  return deadlock.pattern == Pattern::duplicate_key &&
         std::ranges::all_of(sides, [](const Side& side) {
           return side.waiting.is(sql::Verb::insert) && !side.waiting.statement.upsert &&
                  side.awaited.mode == LockMode::exclusive;
         });
}

}  // namespace

void cast_from_report(const Deadlock& deadlock, const Schema& schema, Scenario& scenario) {
  std::vector<Side> sides;
  for (const Transaction& printed : deadlock.report.transactions) {
    if (!printed.waits_for)
      throw Missing(fmt::format("the report lacks the lock that T{} waits for", printed.number));
    sides.push_back(
        {printed, *printed.waits_for,
         ParsedStep(waiting_statement(printed, *printed.waits_for, scenario.assumptions))});
  }
  const bool after_rollback = follows_a_rollback(deadlock, sides);
  std::vector<std::size_t> prepared;
  std::vector<std::size_t> unprepared;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const Side& waiter = sides[(i + sides.size() - 1) % sides.size()];
    const auto edge = std::ranges::find(deadlock.edges, waiter.printed.number, &Edge::from);
    const bool holds_nothing = after_rollback || (edge != deadlock.edges.end() && edge->queued);
    const auto earlier =
        holds_nothing ? std::nullopt : earlier_statement(deadlock, sides[i], waiter, schema);
    const std::string name = fmt::format("T{}", sides[i].printed.number);
    Unit unit{sides[i].waiting.step, {StepKind::commit}};
    if (earlier) {
      unit.insert(unit.begin(), {StepKind::sql, *earlier});
      scenario.assumptions.push_back(
          fmt::format("no log shows how {} got its lock; it is taken to have run: {}", name,
                      shortened(squeezed(*earlier), 200)));
    }
    (earlier ? prepared : unprepared).push_back(i);
    scenario.actors.push_back({name, name, {unit}});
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
