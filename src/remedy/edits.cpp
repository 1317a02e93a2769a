#include "remedy/edits.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

#include "sql/ddl.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

const PlannedStep& step_at(Place place, const Subject& subject) {
  return subject.examples().at(place.example).steps.at(place.step);
}

bool is_a_lock(const Step& step) {
  return step.kind == StepKind::lock ||
         (step.kind == StepKind::sql &&
          sql::read_lock_of(sql::parse_statement(step.text)) != sql::ReadLock::none);
}

/// Empty for a read that only serves another edit. A statement that is assumed counts by its table.
std::string shape_of(const Edit& edit, const Subject& subject) {
  const auto with_type = [&](std::string_view rest) { return concat({type_of(edit), " ", rest}); };
  if (const auto* add = std::get_if<edit::Add>(&edit)) {
    const ParsedStep step(add->step);
    if (add->step.kind == StepKind::lock)
      return with_type(add->step.text.substr(0, add->step.text.find('=')));
    return step.locks() ? with_type(lowered(step.table)) : "";
  }
  if (std::holds_alternative<edit::ReadFirst>(edit)) return "";
  if (const auto* sort = std::get_if<edit::Sort>(&edit)) return with_type(sort->words);
  if (const auto* split = std::get_if<edit::Split>(&edit)) return with_type(split->words);
  const std::optional<Place> place = place_of(edit);
  if (!place) return with_type(statement_for(edit));
  const PlannedStep& step = step_at(*place, subject);
  return with_type(step.step.is_assumed() || std::holds_alternative<edit::SortRows>(edit)
                       ? lowered(step.table)
                       : step.digest);
}

std::set<std::string> shapes_of(const Edits& edits, const Subject& subject) {
  std::set<std::string> shapes{""};
  for (const Edit& edit : edits) shapes.insert(shape_of(edit, subject));
  return shapes;
}

bool is_read_first(Place read, const Edits& edits) {
  return std::ranges::any_of(edits, [&](const Edit& edit) {
    const auto* first = std::get_if<edit::ReadFirst>(&edit);
    return first != nullptr && first->at.example == read.example && first->at.step == read.step;
  });
}

void require_values(const PlannedStep& step, Place at, const Edits& edits, const Subject& subject) {
  const Example& example = subject.examples().at(at.example);
  const auto is_later = [&](std::size_t read) {
    return read >= at.step && !is_read_first({at.example, read}, edits);
  };
  for (const Literal& literal : step.literals) {
    const std::optional<std::size_t> insert = subject.generator_of(literal, example);
    if ((insert && *insert >= at.step) ||
        std::ranges::any_of(subject.sources_of(literal, example), is_later))
      throw DoesNotFit(fmt::format("the code may learn {} only later", literal.label.column));
  }
  std::vector<std::string> unset;
  for (std::size_t i = example.steps.size(); i-- > 0;) {
    for (const std::string& variable : example.steps[i].statement.query.into)
      i >= at.step ? add_once(unset, variable) : void(std::erase(unset, variable));
  }
  ParsedStep user = step;
  user.statement.query.into.clear();
  if (user.step.kind <= StepKind::collect) user = ParsedStep(user.statement);
  if (user.mentions(unset)) throw DoesNotFit("it would use a value that is read only later");
}

}  // namespace

Edits for_each_step(const Subject& subject,
                    const std::function<Edits(Place, const PlannedStep&)>& propose) {
  Edits edits;
  for (std::size_t example = 0; example < subject.examples().size(); ++example) {
    const std::vector<PlannedStep>& steps = subject.examples()[example].steps;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i].is_run) append(edits, propose({example, i}, steps[i]));
    }
  }
  return edits;
}

std::string_view type_of(const Edit& edit) {
  static constexpr std::array<std::string_view, std::variant_size_v<Edit>> names{
      "add",        "read_first", "set_lock",   "rewrite",   "remove",
      "move",       "sort",       "sort_rows",  "split",     "set_level",
      "set_server", "add_table",  "add_column", "add_index", "add_counter"};
  const auto* add = std::get_if<edit::Add>(&edit);
  return add != nullptr && is_a_lock(add->step) ? "add_lock" : names.at(edit.index());
}

std::optional<Place> place_of(const Edit& edit) {
  return std::visit(
      [](const auto& own) -> std::optional<Place> {
        if constexpr (requires { own.at; }) {
          return own.at;
        } else if constexpr (requires { own.first; }) {
          return own.first;
        } else if constexpr (requires { own.before; }) {
          return own.before;
        } else {
          return std::nullopt;
        }
      },
      edit);
}

std::string statement_for(const Edit& edit) {
  if (const auto* add = std::get_if<edit::AddTable>(&edit)) return sql::create_table(add->table);
  if (const auto* add = std::get_if<edit::AddColumn>(&edit)) {
    return fmt::format("ALTER TABLE {} ADD COLUMN {}", sql::quote_name(add->table),
                       sql::column_definition(add->column));
  }
  if (const auto* add = std::get_if<edit::AddIndex>(&edit)) {
    return fmt::format("ALTER TABLE {} ADD {}", sql::quote_name(add->table),
                       sql::index_definition(add->index).value_or(""));
  }
  const auto* set = std::get_if<edit::SetLevel>(&edit);
  return set != nullptr
             ? fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}", name_of(set->level))
             : "";
}

bool cuts_any(const Edits& edits) {
  return std::ranges::any_of(edits, [](const Edit& edit) {
    const auto* split = std::get_if<edit::Split>(&edit);
    return split != nullptr && split->batches.size() > 1;
  });
}

bool only_restricts(const Edits& edits, const Subject& subject) {
  return std::ranges::all_of(edits, [&](const Edit& edit) {
    if (const auto* set = std::get_if<edit::SetLock>(&edit))
      return set->locking == std::vector<sql::LockingClause>(1) &&
             step_at(set->at, subject).is(sql::Verb::select);
    return has(
        std::array<std::string_view, 5>{"add", "add_lock", "read_first", "sort", "sort_rows"},
        type_of(edit));
  });
}

bool includes(const Edits& fix, const Subject& subject, const Edits& other, const Subject& others) {
  return std::ranges::includes(shapes_of(fix, subject), shapes_of(other, others));
}

void check_preconditions(const Edits& edits, const Subject& subject) {
  const auto removes_a_guess = [&](const Edit& edit) {
    const auto* remove = std::get_if<edit::Remove>(&edit);
    return remove != nullptr && step_at(remove->at, subject).step.is_assumed();
  };
  if (!edits.empty() && std::ranges::all_of(edits, removes_a_guess))
    throw DoesNotFit("it would only take out a statement that no log shows");
  for (const Edit& edit : edits) {
    if (const auto* add = std::get_if<edit::Add>(&edit))
      require_values({add->step, subject.prediction()}, add->before, edits, subject);
    if (const auto* read = std::get_if<edit::ReadFirst>(&edit))
      require_values(step_at(read->at, subject), {read->at.example, 0}, edits, subject);
    if (const auto* move = std::get_if<edit::Move>(&edit);
        move != nullptr && move->before < move->at.step)
      require_values(step_at(move->at, subject), {move->at.example, move->before}, edits, subject);
  }
}

}  // namespace unknot::remedy
