// The remedies that take the read out of a read-modify-write.

#include <fmt/core.h>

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
  sql::Statement& write;
  std::vector<std::string>&
      checks;  ///< Those between them that use the variables. Take what you fold in.
};

/// `mend` changes the write and may add steps before and after it; it returns whether it did
/// anything. A read that nothing uses any more goes.
using Mend = std::function<bool(const ReadAndWrite&, Steps& before, Steps& after)>;

Steps mended(const Steps& steps, std::size_t read_at, std::size_t write_at, const Mend& mend) {
  const sql::Statement& read = steps[read_at].statement;
  sql::Statement write = steps[write_at].statement;
  std::vector<std::string> checks;
  Steps rest;
  for (const ParsedStep& step : std::span(steps).subspan(read_at + 1, write_at - read_at - 1)) {
    if (step.step.kind == StepKind::require && step.mentions(read.query.into)) {
      checks.push_back(step.step.text);
    } else {
      rest.push_back(step);
    }
  }
  Steps after;
  if (!mend({read, write, checks}, rest, after)) return steps;
  for (const std::string& check : checks)
    rest.insert(rest.begin(), ParsedStep(Step{StepKind::require, check}));
  rest.emplace_back(to_sql(write));
  rest.insert(rest.end(), after.begin(), after.end());
  rest.insert(rest.end(), steps.begin() + static_cast<std::ptrdiff_t>(write_at) + 1, steps.end());
  const bool still_used = std::ranges::any_of(
      rest, [&](const ParsedStep& step) { return step.mentions(read.query.into); });
  rest.insert(rest.begin(), steps.begin(),
              steps.begin() + static_cast<std::ptrdiff_t>(read_at + (still_used ? 1 : 0)));
  return rest;
}

Scenario mend_each(const Scenario& scenario, const Mend& mend) {
  return rewrite_transactions(scenario, [&](Steps& steps) {
    // Backwards, so that a mend does not move what is still to come.
    for (std::size_t at = steps.size(); at-- > 0;) {
      const auto read = at < steps.size() && steps[at].is(sql::Verb::update)
                            ? read_before(steps, at)
                            : std::nullopt;
      if (!read) continue;
      const sql::Statement& statement = steps[*read].statement;
      if (!statement.query.into.empty() &&
          statement.query.into.size() == sql::selected_columns_of(statement).size())
        steps = mended(steps, *read, at, mend);
    }
  });
}

bool compute_in_place(const ReadAndWrite& pair) {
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

/// The first column that the changed statements set.
std::string counter_in(const Scenario& before, const Scenario& after) {
  for (const ParsedStep& step : new_steps(before, after)) {
    for (const sql::Assignment& assignment : step.statement.assignments) {
      if (sql::is_relative(assignment)) return key_name({assignment.column()}, before);
    }
  }
  return "the value";
}

void guard_decrements(Steps& steps) {
  for (std::size_t at = steps.size(); at-- > 0;) {
    sql::Statement write = steps[at].statement;
    for (const sql::Assignment& assignment : write.assignments) {
      if (write.verb != sql::Verb::update || !sql::is_relative(assignment) ||
          !assignment.value.is(sql::Operator::minus))
        continue;
      sql::add_condition(write.query.where, sql::operation(sql::Operator::greater_or_equal,
                                                           assignment.value.operands));
    }
    if (write == steps[at].statement) continue;
    steps[at] = ParsedStep(write);
    steps.emplace(steps.begin() + static_cast<std::ptrdiff_t>(at) + 1,
                  Step{StepKind::require, "ROW_COUNT() > 0"});
  }
}

}  // namespace

Change guarded_decrement(const Scenario& scenario) {
  Change change{if_changed(rewrite_transactions(scenario, guard_decrements), scenario,
                           "nothing is subtracted")};
  change.summary = fmt::format("if {} must not go below zero, say so in the UPDATE's WHERE",
                               counter_in(scenario, change.scenario));
  return change;
}

Change atomic_update(const Scenario& scenario) {
  const auto mend = [](const ReadAndWrite& pair, Steps& /*before*/, Steps& after) {
    const bool guarded = !pair.checks.empty();
    for (const std::string& check : std::exchange(pair.checks, {})) {
      sql::add_condition(pair.write.query.where, with_columns(check, pair.read));
    }
    if (guarded) after.emplace_back(Step{StepKind::require, "ROW_COUNT() > 0"});
    return compute_in_place(pair) || guarded;
  };
  Change change{if_changed(mend_each(scenario, mend), scenario,
                           "no write depends on an earlier read of its row")};
  change.summary = fmt::format("drop the read, and let one UPDATE compute and check {}",
                               counter_in(scenario, change.scenario));
  change.standing = scenario.provenance.modelled.empty() ? Standing::direct : Standing::possible;
  change.notes = {
      "compute the value as your code did, and put any limit that it checked into the WHERE"};
  return change;
}

Change redis_atomic(const Scenario& scenario) {
  std::vector<RedisCounter> counters;
  Scenario changed =
      mend_each(scenario, [&](const ReadAndWrite& pair, Steps& before, Steps& /*after*/) {
        compute_in_place(pair);
        const ParsedStep write(to_sql(pair.write));
        for (const sql::Assignment& assignment : write.statement.assignments) {
          const long long amount =
              -to_number<long long>(sql::increment_of(assignment).value_or(sql::Value{}).text)
                   .value_or(0);
          const auto floors = [&](const std::string& check) {
            return is_floor(with_columns(check, pair.read), assignment.column(), amount);
          };
          if (amount <= 0 || std::erase_if(pair.checks, floors) == 0) continue;
          sql::Statement query = read_of(pair.read);
          select_column(query, assignment.column());
          counters.push_back({"left:" + write.row_name(), to_sql(query)});
          before.emplace_back(Step{StepKind::take, counters.back().key, amount});
          return true;
        }
        return false;
      });
  changed.counters = counters;
  Change change{if_changed(std::move(changed), scenario,
                           "no counter is checked against zero and then taken from")};
  change.summary = fmt::format("keep {} in Redis, and check and take it in one Lua script",
                               counter_in(scenario, change.scenario));
  change.standing = Standing::outside;
  return change;
}

Change last_write_wins(const Scenario& scenario) {
  const auto mend = [](const ReadAndWrite& pair, Steps& /*before*/, Steps& /*after*/) {
    const std::size_t dropped =
        std::erase_if(pair.write.assignments, [&](const sql::Assignment& assignment) {
          const sql::Expression value = with_columns(assignment.value, pair.read);
          return value.is(sql::Expression::Kind::column) &&
                 equal_ignoring_case(value.name, assignment.target.name);
        });
    if (compute_in_place(pair)) throw DoesNotFit("the new value depends on the old one");
    return dropped > 0 && !pair.write.assignments.empty();
  };
  return {.scenario = if_changed(mend_each(scenario, mend), scenario,
                                 "no statement writes back columns that it only read"),
          .standing = Standing::direct};
}

}  // namespace unknot::remedy
