#include "lab/run.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

constexpr std::size_t max_attempts = 16;

std::string text_of(const Step& step, const Consumer& consumer) {
  if (step.kind == StepKind::sql) return step.as_run();
  const std::string argument =
      step.kind > StepKind::rollback ? consumer.redis_key(step) : step.text;
  return std::string(trim(fmt::format("{} {}", name_of(step.kind), argument)));
}

class Runner {
 public:
  Runner(const RunPlan& plan, const Scenario& scenario, Sandbox& sandbox, Workers& workers)
      : plan_(plan), sandbox_(sandbox), workers_(workers) {
    workers.hire(plan.slots.size() + (plan.gate ? 1 : 0));
    for (const std::size_t actor : plan.slots) {
      const bool copy = std::ranges::any_of(
          slots_, [&](const Slot& slot) { return slot.actor == &scenario.actors[actor]; });
      slots_.push_back({&scenario.actors[actor], scenario.actors[actor].name + (copy ? "'" : "")});
    }
    if (plan.gate) {
      gate_ = {
          "gate", "gate", {{{StepKind::sql, scenario.gates[*plan.gate]}, {StepKind::rollback}}}};
      slots_.push_back({&gate_, gate_.name});
    }
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      workers.consumer(slot).set_up_for(scenario);
      deliver(slot);
    }
  }

  Run run() {
    if (plan_.gate) step(slots_.size() - 1);
    for (std::size_t i = 0; i <= plan_.schedule.size(); ++i) {
      if (plan_.gate && i == std::min(plan_.gate_opens, plan_.schedule.size())) open_gate();
      if (plan_.only_schedule && run_.deadlocked) break;
      if (i < plan_.schedule.size() && can_step(plan_.schedule[i])) step(plan_.schedule[i]);
    }
    if (plan_.only_schedule) roll_back();
    while (!plan_.only_schedule && count(State::done) < std::ssize(slots_)) {
      if (!take_turns() && !step_first_that_can()) break_standstill();
    }
    return std::move(run_);
  }

 private:
  enum class State { ready, in_flight, wants_lock, failed, done };

  struct Slot {
    const Actor* actor;
    std::string name;
    State state = State::ready;
    std::size_t steps_taken = 0;
    std::size_t attempts = 0;
    std::size_t trace_entry = 0;
  };

  [[nodiscard]] std::ptrdiff_t count(State state) const {
    return std::ranges::count(slots_, state, &Slot::state);
  }

  void open_gate() {
    if (!run_.deadlocked) run_.gate_opens = run_.schedule.size();
    if (can_step(slots_.size() - 1)) step(slots_.size() - 1);
  }

  /// Where all that have locks are waiting, the server is about to pick a victim.
  void roll_back() {
    if (!run_.deadlocked && count(State::ready) == 0 && count(State::in_flight) > 1)
      absorb(workers_.await_any(), true);
    const Run result = run_;
    while (true) {
      for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
        if (slots_[slot].state == State::in_flight) continue;
        if (std::exchange(slots_[slot].state, State::done) != State::done)
          workers_.consumer(slot).abandon();
      }
      if (count(State::in_flight) == 0) break;
      absorb(workers_.await_any(), true);
    }
    run_ = result;
  }

  void deliver(std::size_t slot) {
    workers_.consumer(slot).deliver(*slots_[slot].actor, slots_[slot].actor->message_id);
    slots_[slot].state = State::ready;
  }

  bool can_step(std::size_t slot) {
    const std::string& lane = slots_[slot].actor->lane;
    for (std::size_t earlier = 0; earlier < slot && !lane.empty(); ++earlier) {
      if (slots_[earlier].actor->lane == lane && slots_[earlier].state != State::done) return false;
    }
    if (slots_[slot].state != State::wants_lock) return slots_[slot].state == State::ready;
    const Consumer& consumer = workers_.consumer(slot);
    return !sandbox_.redis().exists(consumer.redis_key(*consumer.next()));
  }

  bool take_turns() {
    bool moved = false;
    for (const std::size_t slot : plan_.in_turn) {
      if (!can_step(slot)) continue;
      step(slot);
      moved = true;
    }
    return moved;
  }

  bool step_first_that_can() {
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (!can_step(slot)) continue;
      step(slot);
      return true;
    }
    return false;
  }

  void step(std::size_t slot) {
    const Consumer& consumer = workers_.consumer(slot);
    slots_[slot].trace_entry = run_.steps.size();
    run_.steps.push_back(
        {slots_[slot].name, text_of(*consumer.next(), consumer), "", consumer.next()->kind});
    if (!run_.deadlocked && slots_[slot].actor != &gate_) run_.schedule.push_back(slot);
    run_.committed |= consumer.next()->kind == StepKind::commit;
    slots_[slot].state = State::in_flight;
    workers_.start_step(slot);
    absorb(workers_.settle(), false);
    if (slots_[slot].state == State::in_flight)
      run_.steps[slots_[slot].trace_entry].result = "waits";
  }

  /// Nobody can take a step: all that are left wait, or have failed.
  void break_standstill() {
    const auto first_in = [&](State state) {
      return static_cast<std::size_t>(std::ranges::find(slots_, state, &Slot::state) -
                                      slots_.begin());
    };
    const auto in_flight = count(State::in_flight);
    if (const std::size_t waiter = first_in(State::wants_lock);
        waiter < slots_.size() && in_flight < 2) {
      workers_.consumer(waiter)
          .abandon();  // A cycle through Redis, which nothing but a timeout would end.
      absorb({{waiter, Progress::timeout}}, true);
      absorb(workers_.settle(), false);
    } else if (in_flight > 0) {
      absorb(workers_.await_any(), true);
    } else {
      deliver(first_in(State::failed));
    }
  }

  void absorb(const std::vector<Workers::Finished>& finished, bool at_standstill) {
    for (const auto& [index, progress] : finished) {
      Slot& slot = slots_[index];
      std::string& result = run_.steps[slot.trace_entry].result;
      if (progress == Progress::timeout && !at_standstill)
        throw ServerError("a step timed out on a lock wait that the server's status did not show");
      if (progress >= Progress::conflict && progress != Progress::lock_busy &&
          ++slot.attempts > max_attempts) {
        throw Unrunnable(fmt::format("{} still fails after {} attempts", slot.name, max_attempts));
      }
      slot.state = workers_.consumer(index).next() == nullptr ? State::done : State::ready;
      switch (progress) {
        case Progress::stepped: break;
        case Progress::refused: result = "skips"; break;
        case Progress::conflict: result = "conflict"; break;
        case Progress::lock_busy:
          result = "waits";
          slot.state = State::wants_lock;
          continue;
        case Progress::deadlock:
        case Progress::timeout:
          result = "deadlock";
          slot.state = State::failed;
          if (std::exchange(run_.deadlocked, true)) break;
          run_.steps_to_deadlock = run_.steps.size();
          if (progress == Progress::deadlock) run_.status = innodb_status(sandbox_.control());
          break;
      }
      ++slot.steps_taken;
      inject_failure(index);
    }
  }

  void inject_failure(std::size_t index) {
    if (!plan_.failure || plan_.failure->slot != index ||
        plan_.failure->after_steps != slots_[index].steps_taken)
      return;
    workers_.consumer(index).abandon();
    slots_[index].state = State::failed;
    run_.steps.push_back({slots_[index].name, "(the message will be delivered again)",
                          plan_.failure->crash ? "crashes" : "fails"});
  }

  const RunPlan& plan_;
  Sandbox& sandbox_;
  Workers& workers_;
  Actor gate_;
  std::vector<Slot> slots_;  ///< The gate has the last.
  Run run_;
};

}  // namespace

Run run_plan(const RunPlan& plan, const Scenario& scenario, Sandbox& sandbox, Workers& workers) {
  return Runner(plan, scenario, sandbox, workers).run();
}

}  // namespace unknot::lab
