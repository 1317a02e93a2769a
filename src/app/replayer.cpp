#include "app/replayer.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace unknot::app {
namespace {

using planning::Rehearsal;

constexpr std::size_t rounds_of_the_mix = 40;
constexpr std::size_t max_serial_runs = 48;
constexpr std::size_t told_from_chance =
    4;  ///< No draft could be shown to do better than with fewer.

struct Replay {
  lab::Throughput throughput{};
  bool same_data = true;

  [[nodiscard]] std::size_t deadlocks() const { return throughput.victims.size(); }
};

class Replayer {
 public:
  Replayer(planning::Planner& planner, lab::Lab& lab)
      : planner_(planner), lab_(lab), original_(planner.rehearsal_of(planner.original())) {
    sort_out_runs();
    deal();
    for (std::size_t stage = 0; stage < original_.stages.size(); ++stage)
      effects_.push_back(lab.replay_in_turn(original_.stages[stage], in_turn_[stage]));
    before_ = under_load(original_, "replaying the application as it is");
  }

  Replay replay(const planning::Draft& draft) {
    const Rehearsal planned = planner_.rehearsal_of(draft);
    Replay result;
    for (std::size_t stage = 0; stage < planned.stages.size(); ++stage) {
      result.same_data &= std::ranges::equal(
          effects_[stage], lab_.replay_in_turn(planned.stages[stage], in_turn_[stage]), is_kept_by);
    }
    result.throughput = under_load(planned, "replaying the application as planned");
    return result;
  }

  [[nodiscard]] PlanProof proof_of(const Replay& after) {
    PlanProof proof{lab_.server_version(),
                    before_.transactions,
                    before_.victims.size(),
                    after.deadlocks(),
                    before_.seconds / std::max(after.throughput.seconds, 1e-9),
                    after.same_data};
    if (2 * effective_ < tried_) {
      proof.doubt =
          "most of the transactions failed or changed nothing on the made-up rows; --data gives "
          "real ones";
    } else if (proof.deadlocks_before == 0) {
      proof.doubt = "the application as it is did not deadlock there";
    } else if (5 * proof.deadlocks_after > 4 * proof.deadlocks_before) {
      proof.doubt = "the deadlocks did not become rarer there; do not ship the plan as it is";
    }
    return proof;
  }

  std::vector<Warning> warnings;

 private:
  /// The plan may add a table.
  static bool is_kept_by(const lab::SerialEffect& before, const lab::SerialEffect& after) {
    return before.failure.has_value() == after.failure.has_value() &&
           before.refusals == after.refusals &&
           std::ranges::includes(after.contents, before.contents);
  }

  /// One run of each form, alone, shows whether the server takes it, and whether it finds its rows.
  void sort_out_runs() {
    const Scenario& scenario = original_.stages.back();
    std::map<std::pair<std::string_view, std::size_t>, std::vector<std::size_t>> by_form;
    for (std::size_t run = 0; run < scenario.actors.size(); ++run)
      by_form[{planner_.source_of(run).file, planner_.source_of(run).line}].push_back(run);
    lab::Batches alone;
    for (const auto& [place, runs] : by_form) alone.push_back({runs[0]});
    const std::vector<lab::SerialEffect> effects = lab_.replay_in_turn(scenario, alone);
    // An INSERT may change nothing only because its row is there already.
    const std::vector<lab::SerialEffect> at_first = lab_.replay_in_turn(original_.stages[0], alone);
    tried_ = effects.size();
    auto form = by_form.begin();
    for (std::size_t i = 0; i < effects.size(); ++i) {
      const lab::SerialEffect& effect = effects[i];
      const std::vector<std::size_t>& runs = (form++)->second;
      effective_ += (effect.changed_rows || at_first[i].changed_rows) && !effect.failure ? 1 : 0;
      if (!effect.failure) continue;
      unrunnable_.insert(runs.begin(), runs.end());
      warnings.push_back({"not_replayed", "this transaction is left out of the replay",
                          planner_.source_of(runs[0]), effect.failure->text()});
    }
  }

  /// Those rounds in which the model deadlocks come first, since a server has time for few.
  void deal() {
    const std::vector<planning::Round>& rounds = original_.rounds;
    std::vector<std::size_t> order(rounds.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(order, [&](std::size_t round) {
      return !rounds[round].is_a_duel && !planner_.original().outcomes[round].knots.empty();
    });
    at_once_.resize(original_.stages.size());
    in_turn_.resize(original_.stages.size());
    std::size_t serial_runs = 0;
    for (const std::size_t number :
         std::span(order).first(std::min(order.size(), rounds_of_the_mix))) {
      std::vector<std::size_t> runs = rounds[number].runs;
      std::erase_if(runs, [this](std::size_t run) { return unrunnable_.contains(run); });
      at_once_[rounds[number].stage].push_back(runs);
      runs.resize(std::min<std::size_t>(runs.size(), 4));
      if (++serial_runs <= max_serial_runs)
        in_turn_[rounds[number].stage].push_back(std::move(runs));
    }
  }

  lab::Throughput under_load(const Rehearsal& rehearsal, std::string_view label) {
    lab::Throughput all;
    for (std::size_t stage = 0; stage < rehearsal.stages.size(); ++stage) {
      const auto progress = [&](double done) {
        bar_.show(label, (static_cast<double>(stage) + done) /
                             static_cast<double>(rehearsal.stages.size()));
      };
      lab::Throughput part =
          lab_.replay_at_once(rehearsal.stages[stage], at_once_[stage], progress);
      all.transactions += part.transactions;
      all.seconds += part.seconds;
      append(all.victims, std::move(part.victims));
    }
    return all;
  }

  planning::Planner& planner_;
  lab::Lab& lab_;
  ProgressBar bar_;
  Rehearsal original_;
  std::set<std::size_t> unrunnable_;
  std::size_t tried_ = 0;
  std::size_t effective_ = 0;
  std::vector<lab::Batches> at_once_;  ///< These three are by stage.
  std::vector<lab::Batches> in_turn_;
  std::vector<std::vector<lab::SerialEffect>> effects_;
  lab::Throughput before_;
};

/// Counts on a server vary, so a few deadlocks less are no reason to take another draft.
bool is_better(const Replay& other, const Replay& best) {
  constexpr double bearable_delay = 1.2;
  if (other.same_data != best.same_data) return other.same_data;
  const auto fewer = static_cast<double>(other.deadlocks());
  const auto more = static_cast<double>(best.deadlocks());
  return 2 * fewer <= more && more - fewer >= 2 * std::sqrt(more + fewer) && more > 0 &&
         other.throughput.seconds < bearable_delay * best.throughput.seconds;
}

}  // namespace

ProvenDraft prove(planning::Planner& planner, planning::Draft draft, lab::Lab& lab) {
  Replayer replayer(planner, lab);
  Replay best = replayer.replay(draft);
  const auto is_enough = [&] { return best.same_data && best.deadlocks() < told_from_chance; };
  for (planning::Draft& other : is_enough()
                                    ? std::vector<planning::Draft>()
                                    : planner.alternatives_to(draft, best.throughput.victims)) {
    if (Replay replay = replayer.replay(other); is_better(replay, best)) {
      best = std::move(replay);
      draft = std::move(other);
    }
    if (is_enough()) break;
  }
  ProvenDraft proven{std::move(draft), replayer.proof_of(best), std::move(replayer.warnings)};
  std::ranges::sort(best.throughput.victims);
  for (const std::size_t run : best.throughput.victims)
    add_once(proven.victims, planner.source_of(run));
  return proven;
}

}  // namespace unknot::app
