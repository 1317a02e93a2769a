// The other kinds of logged transaction, aimed at the rows of a scenario.

#include <set>
#include <utility>

#include "remedy/building/parts.hpp"
#include "remedy/subject.hpp"
#include "sql/literals.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

using Use = workload::Label::Use;

/// A value by which a transaction picks rows.
struct PickingValue : Literal {
  std::set<std::string> columns{};  ///< In which it occurs.
  bool is_a_new_key = false;
};

std::vector<PickingValue> values_in(const Steps& statements, const sql::Catalog& catalog) {
  constexpr std::size_t max_values = 100;
  std::vector<PickingValue> values;
  for (const ParsedStep& step : statements) {
    for (const Literal& literal : literals_of(sql::bind(step.statement, catalog).tree, catalog)) {
      auto known = std::ranges::find_if(
          values, [&](const Literal& other) { return other.is_same_as(literal); });
      if (known == values.end() && values.size() == max_values) continue;
      PickingValue& value =
          known != values.end() ? *known : values.emplace_back(PickingValue{literal});
      value.columns.insert(lowered(literal.label.column));
      value.is_a_new_key |= literal.label.use == Use::inserted && !literal.label.refers;
    }
  }
  return values;
}

/// The key of a new row that was not looked for first is that transaction's alone.
std::vector<PickingValue> picking_values(const Steps& statements, const sql::Catalog& catalog) {
  std::vector<PickingValue> values = values_in(statements, catalog);
  std::erase_if(values, [](const PickingValue& value) {
    if (value.label.use == Use::compared)
      return names_a_state(value.label.column) && !value.label.refers;
    return !value.label.refers || value.is_a_new_key;
  });
  return values;
}

/// A column that few of `all` occur in tells most, as that of a family's root does.
double likeness(const PickingValue& a, const PickingValue& b,
                const std::vector<PickingValue>& all) {
  double sum = 0;
  for (const std::string& column : a.columns) {
    const auto has_it = [&](const PickingValue& value) { return value.columns.contains(column); };
    if (has_it(b)) sum += 1.0 / static_cast<double>(std::ranges::count_if(all, has_it));
  }
  return sum;
}

/// For each of `own`, the one of `targets` that is used most like it. No two get the same.
std::vector<sql::Value> counterparts_in(std::vector<PickingValue> targets,
                                        const std::vector<PickingValue>& own) {
  const std::vector<PickingValue> foreign = targets;
  append(targets, own);
  std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < own.size(); ++i) {
    for (std::size_t j = 0; j < targets.size(); ++j) {
      if (own[i].label.domain == targets[j].label.domain)
        pairs.emplace_back(j < foreign.size() ? -likeness(own[i], targets[j], foreign) : 1, i, j);
    }
  }
  std::ranges::sort(pairs);
  std::vector<sql::Value> values(own.size());
  std::vector<const Literal*> taken;
  for (const auto& [rank, i, j] : pairs) {
    const Literal& target = targets[j];
    if (values[i].known() ||
        std::ranges::any_of(taken, [&](const Literal* other) { return other->is_same_as(target); }))
      continue;
    values[i] = target.value;
    taken.push_back(&target);
  }
  return values;
}

/// Whether it is the transaction that made one of those rows, and so came before all that use it.
bool creates_any(const std::vector<PickingValue>& targets, const Steps& steps,
                 const sql::Catalog& catalog) {
  return std::ranges::any_of(values_in(steps, catalog), [&](const PickingValue& value) {
    return value.is_a_new_key && value.label.use != Use::compared &&
           std::ranges::any_of(targets, [&](const PickingValue& target) {
             return target.is_same_as(value) && !target.is_a_new_key && target.columns.size() > 1;
           });
  });
}

TransactionSteps aimed_at(const std::vector<PickingValue>& targets, const Steps& steps,
                          const sql::Catalog& catalog) {
  const std::vector<PickingValue> own = picking_values(steps, catalog);
  const std::vector<sql::Value> values = counterparts_in(targets, own);
  TransactionSteps aimed;
  for (const ParsedStep& step : steps) {
    std::map<int, std::string> by_slot;
    for (const Literal& literal : literals_of(sql::bind(step.statement, catalog).tree, catalog)) {
      const auto key = std::ranges::find_if(
          own, [&](const Literal& other) { return other.is_same_as(literal); });
      if (key != own.end())
        by_slot[literal.value.slot] =
            sql::to_sql(values[static_cast<std::size_t>(key - own.begin())]);
    }
    int slot = 0;
    aimed.emplace_back(step.step).text =
        sql::with_literals(step.step.text, [&](const sql::Token& token) {
          return by_slot.try_emplace(slot++, token.text).first->second;
        });
  }
  return aimed;
}

/// Two turns of a loop show all that more would.
Steps statements_of(const AppTransaction& transaction, const Sources& sources) {
  constexpr int max_turns = 2;
  Steps steps;
  std::map<std::string, std::vector<std::size_t>> places;
  for (const AppStatement& sent : transaction.statements) {
    std::vector<std::size_t>& earlier = places[sql::signature_of(sent.sql).digest];
    if (earlier.size() == max_turns) {
      steps[earlier.back()].step.wording.repeats = true;
      continue;
    }
    ParsedStep step(Step{.text = as_replayed(sent, sources), .tolerant = sent.met_duplicate});
    if (!sql::is_work(step.statement) || !refusal_of(step, sources.catalog).empty()) continue;
    earlier.push_back(steps.size());
    steps.push_back(std::move(step));
  }
  return steps;
}

/// With a commit, and with no plain read as a step of its own.
TransactionSteps only_locks(TransactionSteps steps) {
  steps.push_back({StepKind::commit});
  TransactionSteps kept;
  std::vector<std::string> reads;
  for (Step& step : steps) {
    if (step.kind == StepKind::sql && !ParsedStep(step).locks()) {
      reads.push_back(std::move(step.text));
    } else {
      kept.emplace_back(std::move(step)).wording.reads_before = std::exchange(reads, {});
    }
  }
  return kept;
}

std::vector<std::string> lock_path_of(const TransactionSteps& steps) {
  std::vector<std::string> digests;
  for (const ParsedStep& step : parse_steps(steps)) {
    if (step.locks()) add_once(digests, sql::signature_of(step.step.text).digest);
  }
  return digests;
}

}  // namespace

Scenario build_bystanders(const Deadlock& deadlock, const Scenario& scenario,
                          const Sources& sources) {
  if (!deadlock.bystanders) return {};
  const sql::Catalog catalog = sources.catalog.empty() ? catalog_of(scenario) : sources.catalog;
  Steps own = all_steps(scenario);
  std::ranges::stable_partition(own, &ParsedStep::locks);
  const std::vector<PickingValue> targets = picking_values(own, catalog);
  std::vector<std::vector<std::string>> known_paths;  // The code of those gets the fix anyway.
  for (const Actor& actor : scenario.actors)
    known_paths.push_back(lock_path_of(actor.transactions[0]));
  Scenario others;
  for (const AppTransaction& transaction : *deadlock.bystanders) {
    const std::string name = to_string(transaction.statements[0].source);
    const Steps logged = statements_of(transaction, sources);
    if (creates_any(targets, logged, catalog)) continue;
    const TransactionSteps steps = only_locks(aimed_at(targets, logged, catalog));
    if (steps.size() > 1 && !has(known_paths, lock_path_of(steps)))
      others.actors.push_back({name, name, {steps}});
  }
  try {
    add_tables(catalog, others);
    add_rows({}, {}, {.fillers = sources.fillers.value_or(RowChoice().fillers)}, sources.rows,
             others);
  } catch (const Missing&) {
    return {};  // They are then not among those that the report counts as tried.
  }
  for (std::string& row : others.rows) {
    if (row.starts_with("INSERT INTO")) row.insert(row.find(' '), " IGNORE");
  }
  return others;
}

}  // namespace unknot::remedy
