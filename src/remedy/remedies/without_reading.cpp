// The remedies that take the read out of a read-modify-write.

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "model/text.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

/// `expression` with each of the read's variables replaced by what was read into it.
sql::Expression with_columns(sql::Expression expression, const sql::Statement& read) {
  const std::vector<std::string>& variables = read.query.into;
  sql::rewrite(expression, {.expression = [&](sql::Expression& part) {
                 const auto variable = std::ranges::find(variables, part.name);
                 if (!part.is(sql::Expression::Kind::variable) || variable == variables.end())
                   return;
                 const auto position = static_cast<std::size_t>(variable - variables.begin());
                 part = sql::column(read.query.items.at(position).expression.name);
               }});
  return expression;
}

sql::Expression with_columns(const std::string& check, const sql::Statement& read) {
  const std::optional<sql::Expression> condition = sql::parse_expression(check);
  if (!condition) throw DoesNotFit("a `require` is no condition that can be read");
  return with_columns(*condition, read);
}

/// An UPDATE, and the read of its row into variables.
struct ReadAndWrite {
  const sql::Statement& read;
  Place at;
  sql::Statement write;
  /// The checks between them that use the variables, by their places. Take what you fold in.
  std::map<std::size_t, std::string> checks{};
  Edits more{};
};

/// It changes the write, and says how; or else it gives nothing.
using Mend = std::function<std::string(ReadAndWrite&)>;

/// A read goes if nothing uses it any more. One that gave the code other columns too only loses its
/// lock.
Edits without_read(Place at, const Example& example, const std::set<std::size_t>& changed) {
  const PlannedStep& read = example.steps[at.step];
  for (std::size_t i = at.step + 1; i < example.steps.size(); ++i) {
    if (has(example.steps[i].statement.query.into, read.statement.query.into[0])) break;
    if (!changed.contains(i) && example.steps[i].mentions(read.statement.query.into)) return {};
  }
  if (sql::selected_columns_of(ParsedStep(read.step.as_written()).statement) ==
      sql::selected_columns_of(read.statement))
    return {edit::Remove{at}};
  return read.locks() ? Edits{edit::SetLock{at, {}}} : Edits();
}

Edits mended(Place at, std::size_t read_at, const Example& example, const Mend& mend) {
  const sql::Statement& read = example.steps[read_at].statement;
  ReadAndWrite pair{read, at, example.steps[at.step].statement};
  for (std::size_t i = read_at + 1; i < at.step; ++i) {
    const PlannedStep& step = example.steps[i];
    if (step.step.kind == StepKind::require && step.mentions(read.query.into))
      pair.checks.emplace(i, step.step.text);
  }
  const auto checks = pair.checks;
  std::string words = mend(pair);
  if (words.empty()) return {};
  std::set<std::size_t> changed;
  if (!ParsedStep(pair.write).mentions(read.query.into)) changed.insert(at.step);
  Edits edits{edit::Rewrite{at, std::move(pair.write), std::move(words)}};
  for (const auto& check : checks) {
    if (pair.checks.contains(check.first)) continue;
    changed.insert(check.first);
    edits.emplace_back(edit::Remove{{at.example, check.first}});
  }
  append(edits, std::move(pair.more));
  append(edits, without_read({at.example, read_at}, example, changed));
  return edits;
}

Edits mend_each(const Subject& subject, const Mend& mend) {
  return for_each_step(subject, [&](Place at, const PlannedStep& step) {
    const Example& example = subject.examples()[at.example];
    const auto read = step.is(sql::Verb::update) ? example.read_before(at.step) : std::nullopt;
    if (!read) return Edits();
    const sql::Statement& select = example.steps[*read].statement;
    const bool has_variables = !select.query.into.empty() &&
                               select.query.into.size() == sql::selected_columns_of(select).size();
    return has_variables ? mended(at, *read, example, mend) : Edits();
  });
}

Edit stop_if_unchanged(Place write) {
  return edit::Add{{write.example, write.step + 1}, {StepKind::require, "ROW_COUNT() > 0"}};
}

bool compute_in_place(ReadAndWrite& pair) {
  bool changed = false;
  for (sql::Assignment& assignment : pair.write.assignments) {
    const sql::Expression in_place = with_columns(assignment.value, pair.read);
    changed |= in_place != assignment.value;
    assignment.value = in_place;
  }
  return changed;
}

/// Whether `check` says no more than that `column` can give `amount`.
bool is_floor(const sql::Expression& check, const std::string& column, long long amount) {
  using enum sql::Operator;
  const bool mirrored = check.is(less) || check.is(less_or_equal);
  if (!mirrored && !check.is(greater) && !check.is(greater_or_equal)) return false;
  const bool strict = check.is(less) || check.is(greater);
  return equal_ignoring_case(check.operands[mirrored ? 1 : 0].name, column) &&
         to_number<long long>(check.operands[mirrored ? 0 : 1].value.text) ==
             amount - (strict ? 1 : 0);
}

/// The first column that the changed statements count in.
std::string counter_in(const Edits& edits, const Subject& subject) {
  for (const Edit& edit : edits) {
    const auto* rewrite = std::get_if<edit::Rewrite>(&edit);
    if (rewrite == nullptr) continue;
    for (const sql::Assignment& assignment : rewrite->tree.assignments) {
      if (sql::is_relative(assignment)) return key_name({assignment.column()}, subject.scenario());
    }
  }
  return "the value";
}

Edits guard_decrements(Place at, const PlannedStep& step) {
  sql::Statement write = step.statement;
  for (const sql::Assignment& assignment : step.statement.assignments) {
    if (write.verb != sql::Verb::update || !sql::is_relative(assignment) ||
        !assignment.value.is(sql::Operator::minus))
      continue;
    sql::add_condition(write.query.where,
                       sql::operation(sql::Operator::greater_or_equal, assignment.value.operands));
  }
  if (write == step.statement) return {};
  return {edit::Rewrite{at, std::move(write), "add the condition that there is enough to take"},
          stop_if_unchanged(at)};
}

}  // namespace

Fix guarded_decrement(const Subject& subject) {
  Fix fix{if_any(for_each_step(subject, guard_decrements), "nothing is subtracted")};
  fix.summary = fmt::format("if {} must not go below zero, say so in the UPDATE's WHERE",
                            counter_in(fix.edits, subject));
  return fix;
}

Fix atomic_update(const Subject& subject) {
  const auto mend = [](ReadAndWrite& pair) {
    const bool guarded = !pair.checks.empty();
    for (const auto& check : std::exchange(pair.checks, {}))
      sql::add_condition(pair.write.query.where, with_columns(check.second, pair.read));
    if (guarded) pair.more.push_back(stop_if_unchanged(pair.at));
    return compute_in_place(pair) || guarded ? "compute the new value from the column itself" : "";
  };
  Fix fix{if_any(mend_each(subject, mend), "no write depends on an earlier read of its row")};
  fix.summary = fmt::format("let one UPDATE compute and check {}, without the value that was read",
                            counter_in(fix.edits, subject));
  fix.standing =
      subject.scenario().provenance.modelled.empty() ? Standing::direct : Standing::possible;
  fix.notes = {
      "compute the value as your code did, and put any limit that it checked into the WHERE"};
  return fix;
}

Fix redis_atomic(const Subject& subject) {
  const auto mend = [](ReadAndWrite& pair) {
    compute_in_place(pair);
    const ParsedStep write(pair.write);
    for (const sql::Assignment& assignment : write.statement.assignments) {
      const long long amount =
          -to_number<long long>(sql::increment_of(assignment).value_or(sql::Value{}).text)
               .value_or(0);
      const auto floors = [&](const auto& check) {
        return is_floor(with_columns(check.second, pair.read), assignment.column(), amount);
      };
      if (amount <= 0 || std::erase_if(pair.checks, floors) == 0) continue;
      sql::Statement query = read_of(pair.read);
      select_column(query, assignment.column());
      const std::string key = "left:" + write.row_name();
      pair.more = {edit::AddCounter{{key, to_sql(query)}},
                   edit::Add{pair.at, {StepKind::take, key, amount}}};
      return "compute the new value from the column itself";
    }
    return "";
  };
  Fix fix{
      if_any(mend_each(subject, mend), "no counter is checked against zero and then taken from")};
  fix.summary = fmt::format("keep {} in Redis, and check and take it in one Lua script",
                            counter_in(fix.edits, subject));
  fix.standing = Standing::outside;
  return fix;
}

Fix last_write_wins(const Subject& subject) {
  const auto mend = [](ReadAndWrite& pair) {
    const std::size_t dropped =
        std::erase_if(pair.write.assignments, [&](const sql::Assignment& assignment) {
          const sql::Expression value = with_columns(assignment.value, pair.read);
          return value.is(sql::Expression::Kind::column) &&
                 equal_ignoring_case(value.name, assignment.target.name);
        });
    if (compute_in_place(pair)) throw DoesNotFit("the new value depends on the old one");
    return dropped > 0 && !pair.write.assignments.empty() ? "set only the columns that change" : "";
  };
  return {.edits = if_any(mend_each(subject, mend),
                          "no statement writes back columns that it only read"),
          .standing = Standing::direct};
}

}  // namespace unknot::remedy
