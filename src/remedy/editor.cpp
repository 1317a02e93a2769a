#include "remedy/editor.hpp"

#include <fmt/core.h>

#include <numeric>

#include "remedy/stand_ins.hpp"
#include "sql/rewording.hpp"

namespace unknot::remedy {
namespace {

using Mark = EditedStep::Mark;

/// What is run and what the programmer wrote change in the same words.
Step rewritten(const PlannedStep& own, const sql::Statement& tree) {
  Step step = own.step;
  step.text = sql::reworded(own.step.text, own.statement, tree);
  if (step.wording.text.empty() || step.wording.evidence == Evidence::cut_short) return step;
  const bool is_on_a_view = !equal_ignoring_case(ParsedStep(step.wording.text).table, own.table);
  step.wording.text = is_on_a_view ? "" : sql::reworded(step.wording.text, own.statement, tree);
  return step;
}

std::string words_for(const std::vector<sql::LockingClause>& locking) {
  if (locking.empty()) return "take its locking clause out";
  return locking[0].waiting == sql::Waiting::skip_locked ? "end it with FOR UPDATE SKIP LOCKED"
                                                         : "end it with FOR UPDATE";
}

class ExampleEditor {
 public:
  ExampleEditor(const Subject& subject, std::size_t example, const Edits& edits)
      : steps_(subject.examples()[example].steps), slots_(steps_.size()), order_(steps_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t i = 0; i < steps_.size(); ++i)
      slots_[i].own = {Mark::kept, steps_[i].step, &steps_[i]};
    for (const Edit& edit : edits) {
      type_ = type_of(edit);
      if (const auto place = place_of(edit); place && place->example == example)
        std::visit([this](const auto& own) { make(own); }, edit);
    }
  }

  [[nodiscard]] EditedCode code() const {
    EditedCode code;
    if (split_ == nullptr) {
      for (const Slot& slot : slots_) append(code, slot.lines());
      return code;
    }
    // The reads with which it begins stay outside the loop, and one turn stands for all that are
    // alike.
    std::size_t lead = 0;
    for (; !steps_[lead].is_run; ++lead) code.push_back(slots_[lead].own);
    code.push_back({Mark::note, {}, &steps_[lead], "split", split_->words});
    std::vector<std::vector<std::string>> shown;
    for (edit::Split::Batch batch : split_->batches) {
      std::vector<std::string> digests;
      std::erase_if(batch.steps, [&](std::size_t step) {
        const bool is_new = step >= lead && !has(digests, steps_[step].digest);
        if (is_new) digests.push_back(steps_[step].digest);
        return !is_new;
      });
      if (!has(shown, digests)) append(code, lines_of(batch));
      shown.push_back(std::move(digests));
    }
    for (EditedStep& line : code) line.step.wording.repeats = false;
    return code;
  }

  /// Each transaction that a test runs, with its lane.
  [[nodiscard]] std::vector<std::pair<TransactionSteps, std::string>> transactions() const {
    std::vector<std::pair<TransactionSteps, std::string>> all;
    if (split_ != nullptr) {
      for (const edit::Split::Batch& batch : split_->batches)
        all.emplace_back(steps_to_run(lines_of(batch)), batch.lane);
      return all;
    }
    EditedCode code;
    for (const std::size_t position : order_) append(code, slots_[position].lines());
    return {{steps_to_run(code), ""}};
  }

 private:
  struct Slot {
    EditedCode before{};
    EditedStep own{};

    [[nodiscard]] EditedCode lines() const {
      EditedCode all = before;
      all.push_back(own);
      return all;
    }
  };

  static TransactionSteps steps_to_run(const EditedCode& code) {
    TransactionSteps steps;
    for (const EditedStep& line : code) {
      if (line.mark != Mark::removed && line.mark != Mark::note &&
          (line.type.starts_with("add") || line.origin->is_run))
        steps.push_back(line.step);
    }
    return steps;
  }

  [[nodiscard]] EditedCode lines_of(const edit::Split::Batch& batch) const {
    EditedCode code;
    for (const Step& step : batch.before) code.push_back({Mark::added, step, nullptr, "add"});
    for (const std::size_t step : batch.steps) code.push_back(slots_[step].own);
    for (const Step& step : batch.after) {
      code.push_back(step.kind == StepKind::commit ? slots_.back().own
                                                   : EditedStep{Mark::added, step, nullptr, "add"});
    }
    return code;
  }

  void add(std::size_t position, Mark mark, Step step, const PlannedStep* origin,
           std::string words = {}) {
    slots_.at(position).before.push_back({mark, std::move(step), origin, type_, std::move(words)});
  }

  void change(std::size_t position, Mark mark, Step step, std::string words) {
    slots_.at(position).own = {mark, std::move(step), &steps_[position], type_, std::move(words)};
  }

  void make(const edit::Add& edit) {
    add(edit.before.step, Mark::added, edit.step,
        edit.made_from ? &steps_.at(*edit.made_from) : nullptr);
  }

  void make(const edit::ReadFirst& edit) {
    const PlannedStep& read = steps_.at(edit.at.step);
    sql::Statement plain = read.statement;
    sql::rewrite(plain, {.query = [](sql::Query& query) { query.locking.clear(); }});
    plain.query.into = {fmt::format("@read_{}", edit.at.step + 1)};
    Step step = rewritten(read, plain);
    step.kind = StepKind::collect;
    add(0, Mark::added, std::move(step), &read);
  }

  void make(const edit::SetLock& edit) {
    sql::Statement tree = steps_.at(edit.at.step).statement;
    tree.query.locking = edit.locking;
    make(edit::Rewrite{edit.at, std::move(tree), words_for(edit.locking)});
  }

  void make(const edit::Rewrite& edit) {
    change(edit.at.step, Mark::changed, rewritten(steps_.at(edit.at.step), edit.tree), edit.words);
  }

  void make(const edit::Remove& edit) {
    change(edit.at.step, Mark::removed, steps_.at(edit.at.step).step, "");
  }

  void make(const edit::Move& edit) {
    make(edit::Remove{edit.at});
    add(edit.before, Mark::added, steps_[edit.at.step].step, &steps_[edit.at.step]);
  }

  void make(const edit::Sort& edit) {
    add(edit.first.step, Mark::note, {}, &steps_.at(edit.first.step), edit.words);
    std::ranges::copy(edit.order, order_.begin() + static_cast<std::ptrdiff_t>(edit.first.step));
  }

  void make(const edit::SortRows& edit) {
    const PlannedStep& insert = steps_.at(edit.at.step);
    if (!edit.words.empty()) add(edit.at.step, Mark::note, {}, &insert, edit.words);
    Step& step = slots_[edit.at.step].own.step;
    step.wording.text = insert.step.as_written();
    step.text = sql::reworded(insert.step.text, insert.statement, edit.tree);
  }

  void make(const edit::Split& edit) { split_ = &edit; }

  /// The others have no place in an example.
  void make(const auto& /*edit*/) {}

  const std::vector<PlannedStep>& steps_;
  std::vector<Slot> slots_;
  std::vector<std::size_t> order_;
  const edit::Split* split_ = nullptr;
  std::string_view type_;
};

std::vector<Actor> edited_actors(const Subject& subject, const Edits& edits) {
  std::vector<Actor> actors;
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    const Example& example = subject.examples()[i];
    const Actor& own = subject.scenario().actors[example.actor];
    auto transactions = ExampleEditor(subject, i, edits).transactions();
    for (std::size_t part = 0; part < transactions.size(); ++part) {
      auto& [steps, lane] = transactions[part];
      if (!lane.empty()) {
        actors.push_back(
            {transactions.size() == 1 ? own.name : fmt::format("{}_{}", own.name, part + 1),
             own.message_id,
             {},
             lane});
      } else if (example.transaction == 0 && part == 0) {
        actors.push_back({own.name, own.message_id, {}, own.lane});
      }
      actors.back().transactions.push_back(std::move(steps));
    }
  }
  return actors;
}

/// Several kinds may each ask for the same one.
void add_table(const edit::AddTable& edit, Scenario& scenario) {
  if (find_table(scenario, edit.table.name) == nullptr) scenario.tables.push_back(edit.table);
}

void add_column(const edit::AddColumn& edit, Scenario& scenario) {
  Table* table = find_table(scenario, edit.table);
  if (table == nullptr) return;
  for (std::string& insert : scenario.rows) {
    if (ParsedStep(insert).uses(table->name)) insert = with_column_names(insert, *table);
  }
  table->columns.push_back(edit.column);
}

void add_index(const edit::AddIndex& edit, Scenario& scenario) {
  Table* table = find_table(scenario, edit.table);
  if (table == nullptr) return;
  table->indexes.push_back(edit.index);
  // The report's index is no longer the likely one.
  std::erase_if(scenario.indexes, [&](const std::string& awaited) {
    return awaited.starts_with(lowered(table->name) + ".");
  });
}

}  // namespace

EditedCode edited_code(const Subject& subject, std::size_t example, const Edits& edits) {
  return ExampleEditor(subject, example, edits).code();
}

TransactionSteps edited_steps(const Subject& subject, std::size_t example, const Edits& edits) {
  TransactionSteps all;
  for (auto& [steps, lane] : ExampleEditor(subject, example, edits).transactions())
    append(all, std::move(steps));
  return all;
}

const PlannedStep* anchor_of(const EditedStep& line, const EditedCode& code) {
  const auto is_sent = [&](const EditedStep& own) {
    return own.origin != nullptr && (line.type != "sort" || own.origin->locks()) &&
           own.mark != EditedStep::Mark::added && own.mark != EditedStep::Mark::note &&
           own.origin->step.kind == StepKind::sql && !own.origin->step.is_assumed() &&
           !own.origin->table.empty();
  };
  const auto* found = std::find_if(&line, std::to_address(code.end()), is_sent);
  return found == std::to_address(code.end()) ? nullptr : found->origin;
}

Scenario edited_scenario(const Subject& subject, const Edits& edits) {
  Scenario scenario = subject.scenario();
  scenario.actors = edited_actors(subject, edits);
  for (const Edit& edit : edits) {
    if (const auto* set = std::get_if<edit::SetLevel>(&edit)) scenario.isolation = set->level;
    if (const auto* set = std::get_if<edit::SetServer>(&edit)) scenario.server = set->version;
    if (const auto* add = std::get_if<edit::AddTable>(&edit)) add_table(*add, scenario);
    if (const auto* add = std::get_if<edit::AddColumn>(&edit)) add_column(*add, scenario);
    if (const auto* add = std::get_if<edit::AddIndex>(&edit)) add_index(*add, scenario);
    if (const auto* add = std::get_if<edit::AddCounter>(&edit))
      scenario.counters.push_back(add->counter);
  }
  scenario.split |= cuts_any(edits);
  drop_idle_stand_ins(scenario);
  if (scenario.actors != subject.scenario().actors) {
    scenario.schedule.clear();
    scenario.gate_opens.reset();
  }
  return scenario;
}

Outlook outlook_after(const Subject& subject, const Edits& edits) {
  return subject.prediction().outlook_for(edited_actors(subject, edits));
}

}  // namespace unknot::remedy
