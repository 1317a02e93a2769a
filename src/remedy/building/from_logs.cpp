#include <fmt/core.h>

#include <ranges>
#include <set>
#include <utility>

#include "remedy/building/history.hpp"
#include "remedy/building/long_lists.hpp"
#include "remedy/building/population.hpp"
#include "sql/binder.hpp"
#include "sql/literals.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

struct Sent {
  Sent(const AppTransaction& transaction) : has_committed(transaction.ending == Ending::commit) {
    for (const AppStatement& sent : transaction.statements) {
      steps.emplace_back(sent.sql);
      digests.push_back(sql::signature_of(sent.sql).digest);
    }
  }

  Steps steps{};
  std::vector<std::string> digests{};
  bool has_committed;
};

struct Logged : Sent {
  const Party& party;
  const Link& link;

  [[nodiscard]] bool is_essential(std::size_t position) const {
    return position == link.blocked || position == link.took_lock;
  }
};

/// Tells which statements play no part: reads of a table that nobody writes, and further turns of a
/// loop, for keys that nobody waits for.
class Relevance {
 public:
  explicit Relevance(const std::vector<Logged>& sides) {
    for (const Logged& side : sides) {
      for (std::size_t i = 0; i < side.steps.size(); ++i) {
        const ParsedStep& step = side.steps[i];
        if (step.statement.writes()) add_once(written_, step.table);
        if (side.is_essential(i)) add_key_of(step);
      }
    }
  }

  [[nodiscard]] bool is_an_idle_read(const ParsedStep& step) const {
    return !step.locks() && std::ranges::none_of(written_, [&](const std::string& table) {
      return step.uses(table);
    });
  }

  /// Of a statement that is often repeated, or is in a plain loop, the turns for the contested keys
  /// stay, or else the first.
  [[nodiscard]] std::vector<bool> other_turns_in(const Logged& side) const {
    constexpr std::size_t max_turns = 4;
    std::map<std::string, std::vector<std::size_t>> turns;
    for (std::size_t i = 0; i < side.steps.size(); ++i) turns[side.digests[i]].push_back(i);
    const bool is_plain = is_a_plain_loop(side);
    std::vector<bool> others(side.steps.size());
    for (const auto& [digest, places] : turns) {
      if (places.size() <= max_turns && !is_plain) continue;
      bool has_one = false;
      for (const std::size_t i : places) {
        others[i] = !side.is_essential(i) && !has_a_contested_key(side.steps[i]);
        has_one |= !others[i];
      }
      if (!has_one) others[places[0]] = false;
    }
    return others;
  }

 private:
  /// All that it locks are rows of one table by one key, and it repeats some statement.
  [[nodiscard]] bool is_a_plain_loop(const Logged& side) const {
    const ParsedStep& waiting = side.steps[side.link.blocked];
    return !keys_.empty() &&
           std::ranges::count(side.digests, side.digests[side.link.blocked]) > 1 &&
           std::ranges::all_of(side.steps, [&](const ParsedStep& step) {
             return !step.locks() ||
                    (step.table == waiting.table && !values_for(step, keys_[0].first).empty());
           });
  }

  void add_key_of(const ParsedStep& step) {
    if (!step.keyed()) return;
    const std::vector<std::string> columns = identifying_columns({step});
    keys_.emplace_back(columns, values_for(step, columns));
  }

  [[nodiscard]] bool has_a_contested_key(const ParsedStep& step) const {
    return std::ranges::any_of(
        keys_, [&](const auto& key) { return values_for(step, key.first) == key.second; });
  }

  std::vector<std::string> written_;
  std::vector<std::pair<std::vector<std::string>, std::vector<sql::Value>>> keys_;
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
    if (side.steps[position].locks()) history.is_whole = false;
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
  history.statements.push_back(
      {.text = changed ? sql::to_sql(statement) : sent.sql,
       .tolerant = sent.met_duplicate && position != side.link.blocked,
       .wording = {.text = sent.sql, .reads_before = std::exchange(history.last_reads, {})}});
  history.sent.emplace_back(sent.start, sent.source.line);
}

/// The victim's values for those that `model` has in the same places.
std::map<std::string, std::string> counterparts(const Sent& victim, const Sent& model) {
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

/// A victim's log ends at its error. Where the same code has run further, a fix has to hold for the
/// rest too, as far as the victim's own values tell which rows that is on.
void continue_victim(const Logged& victim, const std::vector<const Sent*>& models,
                     const sql::Catalog& catalog, History& history) {
  const auto found = std::ranges::find_if(models, [&](const Sent* other) {
    return other->digests.size() > victim.digests.size() &&
           std::equal(victim.digests.begin(), victim.digests.end(), other->digests.begin());
  });
  // Where the same code has also ended there, what follows is only one of its branches.
  const auto ends_there = [&](const Sent* other) {
    return other->has_committed && other->digests == victim.digests;
  };
  if (found == models.end() || std::ranges::any_of(models, ends_there)) return;
  const Sent* model = *found;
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
    const std::string text = sql::with_literals(step.step.text, [&](const sql::Token& literal) {
      const auto own = own_values.find(std::string(literal.text));
      return own != own_values.end() ? own->second : std::string(literal.text);
    });
    history.statements.push_back({.text = text, .wording = {Evidence::continued}});
  }
  if (history.statements.size() > before) {
    history.assumptions.push_back(
        fmt::format("T{} would have gone on as another run of its code did", victim.party.number));
  }
}

/// With a `relevance`, it is cut down to what plays a part.
History history_of(const Logged& side, const Relevance* relevance, const Deadlock& deadlock,
                   const sql::Catalog& catalog) {
  History history{.is_whole = side.link.count_known,
                  .is_unfinished = side.link.transaction.ending != Ending::commit &&
                                   side.link.blocked + 1 == side.steps.size()};
  const std::vector<bool> is_another_turn =
      relevance != nullptr ? relevance->other_turns_in(side) : std::vector<bool>(side.steps.size());
  std::set<std::string> shortened_loops;
  std::size_t left_out = 0;
  for (std::size_t i = 0; i < side.steps.size(); ++i) {
    const ParsedStep& step = side.steps[i];
    if (!side.is_essential(i) && !sql::is_work(step.statement)) continue;
    const bool is_idle =
        relevance != nullptr && !side.is_essential(i) && relevance->is_an_idle_read(step);
    left_out += is_another_turn[i] || is_idle ? 1 : 0;
    if (is_another_turn[i]) {
      shortened_loops.insert(side.digests[i]);
    } else if (is_idle) {
      history.last_reads.push_back(step.step.text);
    } else {
      add_statement(side, i, deadlock, catalog, history);
    }
  }
  for (Step& step : relevance != nullptr ? std::span(history.statements) : std::span<Step>()) {
    if (shorten_lists(step, deadlock.report))
      add_once(history.assumptions,
               fmt::format("left out: the items of T{}'s long lists that nobody waits for",
                           side.party.number));
  }
  for (Step& step : std::views::reverse(history.statements))
    step.wording.repeats = shortened_loops.erase(sql::signature_of(step.as_written()).digest) > 0;
  if (left_out > 0)
    history.assumptions.push_back(
        fmt::format("left out: {} of T{}'s, on rows that nobody in the cycle waits for",
                    counted(left_out, "statement"), side.party.number));
  return history;
}

}  // namespace

std::vector<std::optional<History>> logged_histories(const Deadlock& deadlock,
                                                     const sql::Catalog& catalog, bool cut_down,
                                                     Remarks& gaps) {
  std::vector<Logged> sides;
  for (const Party& party : deadlock.parties) {
    if (party.link && !party.link->transaction.only_error)
      sides.push_back({Sent(party.link->transaction), party, *party.link});
  }
  std::vector<Sent> bystanders;
  if (deadlock.bystanders && cut_down)
    bystanders = {deadlock.bystanders->begin(), deadlock.bystanders->end()};
  std::vector<const Sent*> models;
  for (const Sent& side : sides) models.push_back(&side);
  for (const Sent& other : bystanders) models.push_back(&other);

  const Relevance relevance(sides);
  std::vector<std::optional<History>> histories(deadlock.parties.size());
  for (const Logged& side : sides) {
    try {
      History history = history_of(side, cut_down ? &relevance : nullptr, deadlock, catalog);
      if (cut_down && side.link.transaction.ending != Ending::commit)
        continue_victim(side, models, catalog, history);
      histories[static_cast<std::size_t>(&side.party - deadlock.parties.data())] =
          std::move(history);
    } catch (const Missing& missing) {
      if (side.party.hidden) throw;
      add_once(gaps, missing.remark);
    }
  }
  return histories;
}

}  // namespace unknot::remedy
