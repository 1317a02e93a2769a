#include "lab/plans.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sql/signature.hpp"
#include "sql/token.hpp"

namespace unknot::lab {
namespace {

using ActorOrder = std::vector<std::size_t>;

/// Each run takes longer with more messages, and a long ring repeats itself.
constexpr std::size_t few_actors = 4;
std::size_t max_interleavings(const Scenario& scenario) {
  return scenario.actors.size() <= few_actors ? 400 : 40;
}

ActorOrder identity(std::size_t count) {
  ActorOrder order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// All permutations of a few; of more, each rotation forwards and backwards.
std::vector<ActorOrder> orders_of(std::size_t count) {
  std::vector<ActorOrder> orders;
  ActorOrder order = identity(count);
  for (bool more = count <= few_actors; more; more = std::ranges::next_permutation(order).found)
    orders.push_back(order);
  for (std::size_t turn = 0; count > few_actors && turn < count; ++turn) {
    orders.push_back(order);
    orders.emplace_back(order.rbegin(), order.rend());
    std::ranges::rotate(order, order.begin() + 1);
  }
  return orders;
}

/// The steps that are scheduled. A check runs with the step before it.
std::vector<const Step*> moves_of(const Actor& actor) {
  std::vector<const Step*> moves;
  for (const TransactionSteps& transaction : actor.transactions) {
    for (const Step& step : transaction) {
      const bool is_check = step.kind == StepKind::require || step.kind == StepKind::retry_unless;
      if (!is_check || &step == transaction.data()) moves.push_back(&step);
    }
  }
  return moves;
}

/// One transaction of SQL alone: nothing shows before its commit, and a rollback undoes all.
bool is_plain(const Actor& actor) {
  const TransactionSteps& steps = actor.transactions.at(0);
  return actor.transactions.size() == 1 && steps.back().kind == StepKind::commit &&
         std::all_of(steps.begin(), steps.end() - 1,
                     [](const Step& step) { return step.kind <= StepKind::collect; });
}

Isolation level_of(const Actor& actor, const Scenario& scenario) {
  return actor.isolation.value_or(scenario.isolation);
}

/// A read that locks nothing, and whose result no later step has.
bool is_idle(const Step& step, Isolation level, const Scenario& scenario) {
  if (step.kind != StepKind::sql || level == Isolation::serializable || !scenario.routines.empty())
    return false;
  const std::vector<sql::Token> tokens = sql::tokenize(step.as_run());
  return !tokens.empty() && tokens[0].is("select") &&
         std::ranges::none_of(tokens, [](const sql::Token& token) {
           return token.is_any({"for", "lock", "into", "get_lock"}) ||
                  token.kind == sql::TokenKind::variable;
         });
}

/// How many moves an actor can have made while it holds something, or has made none. Of idle reads
/// only the first counts, since it fixes the snapshot.
std::vector<std::size_t> stopping_points(const Actor& actor, const Scenario& scenario) {
  std::vector<std::size_t> points{0};
  const std::vector<const Step*> moves = moves_of(actor);
  const bool can_pass_over = is_plain(actor);
  bool has_a_snapshot = false;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const StepKind kind = moves[i]->kind;
    if (can_pass_over && is_idle(*moves[i], level_of(actor, scenario), scenario) &&
        std::exchange(has_a_snapshot, true))
      continue;
    if (kind <= StepKind::collect || kind == StepKind::lock || kind == StepKind::take)
      points.push_back(i + 1);
  }
  return points;
}

/// Of many that differ only in their values, a fault shows the same in one as in the rest.
ActorOrder actors_to_strike(const Scenario& scenario) {
  ActorOrder actors = identity(scenario.actors.size());
  std::set<std::string> seen;
  if (actors.size() <= few_actors) return actors;
  std::erase_if(actors, [&](std::size_t actor) {
    std::string digests;
    for (const TransactionSteps& transaction : scenario.actors[actor].transactions) {
      for (const Step& step : transaction)
        digests += step.kind == StepKind::sql ? sql::signature_of(step.text).digest
                                              : std::string(name_of(step.kind));
    }
    return !seen.insert(digests).second;
  });
  return actors;
}

std::vector<RunPlan> duplicate_plans(const Scenario& scenario) {
  std::vector<RunPlan> plans;
  for (const std::size_t actor : actors_to_strike(scenario)) {
    ActorOrder slots = identity(scenario.actors.size());
    slots.insert(slots.begin() + static_cast<std::ptrdiff_t>(actor), actor);
    std::vector<std::size_t> leads = stopping_points(scenario.actors[actor], scenario);
    leads.push_back(moves_of(scenario.actors[actor]).size());  // The copy comes just after.
    for (const std::size_t lead : leads) {
      // The messages before it run first, so that nothing but the copy is out of the ordinary.
      ActorOrder schedule;
      for (std::size_t earlier = 0; earlier < actor; ++earlier)
        schedule.insert(schedule.end(), moves_of(scenario.actors[earlier]).size(), earlier);
      schedule.insert(schedule.end(), lead, actor);
      plans.push_back({slots, schedule, {actor + 1, actor}});
    }
  }
  return plans;
}

}  // namespace

Plans interleavings(const Scenario& scenario) {
  const std::vector<ActorOrder> orders = orders_of(scenario.actors.size());
  std::vector<std::vector<std::size_t>> points;
  auto total = static_cast<double>(orders.size());
  for (const Actor& actor : scenario.actors) {
    points.push_back(stopping_points(actor, scenario));
    total *= static_cast<double>(points.back().size());
  }
  const auto limit = static_cast<double>(max_interleavings(scenario));
  Plans result{.exhaustive = total <= limit && scenario.actors.size() <= few_actors};
  for (std::size_t i = 0; static_cast<double>(i) < std::min(total, limit); ++i) {
    // Read in mixed radix, a number picks an order and the points. A prime stride spreads a sample.
    std::uint64_t code = total <= limit ? i : i * 2'654'435'761ULL;
    const ActorOrder& order = orders[code % orders.size()];
    code /= orders.size();
    RunPlan plan{.slots = identity(order.size()), .in_turn = order};
    bool all_begin = true;
    for (const std::size_t actor : order) {
      const std::size_t moves = points[actor][code % points[actor].size()];
      plan.schedule.insert(plan.schedule.end(), moves, actor);
      all_begin &= moves > 0;
      code /= points[actor].size();
    }
    result.plans.push_back(plan);
    plan.gate_opens = plan.schedule.size();
    for (std::size_t gate = 0; all_begin && gate < scenario.gates.size(); ++gate)
      result.plans.emplace_back(plan).gate = gate;
  }
  return result;
}

std::pair<ActorOrder, ActorOrder> RepeatFilter::effect_of(const RunPlan& plan) const {
  ActorOrder taken;
  for (const std::size_t actor : plan.schedule) {
    if (taken.empty() || taken.back() != actor || !ending_in_a_wait_.contains(taken))
      taken.push_back(actor);
  }
  return {taken, plan.in_turn};
}

RepeatFilter::RepeatFilter(const Scenario& scenario) {
  const std::vector<Actor>& actors = scenario.actors;
  if (actors.size() != 2 || !std::ranges::all_of(actors, is_plain)) return;
  for (const Actor& actor : actors) {
    const Isolation level = level_of(actor, scenario);
    const std::vector<const Step*> moves = moves_of(actor);
    const auto first_lock = std::ranges::find_if_not(
        moves, [&](const Step* step) { return is_idle(*step, level, scenario); });
    const bool locks_gaps = level == Isolation::repeatable_read || level == Isolation::serializable;
    // Where no gap is locked, a search and a later insert are in conflict with no wait to show it.
    const auto idle = static_cast<std::size_t>(first_lock - moves.begin());
    pair_.push_back({moves.size(), locks_gaps ? moves.size() : idle + 1});
  }
}

bool RepeatFilter::is_overtaken(const RunPlan& plan) const {
  if (pair_.empty() || plan.in_turn.size() != 2) return false;
  const std::size_t leader = plan.in_turn[0];
  const auto lead = static_cast<std::size_t>(std::ranges::count(plan.schedule, leader));
  const std::size_t follow = plan.schedule.size() - lead;
  return std::ranges::any_of(clear_runs_, [&](const ClearRun& run) {
    const std::size_t turns_until_it_waits = run.waits_at - std::min(run.waits_at, follow);
    return run.leader == leader && lead >= run.lead &&
           lead + turns_until_it_waits < pair_[leader].moves;
  });
}

void RepeatFilter::note_if_clear(const Run& run) {
  const auto has_a_result = [](const RunStep& step) { return !step.result.empty(); };
  const auto wait = std::ranges::find_if(run.steps, has_a_result);
  if (pair_.empty() || run.deadlocked || wait == run.steps.end() || wait->result != "waits") return;
  if (std::any_of(wait, run.steps.end(), [&](const RunStep& step) {
        return step.actor != wait->actor && has_a_result(step);
      }))
    return;
  const auto so_far =
      std::span(run.schedule).first(static_cast<std::size_t>(wait - run.steps.begin()) + 1);
  const std::size_t follower = so_far.back();
  const auto waits_at = static_cast<std::size_t>(std::ranges::count(so_far, follower));
  if (waits_at <= pair_[follower].waits_show_conflicts)
    clear_runs_.push_back({1 - follower, so_far.size() - waits_at, waits_at});
}

bool RepeatFilter::is_new(const RunPlan& plan) const {
  return plan.gate || (!run_.contains(effect_of(plan)) && !is_overtaken(plan));
}

void RepeatFilter::note(const RunPlan& plan, const Run& run) {
  if (plan.gate) return;
  for (std::size_t i = 0; i < std::min(run.schedule.size(), plan.schedule.size()); ++i) {
    if (run.steps[i].result == "waits")
      ending_in_a_wait_.emplace(run.schedule.begin(),
                                run.schedule.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
  run_.insert(effect_of(plan));
  note_if_clear(run);
}

RunPlan scheduled(const Scenario& scenario) {
  const ActorOrder all = identity(scenario.actors.size());
  return {.slots = all,
          .schedule = scenario.schedule,
          .in_turn = all,
          .gate = scenario.gate_opens ? std::optional<std::size_t>(0) : std::nullopt,
          .gate_opens = scenario.gate_opens.value_or(0)};
}

std::vector<RunPlan> serial_orders(const Scenario& scenario) {
  if (scenario.ordered) return {{identity(scenario.actors.size())}};
  std::vector<RunPlan> plans;
  for (const ActorOrder& order : orders_of(scenario.actors.size())) plans.push_back({order});
  return plans;
}

std::vector<RunPlan> fault_plans(const Scenario& scenario, Fault fault) {
  if (fault == Fault::duplicate) return duplicate_plans(scenario);
  std::vector<RunPlan> plans;
  for (const std::size_t actor : actors_to_strike(scenario)) {
    const std::vector<const Step*> moves = moves_of(scenario.actors[actor]);
    // A rollback undoes the first statement just as it does all of them.
    const bool is_undone = fault == Fault::mid_message && is_plain(scenario.actors[actor]);
    const std::size_t first = is_undone ? moves.size() - std::min(moves.size(), std::size_t{2}) : 0;
    for (std::size_t i = first; i < moves.size(); ++i) {
      const StepKind kind = moves[i]->kind;
      const bool strikes = fault == Fault::crash
                               ? kind == StepKind::commit
                               : kind <= StepKind::collect || kind == StepKind::take;
      if (strikes)
        plans.push_back({.slots = identity(scenario.actors.size()),
                         .failure = {{actor, i + 1, fault == Fault::crash}}});
    }
  }
  return plans;
}

}  // namespace unknot::lab
