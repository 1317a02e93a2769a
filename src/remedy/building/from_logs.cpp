#include <fmt/core.h>

#include "remedy/building/history.hpp"
#include "remedy/building/population.hpp"
#include "sql/binder.hpp"
#include "sql/confine.hpp"
#include "sql/literals.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

struct Logged {
  const Party& party;
  const Link& link;
  Steps steps{};
  std::vector<std::string> digests{};

  [[nodiscard]] bool is_essential(std::size_t position) const {
    return position == link.blocked || position == link.took_lock;
  }
};

/// Tells which statements play no part: reads of a table that nobody writes, and turns of the same
/// loop as an essential statement but for a key that nobody waits for.
class Relevance {
 public:
  explicit Relevance(const std::vector<Logged>& sides) {
    for (const Logged& side : sides) {
      for (std::size_t i = 0; i < side.steps.size(); ++i) {
        const ParsedStep& step = side.steps[i];
        if (step.statement.writes()) add_once(written_, step.table);
        if (side.is_essential(i) && step.keyed()) essential_.push_back(&step);
        ++executions_[{&side, side.digests[i]}];
      }
    }
  }

  [[nodiscard]] bool plays_a_part(const Logged& side, std::size_t position) const {
    const ParsedStep& step = side.steps[position];
    bool other_turn = false;
    for (const ParsedStep* other : essential_) {
      const std::vector<std::string> key = identifying_columns({*other});
      const std::vector<sql::Value> values = values_for(step, key);
      if (values == values_for(*other, key)) return true;
      other_turn |= !values.empty() && executions_.at({&side, side.digests[position]}) > 1;
    }
    return !other_turn &&
           (step.locks() || std::ranges::any_of(written_, [&](const std::string& table) {
              return step.uses(table);
            }));
  }

 private:
  std::vector<std::string> written_;
  std::vector<const ParsedStep*> essential_;
  std::map<std::pair<const Logged*, std::string>, std::size_t> executions_;
};

/// p6spy prints a byte array as quoted hex. Returns whether `cell` was one.
bool respell_bytes(sql::Expression& cell, const Column* column) {
  const std::string& text = cell.value.text;
  const bool is_bytes = column != nullptr && column->family == TypeFamily::binary &&
                        cell.value.kind == sql::Value::Kind::string &&
                        std::ssize(text) > column->size(0, 0) && text.size() % 2 == 0 &&
                        std::ranges::all_of(text, is_hex);
  if (is_bytes) cell.value = {sql::Value::Kind::binary, "0x" + lowered(text)};
  return is_bytes;
}

bool respell_bytes(sql::Statement& statement) {
  bool changed = false;
  const auto column_of = [&](const sql::Expression& name) {
    const sql::TableRef* table =
        name.is(sql::Expression::Kind::column) ? sql::table_of(statement, name) : nullptr;
    return table != nullptr && table->definition != nullptr ? table->definition->column(name.name)
                                                            : nullptr;
  };
  for (std::vector<sql::Expression>& row : statement.rows) {
    for (std::size_t i = 0;
         statement.into.definition != nullptr && i < std::min(row.size(), statement.columns.size());
         ++i)
      changed |= respell_bytes(row[i], statement.into.definition->column(statement.columns[i]));
  }
  for (sql::Assignment& assignment : statement.assignments)
    changed |= respell_bytes(assignment.value, column_of(assignment.target));
  sql::rewrite(statement, {.expression = [&](sql::Expression& part) {
                 for (sql::Expression& operand : part.operands)
                   changed |= respell_bytes(operand, column_of(part.operands[0]));
               }});
  return changed;
}

/// The row that `insert` made is the one that is awaited, so it needs the id that it had then.
bool pin_id(sql::Statement& insert, const Lock& awaited) {
  const Table* table = insert.into.definition;
  if (table == nullptr || !equal_ignoring_case(table->name, awaited.table) ||
      awaited.record() == nullptr || awaited.kind == LockKind::insert_intention || insert.upsert ||
      insert.ignores)
    return false;
  const sql::Row record = cells_of(*awaited.record());
  const auto numbered = std::ranges::find_if(table->columns, &Column::auto_increment);
  const sql::Value* id =
      numbered != table->columns.end() ? value_in(record, numbered->name) : nullptr;
  if (id == nullptr || has_name(insert.columns, numbered->name) || insert.rows.empty())
    return false;
  bool pinned = false;
  for (std::vector<sql::Expression>& row : insert.rows) {
    sql::Row cells;
    for (std::size_t i = 0; i < std::min(row.size(), insert.columns.size()); ++i) {
      if (row[i].value.kind == sql::Value::Kind::number ||
          (row[i].value.known() && !parse_timestamp(row[i].value.text)))
        cells.push_back({lowered(insert.columns[i]), row[i].value});
    }
    const bool is_it = !pinned && (insert.rows.size() == 1 || agree(cells, record, *table));
    row.push_back(sql::literal(is_it ? *id : sql::Value{sql::Value::Kind::null, "NULL"}));
    pinned |= is_it;
  }
  insert.columns.push_back(numbered->name);
  return pinned;
}

/// Why `step` may not be sent; empty if it may.
std::string refusal_of(const ParsedStep& step, const sql::Catalog& catalog) {
  sql::Confines confines;
  for (const sql::TableRef* table : sql::tables_of(step.statement))
    confines.tables.push_back(table->name);
  for (const Routine& routine : catalog.schema().routines)
    confines.routines.push_back(routine.name);
  try {
    sql::confine(step.step.text, confines);
  } catch (const sql::Refused& refusal) {
    return refusal.what();
  }
  return "";
}

const Lock* lock_awaited_of(const Deadlock& deadlock, int holder) {
  const auto edge = std::ranges::find(deadlock.edges, holder, &Edge::to);
  const Transaction* waiter =
      edge != deadlock.edges.end() ? deadlock.report.find(edge->from) : nullptr;
  return waiter != nullptr && waiter->waits_for ? &*waiter->waits_for : nullptr;
}

void add_statement(const Logged& side, std::size_t position, const Deadlock& deadlock,
                   const sql::Catalog& catalog, History& history) {
  const AppStatement& sent = side.link.transaction.statements[position];
  if (const std::string refusal = refusal_of(side.steps[position], catalog); !refusal.empty()) {
    const std::string problem = fmt::format("T{}'s logged statement at {} cannot be run, since {}",
                                            side.party.number, to_string(sent.source), refusal);
    if (side.is_essential(position)) throw Missing({problem, {UserData::sql(sent.sql)}});
    history.assumptions.push_back({"left out: " + problem, {UserData::sql(sent.sql)}});
    return;
  }
  sql::Statement statement =
      sql::bind(side.steps[position].statement, catalog, deadlock.report.database()).tree;
  bool changed = respell_bytes(statement);
  const Lock* awaited =
      position == side.link.took_lock ? lock_awaited_of(deadlock, side.party.number) : nullptr;
  if (sql::Statement pinned = statement; awaited != nullptr && pin_id(pinned, *awaited)) {
    statement = std::move(pinned);
    changed = true;
    history.assumptions.push_back(fmt::format(
        "T{}'s INSERT is given the id that the report shows for its row", side.party.number));
  }
  if (position == side.link.blocked) history.waiting = history.statements.size();
  if (position == side.link.took_lock) history.took_lock = history.statements.size();
  history.statements.push_back(changed ? sql::to_sql(statement) : sent.sql);
  if (sent.met_duplicate && position != side.link.blocked)
    history.failed.push_back(history.statements.back());
  history.sent.emplace_back(sent.start, sent.source.line);
}

/// The victim's values for those that `model` has in the same places.
std::map<std::string, std::string> counterparts(const Logged& victim, const Logged& model) {
  std::map<std::string, std::string> own_values;
  sql::Normalized own;
  sql::Normalized other;
  for (std::size_t i = 0; i < victim.steps.size(); ++i) {
    own.read(victim.steps[i].step.text);
    other.read(model.steps[i].step.text);
    for (std::size_t j = 0; own.literals.size() == other.literals.size() && j < own.literals.size();
         ++j) {
      if (other.literals[j].text != "0" && other.literals[j].text != "1")
        own_values.emplace(other.literals[j].text, own.literals[j].text);
    }
  }
  return own_values;
}

/// A victim's log ends at its error. Where another side ran the same code further, a fix has to
/// hold for the rest too, as far as the victim's own values tell which rows that is on.
void continue_victim(const Logged& victim, const std::vector<Logged>& sides,
                     const sql::Catalog& catalog, History& history) {
  const auto model = std::ranges::find_if(sides, [&](const Logged& side) {
    return side.digests.size() > victim.digests.size() &&
           std::equal(victim.digests.begin(), victim.digests.end(), side.digests.begin());
  });
  if (model == sides.end() || victim.link.transaction.ending == Ending::commit) return;
  const std::map<std::string, std::string> own_values = counterparts(victim, *model);
  const std::size_t before = history.statements.size();
  for (std::size_t i = victim.steps.size(); i < model->steps.size(); ++i) {
    const ParsedStep& step = model->steps[i];
    const bool names_known_rows = std::ranges::any_of(
        step.bindings(),
        [&](const sql::Binding& cell) { return own_values.contains(sql::to_sql(cell.value)); });
    if (!step.locks() || !names_known_rows || has(victim.digests, model->digests[i]) ||
        !refusal_of(step, catalog).empty())
      continue;
    history.statements.push_back(sql::with_literals(step.step.text, [&](const sql::Token& literal) {
      const auto own = own_values.find(std::string(literal.text));
      return own != own_values.end() ? own->second : std::string(literal.text);
    }));
  }
  if (history.statements.size() > before) {
    history.assumptions.push_back(
        fmt::format("T{} ran the same code as T{}, and would have gone on as that did",
                    victim.party.number, model->party.number));
  }
}

/// With a `relevance`, it is cut down to what plays a part.
History history_of(const Logged& side, const std::vector<Logged>& sides, const Relevance* relevance,
                   const Deadlock& deadlock, const sql::Catalog& catalog) {
  History history;
  std::size_t left_out = 0;
  for (std::size_t i = 0; i < side.steps.size(); ++i) {
    const ParsedStep& step = side.steps[i];
    const bool is_work = sql::is_work(step.statement);
    if (side.is_essential(i) ||
        (is_work && (relevance == nullptr || relevance->plays_a_part(side, i)))) {
      add_statement(side, i, deadlock, catalog, history);
    } else {
      left_out += is_work ? 1 : 0;
    }
  }
  if (relevance != nullptr) continue_victim(side, sides, catalog, history);
  if (left_out > 0)
    history.assumptions.push_back(
        fmt::format("left out: {} of T{}'s, on rows that nobody in the cycle waits for",
                    counted(left_out, "statement"), side.party.number));
  return history;
}

}  // namespace

std::vector<std::optional<History>> logged_histories(const Deadlock& deadlock,
                                                     const sql::Catalog& catalog, bool cut_down) {
  std::vector<Logged> sides;
  for (const Party& party : deadlock.parties) {
    if (!party.link || party.link->transaction.only_error) continue;
    Logged& side = sides.emplace_back(Logged{party, *party.link});
    for (const AppStatement& sent : party.link->transaction.statements) {
      side.steps.emplace_back(sent.sql);
      side.digests.push_back(sql::signature_of(sent.sql).digest);
    }
  }
  const Relevance relevance(sides);
  std::vector<std::optional<History>> histories(deadlock.parties.size());
  for (const Logged& side : sides) {
    histories[static_cast<std::size_t>(&side.party - deadlock.parties.data())] =
        history_of(side, sides, cut_down ? &relevance : nullptr, deadlock, catalog);
  }
  return histories;
}

}  // namespace unknot::remedy
