// The rows of one table in one order everywhere.

#include <fmt/core.h>

#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/turns.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

using SortKey = std::vector<sql::Value>;

/// The steps for one item of a loop.
struct Turn {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t opener = 0;  ///< The first that has the key.
  std::vector<Literal> key{};

  [[nodiscard]] SortKey values() const {
    SortKey all;
    for (const Literal& literal : key) all.push_back(literal.value);
    return all;
  }
};

/// The columns by which `step` names its row: those of the contested index, where it has them.
std::vector<std::string> key_columns(const PlannedStep& step, const Table& table,
                                     const Scenario& scenario) {
  std::vector<std::string> unique;
  std::vector<std::string> numbers;
  for (const Index& index : table.indexes) {
    std::vector<std::string> columns = index.columns();
    for (std::string& column : columns) column = lowered(column);
    if (values_for(step, columns).empty()) continue;
    if (has(scenario.indexes, lowered(table.name + "." + index.name))) return columns;
    // The number of a new row is no part of the item.
    const Column* first = table.column(columns[0]);
    const bool is_dealt_out = step.statement.inserts() && first != nullptr && first->auto_increment;
    if (index.unique && unique.empty()) (is_dealt_out ? numbers : unique) = std::move(columns);
  }
  if (unique.empty()) unique = std::move(numbers);
  return unique.empty() ? identifying_columns({step}) : unique;
}

/// Those of the first statement on `table` that its transaction follows with one for another key.
std::vector<std::string> loop_key(const Example& example, const Table& table,
                                  const Scenario& scenario) {
  std::vector<std::string> key;
  SortKey first;
  for (const PlannedStep& step : example.steps) {
    if (!step.locks() || !equal_ignoring_case(step.table, table.name)) continue;
    if (first.empty()) key = key_columns(step, table, scenario);
    const SortKey own = values_for(step, key);
    if (first.empty()) first = own;
    if (!own.empty() && own != first) return key;
  }
  return {};
}

std::string words_for_sorting(const std::vector<std::string>& key, const Scenario& scenario) {
  return "take the items that follow in ascending " + key_name(key, scenario);
}

class LoopSorter {
 public:
  LoopSorter(const Subject& subject, std::size_t number, const Table& table,
             const std::vector<std::string>& key)
      : subject_(subject),
        number_(number),
        example_(subject.examples()[number]),
        steps_(example_.steps),
        table_(table),
        key_(key) {}

  /// One for each run of turns that can come in any order. Nothing if two runs lock different
  /// keys, since those would stay in the order in which they come.
  [[nodiscard]] std::optional<std::vector<edit::Sort>> sorts(const std::string& words) const {
    std::vector<edit::Sort> all;
    const std::vector<Turn> turns = find_turns();
    std::vector<SortKey> locked;
    for (auto first = turns.begin(); first != turns.end();) {
      auto end = first + 1;
      while (end != turns.end() && can_join({first, end}, *end)) ++end;
      std::vector<Turn> loop(first, end);
      const bool is_the_first = locked.empty();
      for (const Turn& turn : loop) {
        if (!locks(turn) || has(locked, turn.values())) continue;
        if (!is_the_first) return std::nullopt;
        locked.push_back(turn.values());
      }
      edit::Sort sort{{number_, first->first}, {}, words};
      for (const Turn& turn : loop) sort.turns.push_back({turn.first, turn.end, turn.values()});
      std::ranges::stable_sort(loop, has_lower_key, &Turn::values);
      for (const Turn& turn : loop) {
        for (std::size_t i = turn.first; i < turn.end; ++i) sort.order.push_back(i);
      }
      if (loop.size() > 1) all.push_back(std::move(sort));
      first = end;
    }
    return all;
  }

 private:
  [[nodiscard]] bool locks(const Turn& turn) const {
    return std::ranges::any_of(std::span(steps_).first(turn.end).subspan(turn.first),
                               [&](const PlannedStep& step) { return step.locks_in(&table_); });
  }

  /// Empty unless it has one value for each column of the key.
  [[nodiscard]] std::vector<Literal> key_in(const PlannedStep& step) const {
    const sql::Row named = step.bindings();
    std::vector<Literal> key;
    for (const std::string& column : key_) {
      const workload::Domain domain = workload::domain_of(table_, column, subject_.catalog());
      std::vector<Literal> own = step.literals;
      std::erase_if(own, [&](const Literal& literal) {
        return !has(named, sql::Binding{lowered(literal.label.column), literal.value}) ||
               (literal.label.domain != domain &&
                (!equal_ignoring_case(literal.label.column, column) || column == "id"));
      });
      const auto differs = [&](const Literal& other) { return other.value != own[0].value; };
      if (own.empty() || std::ranges::any_of(own, differs)) return {};
      key.push_back(own[0]);
    }
    return key;
  }

  /// Whether a step with no key is part of each turn, and not something between two loops.
  [[nodiscard]] bool goes_with(const PlannedStep& step, const Turn& turn) const {
    if (step.step.kind != StepKind::sql) return step.step.kind == StepKind::require;
    const bool is_about_the_item =
        std::ranges::any_of(sql::signature_of(step.step.text).values, [&](const sql::Value& value) {
          return value.kind == sql::Value::Kind::string &&
                 value.text.starts_with(turn.key[0].value.text);
        });
    if (step.uses(table_.name)) return is_about_the_item && !step.locks();
    return std::ranges::count(steps_, step.digest, &PlannedStep::digest) > 1;
  }

  [[nodiscard]] std::vector<Turn> find_turns() const {
    std::vector<Turn> turns;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Turn next{i, i + 1, i, key_in(steps_[i])};
      const bool goes_on = !turns.empty() && turns.back().end == i &&
                           (next.key.empty() ? goes_with(steps_[i], turns.back())
                                             : next.values() == turns.back().values());
      if (goes_on) {
        ++turns.back().end;
      } else if (!next.key.empty()) {
        turns.push_back(next);
      }
    }
    while (turns.size() > 1 && begins_earlier(turns)) continue;
    return turns;
  }

  /// A turn may begin with a statement that has no key. Then the one before it took that.
  bool begins_earlier(std::vector<Turn>& turns) const {
    const std::size_t second = turns[1].first;
    if (turns[0].first == 0 || turns[0].end != second || second - 1 == turns[0].opener)
      return false;
    const std::string& digest = steps_[turns[0].first - 1].digest;
    if (steps_[second - 1].digest != digest) return false;
    --turns[0].first;
    for (std::size_t i = 1;
         i < turns.size() && turns[i - 1].end == turns[i].first &&
         turns[i].first - 1 > turns[i - 1].opener && steps_[turns[i].first - 1].digest == digest;
         ++i)
      turns[i - 1].end = --turns[i].first;
    return true;
  }

  /// Whether a later step uses what the turn has read.
  [[nodiscard]] bool passes_on_a_variable(const Turn& turn) const {
    for (std::size_t i = turn.first; i < turn.end; ++i) {
      for (const std::string& variable : steps_[i].statement.query.into) {
        const auto user =
            std::find_if(steps_.begin() + static_cast<std::ptrdiff_t>(turn.end), steps_.end(),
                         [&](const PlannedStep& step) { return step.mentions({variable}); });
        if (user != steps_.end() && !has(user->statement.query.into, variable)) return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool commute(const Turn& a, const Turn& b) const {
    const PlannedStep& x = steps_[a.opener];
    const PlannedStep& y = steps_[b.opener];
    const bool is_one_code = x.statement.verb == y.statement.verb && x.table == y.table &&
                             x.where_columns == y.where_columns;
    for (std::size_t i = a.first; i < a.end; ++i) {
      for (std::size_t j = b.first; j < b.end; ++j) {
        if (is_one_code ? a.values() != b.values() && overwrites(steps_[i], steps_[j])
                        : !may_swap(subject_, example_, i, j))
          return false;
      }
    }
    return true;
  }

  /// Then the last turn decides what a row holds.
  static bool overwrites(const PlannedStep& a, const PlannedStep& b) {
    return a.statement.writes() && b.statement.writes() && a.step.text != b.step.text &&
           a.table == b.table && a.equalities == b.equalities && a.keyed() &&
           !std::ranges::all_of(a.statement.assignments, sql::is_relative);
  }

  [[nodiscard]] bool can_join(std::span<const Turn> loop, const Turn& next) const {
    const bool is_known = std::ranges::all_of(next.key, [&](const Literal& literal) {
      const std::vector<std::size_t> reads = subject_.sources_of(literal, example_);
      return (reads.empty() || reads.back() < loop[0].first) &&
             subject_.generator_of(literal, example_).value_or(0) <= loop[0].first;
    });
    // A second loop over the same keys is sorted by itself.
    const bool starts_again = std::ranges::find(loop, next.values(), &Turn::values) != loop.end() &&
                              steps_[next.opener].digest != steps_[loop.back().opener].digest;
    if (loop.back().end != next.first || !is_known || starts_again) return false;
    return !passes_on_a_variable(loop.back()) && !passes_on_a_variable(next) &&
           commute(loop.front(), next) && commute(loop.back(), next);
  }

  const Subject& subject_;
  std::size_t number_;
  const Example& example_;
  const std::vector<PlannedStep>& steps_;
  const Table& table_;
  const std::vector<std::string>& key_;
};

std::optional<Fix> sort_by_key(const Subject& subject, const Table& table) {
  std::vector<std::string> key;
  for (const Example& example : subject.examples()) {
    if (key.empty()) key = loop_key(example, table, subject.scenario());
  }
  if (key.empty()) return std::nullopt;
  const std::string name = key_name(key, subject.scenario());
  Fix fix{.summary =
              fmt::format("lock {} rows in ascending {} everywhere", name_in_sql(table.name), name),
          .key = name};
  bool changes_any = false;
  bool is_a_loop = false;
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    const std::vector<PlannedStep>& steps = subject.examples()[i].steps;
    auto sorts =
        LoopSorter(subject, i, table, key).sorts(words_for_sorting(key, subject.scenario()));
    if (!sorts) return std::nullopt;
    for (edit::Sort& sort : *sorts) {
      changes_any |= !std::ranges::is_sorted(sort.order);
      is_a_loop |=
          std::ranges::count(steps, steps[sort.first.step].digest, &PlannedStep::digest) > 1;
      fix.edits.emplace_back(std::move(sort));
    }
  }
  if (is_a_loop && !moves_an_amount(all_steps(subject.scenario())) &&
      !has_independent_turns(subject.scenario()))
    fix.standing = Standing::direct;
  return changes_any ? std::optional(std::move(fix)) : std::nullopt;
}

}  // namespace

Edits sorted_loops(const Subject& subject, std::size_t example, const Table& table) {
  const std::vector<std::string> key =
      loop_key(subject.examples()[example], table, subject.scenario());
  if (key.empty()) return {};
  const auto sorts =
      LoopSorter(subject, example, table, key).sorts(words_for_sorting(key, subject.scenario()));
  return sorts ? Edits(sorts->begin(), sorts->end()) : Edits();
}

Fix sort_keys(const Subject& subject) {
  require_no_renumbering(subject);
  for (const Table* table : subject.awaited()) {
    if (std::optional<Fix> fix = sort_by_key(subject, *table)) return std::move(*fix);
  }
  throw DoesNotFit(
      "the keys are in order already, or a read that may feed a write keeps them in place");
}

Fix sort_keys_ledger(const Subject& subject) {
  Fix fix = sort_keys(subject);
  const Table ledger = ledger_for(subject, {});
  fix.edits.emplace_back(edit::AddTable{ledger});
  const Step marker{StepKind::sql, fmt::format("INSERT INTO {} VALUES (@message_id)",
                                               sql::readable_name(ledger.name))};
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    const Example& example = subject.examples()[i];
    if (example.transaction > 0) throw DoesNotFit("a message is not one transaction");
    fix.edits.emplace_back(edit::Add{{i, example.steps.size() - 1}, marker});
  }
  fix.summary += ", and write one marker row per message last";
  fix.notes.emplace_back(
      "if the marker's INSERT gets error 1062, the message was done before: ROLLBACK and "
      "acknowledge");
  // Elsewhere the markers mend a fault that nobody has reported.
  fix.standing =
      has_independent_turns(subject.scenario()) ? Standing::direct : Standing::changes_meaning;
  return fix;
}

}  // namespace unknot::remedy
