#include "lab/plans.hpp"

#include <algorithm>
#include <numeric>

#include "sql/signature.hpp"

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

/// The kinds of the steps that are scheduled. A check runs with the step before it.
std::vector<StepKind> moves_of(const Actor& actor) {
  std::vector<StepKind> moves;
  for (const TransactionSteps& transaction : actor.transactions) {
    for (const Step& step : transaction) {
      const bool is_check = step.kind == StepKind::require || step.kind == StepKind::retry_unless;
      if (!is_check || &step == transaction.data()) moves.push_back(step.kind);
    }
  }
  return moves;
}

/// How many moves an actor can have made while it holds something, or has made none.
std::vector<std::size_t> stopping_points(const Actor& actor) {
  std::vector<std::size_t> points{0};
  const std::vector<StepKind> moves = moves_of(actor);
  for (std::size_t i = 0; i < moves.size(); ++i) {
    if (moves[i] <= StepKind::collect || moves[i] == StepKind::lock || moves[i] == StepKind::take)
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
    std::vector<std::size_t> leads = stopping_points(scenario.actors[actor]);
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
    points.push_back(stopping_points(actor));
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

bool RepeatFilter::is_new(const RunPlan& plan) const {
  return plan.gate || !run_.contains(effect_of(plan));
}

void RepeatFilter::note(const RunPlan& plan, const Run& run) {
  if (plan.gate) return;
  for (std::size_t i = 0; i < std::min(run.schedule.size(), plan.schedule.size()); ++i) {
    if (run.steps[i].result == "waits")
      ending_in_a_wait_.emplace(run.schedule.begin(),
                                run.schedule.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
  run_.insert(effect_of(plan));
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
    const std::vector<StepKind> moves = moves_of(scenario.actors[actor]);
    for (std::size_t i = 0; i < moves.size(); ++i) {
      const bool strikes = fault == Fault::crash
                               ? moves[i] == StepKind::commit
                               : moves[i] == StepKind::sql || moves[i] == StepKind::take;
      if (strikes)
        plans.push_back({.slots = identity(scenario.actors.size()),
                         .failure = {{actor, i + 1, fault == Fault::crash}}});
    }
  }
  return plans;
}

}  // namespace unknot::lab
