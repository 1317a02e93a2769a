#include "remedy/meaning.hpp"

#include "remedy/naming.hpp"
#include "remedy/trees.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::Action;
using locking::Search;

bool mentions_column(const sql::Expression& expression, std::string_view name) {
  bool found = false;
  sql::walk(expression, {.expression = [&](const sql::Expression& part) {
              found |=
                  part.is(sql::Expression::Kind::column) && equal_ignoring_case(part.name, name);
            }});
  return found;
}

/// The code may look at its count of rows, or at its error.
bool has_a_result(const PlannedStep& step) {
  if (!step.statement.writes() || step.step.tolerant || step.statement.ignores) return true;
  const Access* search = search_of(step);
  return search != nullptr && (search->limited || !sql::has_only_equalities(step.statement) ||
                               identifying_columns({step}).size() < step.where_columns.size());
}

bool is_a_check(const PlannedStep& step) {
  return step.step.kind == StepKind::require || step.step.kind == StepKind::retry_unless;
}

bool asks_about_the_last_statement(const PlannedStep& step) {
  bool found = is_a_check(step);
  sql::walk(step.statement, {.expression = [&](const sql::Expression& part) {
              found |= part.calls("last_insert_id") || part.calls("row_count");
            }});
  return found;
}

/// A foreign key's check wants only that the parent is there.
bool leaves_the_parent_be(const Access& check, const Access& write) {
  return check.role == locking::Role::parent_check && write.action == Action::update &&
         std::ranges::none_of(write.changed, [&](const std::string& column) {
           return check.foreign_key == nullptr ||
                  has_name(check.foreign_key->parent_columns, column);
         });
}

bool interfere(const Access& a, const Access& b) {
  if (!equal_ignoring_case(a.table, b.table) ||
      (a.action == Action::read && b.action == Action::read))
    return false;
  return !leaves_the_parent_be(a, b) && !leaves_the_parent_be(b, a);
}

/// Each names its row by the same unique key, which neither changes.
bool are_on_different_rows(const PlannedStep& a, const PlannedStep& b) {
  const auto is_plain = [](const PlannedStep& step) {
    return step.keyed() && step.plan.accesses.size() == 1 &&
           step.plan.accesses[0].search == Search::unique &&
           identifying_columns({step}).size() == step.where_columns.size();
  };
  return is_plain(a) && is_plain(b) && a.where_columns == b.where_columns && !a.same_row(b);
}

/// Whether a row with `cells` may be among those that `filter` wants.
bool may_match(const locking::KeyRange& cells, const locking::KeyRanges& filter) {
  return std::ranges::any_of(filter, [&](const locking::KeyRange& range) {
    return std::ranges::all_of(cells, [&](const locking::Comparison& cell) {
      const locking::Comparison* wanted = locking::equality_on(range, cell.column);
      return wanted == nullptr || !cell.is_equality() ||
             std::ranges::any_of(wanted->values, [&](const sql::Value& value) {
               return !value.known() || !cell.values[0].known() ||
                      canonical(value) == canonical(cell.values[0]);
             });
    });
  });
}

bool relies_on(const Access& search, const Access& write, const sql::Statement& writer) {
  if (write.definition != search.definition) return false;
  if (write.action == Action::insert) {
    // A plain INSERT learns from error 1062 that the row is there after all.
    const bool is_told = search.search == Search::unique && search.action != Action::remove &&
                         (search.action == Action::update || (!writer.upsert && !writer.ignores));
    return !is_told && std::ranges::any_of(write.filter, [&](const locking::KeyRange& row) {
      return may_match(row, search.filter);
    });
  }
  if (write.action != Action::update) return false;
  const bool is_a_copy = search.role == locking::Role::source;
  if (search.search == Search::unique)
    return is_a_copy && std::ranges::any_of(write.filter, [&](const locking::KeyRange& key) {
             return may_match(key, search.filter);
           });
  const bool moves_a_row_in =
      std::ranges::any_of(write.assigned, [&](const locking::Comparison& cell) {
        return !search.filter.empty() &&
               locking::equality_on(search.filter[0], cell.column) != nullptr;
      });
  return moves_a_row_in && may_match(write.assigned, search.filter);
}

bool empties_it_for(const PlannedStep& step, const Access& search, const PlannedStep& later) {
  return search.action == Action::remove && search.search != Search::unique &&
         later.is(sql::Verb::remove) &&
         std::ranges::any_of(step.literals, [&](const Literal& literal) {
           return literal.label.refers && literal.label.domain.table == lowered(later.table);
         });
}

}  // namespace

const Access* search_of(const PlannedStep& step) {
  const auto found = std::ranges::find_if(step.plan.accesses, [](const Access& access) {
    return access.mode && access.is_in_text() && access.role == locking::Role::named;
  });
  return found == step.plan.accesses.end() ? nullptr : &*found;
}

bool shifts_a_range(const PlannedStep& step) {
  const Access* search = search_of(step);
  if (!step.is(sql::Verb::update) || search == nullptr || search->search == Search::unique ||
      search->limited)
    return false;
  return std::ranges::any_of(step.statement.assignments, [&](const sql::Assignment& assignment) {
    const std::string& name = assignment.target.name;
    const bool is_a_place = has_word(name, {"position", "pos", "rank", "sort", "order", "ordinal",
                                            "seq", "sequence", "lft", "rgt", "rght", "path"}) ||
                            (has(step.where_columns, assignment.column()) &&
                             value_in(step.equalities, name) == nullptr);
    return is_a_place && mentions_column(assignment.value, name);
  });
}

bool needs_its_whole_range(const PlannedStep& step) {
  if (step.is(sql::Verb::select)) return step.locks() && sql::aggregates(step.statement.query);
  // The next number of a table is worked out from all of it.
  if (step.statement.from_select && sql::aggregates(step.statement.query))
    return sql::names_table({.verb = sql::Verb::select, .query = step.statement.query},
                            step.statement.into.name);
  const auto is_changed = [&](const sql::Ordering& term) {
    return sql::assigns(step.statement, term.expression.name);
  };
  const bool leaves_the_range = std::ranges::any_of(
      step.where_columns,
      [&](const std::string& column) { return sql::assigns(step.statement, column); });
  return shifts_a_range(step) || (step.statement.query.limit && !leaves_the_range &&
                                  std::ranges::any_of(step.statement.query.order_by, is_changed));
}

std::string missing_a_row(const PlannedStep& step) {
  return concat(
      {"a statement on ", name_in_sql(step.table), " is wrong if it misses a row of its range"});
}

const Table* guarded_table(const Example& example, std::size_t position) {
  const PlannedStep& step = example.steps[position];
  for (const Access& search : step.plan.accesses) {
    if (!search.mode || search.definition == nullptr || search.by_foreign_key() ||
        search.role == locking::Role::duplicate)
      continue;
    for (const PlannedStep& later : std::span(example.steps).subspan(position + 1)) {
      const auto relies = [&](const Access& write) {
        return relies_on(search, write, later.statement);
      };
      if (std::ranges::any_of(later.plan.accesses, relies) || empties_it_for(step, search, later))
        return search.definition;
    }
  }
  return nullptr;
}

bool intrudes_on(const Access& search, const Access& write) {
  if (write.definition != search.definition) return false;
  const auto is_searched = [&](const locking::Comparison& cell) {
    return !search.filter.empty() && locking::equality_on(search.filter[0], cell.column) != nullptr;
  };
  if (write.action == Action::update && std::ranges::any_of(write.assigned, is_searched))
    return may_match(write.assigned, search.filter);
  return (write.action == Action::insert || write.action == Action::update) &&
         std::ranges::any_of(write.filter, [&](const locking::KeyRange& row) {
           return (write.action == Action::insert || std::ranges::any_of(row, is_searched)) &&
                  may_match(row, search.filter);
         });
}

bool polls_a_queue(const PlannedStep& step, const Subject& subject) {
  const Access* search = search_of(step);
  if (search == nullptr || !step.statement.query.limit || search->search == Search::unique ||
      !step.on_one_table() || search->mode != LockMode::exclusive)
    return false;
  const auto takes_from_it = [&](const PlannedStep& other) {
    return other.table == step.table &&
           (other.is(sql::Verb::remove) ||
            std::ranges::any_of(step.where_columns, [&](const std::string& column) {
              return sql::assigns(other.statement, column);
            }));
  };
  return step.statement.writes() ? takes_from_it(step) : subject.anyone(takes_from_it);
}

bool uses_up_its_rows(const PlannedStep& step) {
  const Access* search = search_of(step);
  return search != nullptr &&
         (search->action == Action::remove ||
          (search->action == Action::update && !may_match(search->assigned, search->filter)));
}

bool is_renumbered(const Table& table, const Subject& subject) {
  return nodes_of(table, subject.catalog()) != nullptr ||
         subject.anyone([&](const PlannedStep& step) {
           return shifts_a_range(step) && search_of(step)->definition == &table;
         });
}

void require_no_renumbering(const Subject& subject) {
  for (const Table* table : subject.awaited()) {
    if (is_renumbered(*table, subject))
      throw DoesNotFit(
          concat({"a change of one row of ", name_in_sql(table->name), " renumbers others"}));
  }
}

bool may_swap(const Subject& subject, const Example& example, std::size_t earlier,
              std::size_t later) {
  const PlannedStep& a = example.steps[earlier];
  const PlannedStep& b = example.steps[later];
  const auto is_asked_about = [&](std::size_t position) {
    return position + 1 < example.steps.size() &&
           asks_about_the_last_statement(example.steps[position + 1]);
  };
  if (a.step.kind != StepKind::sql || b.step.kind != StepKind::sql || has_a_result(a) ||
      !a.plan.complete() || !b.plan.complete() || a.mentions(b.statement.query.into) ||
      asks_about_the_last_statement(a) || asks_about_the_last_statement(b) ||
      is_asked_about(earlier) || is_asked_about(later))
    return false;
  if (std::ranges::any_of(b.literals, [&](const Literal& literal) {
        return subject.generator_of(literal, example) == earlier;
      }))
    return false;
  return are_on_different_rows(a, b) ||
         std::ranges::none_of(a.plan.accesses, [&](const Access& own) {
           return std::ranges::any_of(b.plan.accesses,
                                      [&](const Access& other) { return interfere(own, other); });
         });
}

}  // namespace unknot::remedy
