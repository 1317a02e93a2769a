#include "remedy/subject.hpp"

#include <numeric>
#include <ranges>
#include <set>

#include "remedy/stand_ins.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

std::vector<Example> examples_in(const Scenario& scenario, const Prediction& prediction) {
  std::vector<Example> examples;
  for (std::size_t actor = 0; actor < scenario.actors.size(); ++actor) {
    const std::vector<TransactionSteps>& transactions = scenario.actors[actor].transactions;
    for (std::size_t i = 0; i < transactions.size(); ++i) {
      std::vector<PlannedStep>& steps = examples.emplace_back(Example{actor, i}).steps;
      for (const Step& step : transactions[i]) {
        for (const std::string& read : step.wording.reads_before)
          steps.emplace_back(Step{StepKind::sql, read}, prediction).is_run = false;
        steps.emplace_back(step, prediction).step.wording.reads_before.clear();
      }
    }
  }
  return examples;
}

/// The size of `example` if it has none.
std::size_t first_use(const Literal& literal, const Example& example) {
  const auto found = std::ranges::find_if(
      example.steps, [&](const PlannedStep& step) { return step.has_literal(literal); });
  return static_cast<std::size_t>(found - example.steps.begin());
}

}  // namespace

void ValueOrigins::add(const Literal& literal, const ValueOrigin& origin) {
  by_value_[std::string(canonical(literal.value))].emplace_back(literal.label.domain, origin);
}

ValueOrigin ValueOrigins::of(const Literal& literal) const {
  const auto found = by_value_.find(canonical(literal.value));
  if (found == by_value_.end()) return {};
  const bool knows_the_column = has(found->second | std::views::keys, literal.label.domain);
  ValueOrigin all;
  for (const auto& [domain, origin] : found->second) {
    if (knows_the_column && domain != literal.label.domain) continue;
    for (const std::size_t read : origin.reads) add_once(all.reads, read);
    if (origin.insert) all.insert = origin.insert;
  }
  return all;
}

std::vector<Literal> literals_of(const sql::Statement& tree, const sql::Catalog& catalog) {
  const auto labels = workload::labels_of(tree, catalog);
  std::vector<Literal> literals;
  sql::walk(tree, {.expression = [&](const sql::Expression& part) {
              const auto label = labels.find(&part);
              if (label != labels.end() && label->second.is_of_its_column() && part.value.known() &&
                  part.value.kind != sql::Value::Kind::null)
                literals.push_back({part.value, label->second});
            }});
  return literals;
}

PlannedStep::PlannedStep(Step from, const Prediction& prediction)
    : ParsedStep(std::move(from)),
      plan(prediction.plan(*this)),
      literals(literals_of(plan.tree(), prediction.catalog())),
      by_value(literals.size()),
      digest(sql::signature_of(step.text).digest) {
  std::iota(by_value.begin(), by_value.end(), 0);
  std::ranges::sort(by_value, {}, [this](std::size_t i) { return canonical(literals[i].value); });
}

bool PlannedStep::has_literal(const Literal& literal) const {
  return std::ranges::any_of(
      std::ranges::equal_range(by_value, canonical(literal.value), {},
                               [this](std::size_t i) { return canonical(literals[i].value); }),
      [&](std::size_t i) { return literals[i].is_same_as(literal); });
}

bool PlannedStep::locks_in(const Table* definition) const {
  return std::ranges::any_of(plan.accesses, [&](const locking::Access& access) {
    return access.definition == definition && access.locks();
  });
}

std::optional<std::size_t> Example::read_before(std::size_t position) const {
  for (std::size_t i = position; i-- > 0;) {
    // The row may be that new one, which no earlier read has seen.
    if (steps[i].statement.inserts() && steps[i].table == steps[position].table) break;
    if (steps[i].is_run && steps[i].same_row(steps[position]))
      return steps[i].is(sql::Verb::select) ? std::optional(i) : std::nullopt;
  }
  return std::nullopt;
}

Subject::Subject(Scenario scenario, Scenario bystanders)
    : scenario_(with_stand_ins(std::move(scenario))),
      bystanders_(std::move(bystanders)),
      prediction_(scenario_),
      examples_(examples_in(scenario_, prediction_)),
      others_(examples_in(bystanders_, prediction_)) {
  find_contested();
}

Subject::Subject(Scenario scenario, std::vector<ValueOrigins> origins, sql::Catalog catalog)
    : scenario_(std::move(scenario)),
      prediction_(scenario_, std::move(catalog)),
      examples_(examples_in(scenario_, prediction_)) {
  for (std::size_t i = 0; i < origins.size(); ++i) examples_.at(i).origins = std::move(origins[i]);
  find_contested();
}

void Subject::find_contested() {
  std::map<const Table*, std::set<std::size_t>> actors;
  for (const Example& example : examples_) {
    for (const PlannedStep& step : example.steps) {
      for (const locking::Access& access : step.plan.accesses) {
        if (access.locks()) actors[access.definition].insert(example.actor);
      }
    }
  }
  for (const auto& [table, users] : actors) {
    if (table != nullptr && users.size() > 1) contested_.push_back(table);
  }
}

std::vector<const Example*> Subject::everyone() const {
  std::vector<const Example*> all;
  for (const std::vector<Example>* examples : {&examples_, &others_}) {
    for (const Example& example : *examples) all.push_back(&example);
  }
  return all;
}

bool Subject::anyone(const std::function<bool(const PlannedStep&)>& does) const {
  return std::ranges::any_of(everyone(), [&](const Example* example) {
    return std::ranges::any_of(example->steps, does);
  });
}

const Outlook& Subject::outlook() const {
  if (!outlook_) outlook_ = prediction_.outlook_for(scenario_.actors);
  return *outlook_;
}

Tables Subject::awaited() const {
  Tables tables;
  for (const Table* table : contested_) {
    const bool is_named = std::ranges::any_of(scenario_.indexes, [&](const std::string& index) {
      return index.starts_with(lowered(table->name) + ".");
    });
    if (is_named || has_name(scenario_.provenance.awaited, table->name)) tables.push_back(table);
  }
  if (!tables.empty()) return tables;
  return outlook().awaited.empty() ? contested_ : outlook().awaited;
}

std::vector<std::size_t> Subject::sources_of(const Literal& literal, const Example& example) const {
  if (example.origins) return example.origins->of(literal).reads;
  std::vector<std::size_t> reads;
  const std::size_t use = first_use(literal, example);
  // A state is one of the code's own constants.
  const bool is_a_state = names_a_state(literal.label.column) && !literal.label.refers;
  for (std::size_t i = 0; i < use && use < example.steps.size() && !is_a_state; ++i) {
    if (!example.steps[i].step.is_assumed() &&
        workload::may_read(example.steps[i].plan.tree(), literal.label.domain, catalog()))
      reads.push_back(i);
  }
  return reads;
}

std::optional<std::size_t> Subject::generator_of(const Literal& literal,
                                                 const Example& example) const {
  if (example.origins) return example.origins->of(literal).insert;
  // A server gives no number twice.
  const bool is_shared = std::ranges::any_of(examples_, [&](const Example& other) {
    return other.actor != example.actor && first_use(literal, other) < other.steps.size();
  });
  const std::size_t use = first_use(literal, example);
  for (std::size_t i = use; !is_shared && use < example.steps.size() && i-- > 0;) {
    if (workload::generates(example.steps[i].plan.tree(), literal.label.domain)) return i;
  }
  return std::nullopt;
}

std::size_t Subject::first_place_for(const PlannedStep& step, const Example& example) const {
  std::size_t position = 0;
  for (const Literal& literal : step.literals) {
    for (const std::size_t read : sources_of(literal, example))
      position = std::max(position, read + 1);
    if (const auto insert = generator_of(literal, example))
      position = std::max(position, *insert + 1);
  }
  return position;
}

}  // namespace unknot::remedy
