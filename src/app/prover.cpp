#include "app/prover.hpp"

#include <fmt/core.h>

#include "analysis/analyze.hpp"
#include "lab/interrupt.hpp"
#include "model/text.hpp"
#include "parsers/input.hpp"

namespace unknot::app {
namespace {

/// What our own parser makes of the server's report, if that is about our schema.
std::optional<Deadlock> deadlock_in(const std::string& status, const std::string& database) {
  Analysis found = analysis::analyze(parsers::read_string(status, "status", {}).reports, {}, {});
  if (found.groups.empty()) return std::nullopt;
  const auto is_ours = [&](const Transaction& t) {
    return t.waits_for && equal_ignoring_case(t.waits_for->schema.value_or(""), database);
  };
  if (!std::ranges::all_of(found.groups[0].example.report.transactions, is_ours))
    return std::nullopt;
  return std::move(found.groups[0].example);
}

bool is_as_expected(const Deadlock& found, const Scenario& scenario) {
  if (scenario.pattern == Pattern::unknown) return true;
  // Only the application's log tells these two apart, and the replay has none.
  const auto blocks_an_insert = [](Pattern pattern) {
    return pattern == Pattern::gap_insert || pattern == Pattern::duplicate_key;
  };
  const bool same_pattern = found.pattern == scenario.pattern ||
                            (!found.doubt.empty() && blocks_an_insert(found.pattern) &&
                             blocks_an_insert(scenario.pattern));
  return same_pattern && std::ranges::includes(awaited_indexes(found.report), scenario.indexes);
}

std::set<std::pair<LockMode, LockKind>> awaited_kinds(const Report& report) {
  std::set<std::pair<LockMode, LockKind>> kinds;
  for (const Transaction& transaction : report.transactions) {
    if (transaction.waits_for)
      kinds.emplace(transaction.waits_for->mode, transaction.waits_for->kind);
  }
  return kinds;
}

struct Reproduction {
  Scenario scenario;
  lab::Run run;
  bool same_locks = false;
};

std::optional<Reproduction> attempt(lab::Lab& lab, const Scenario& scenario, bool explore,
                                    const Deadlock* logged, Verification& verification) {
  constexpr int syntax_error = 1064;
  std::vector<std::string>& attempts = verification.attempts;
  std::optional<Deadlock> seen;
  try {
    const auto run = lab.provoke(scenario, explore, [&](const lab::Run& result) {
      seen = deadlock_in(result.status, lab.database());
      return result.status.empty() ? scenario.pattern == Pattern::unknown
                                   : seen && is_as_expected(*seen, scenario);
    });
    if (run)
      return Reproduction{scenario, *run,
                          logged == nullptr || (seen && awaited_kinds(seen->report) ==
                                                            awaited_kinds(logged->report))};
    const std::string outcome =
        seen ? fmt::format("a different deadlock ({} on {})", name_of(seen->pattern),
                           listed(awaited_indexes(seen->report)))
             : "no deadlock";
    if (explore)
      add_once(attempts, fmt::format("at {}, in the given order and in the other interleavings: {}",
                                     name_of(scenario.isolation), outcome));
  } catch (const lab::Unrunnable& error) {
    add_once(attempts, replace_all(error.what(), lab.database() + ".", ""));
    if (error.server_code == syntax_error)
      verification.missing = {
          "this server does not know the syntax; start your own kind with --mysqld"};
  }
  return std::nullopt;
}

/// Reproduces a case, and then tries each remedy on it.
class Prover {
 public:
  Prover(lab::Lab& lab, bool with_load) : lab_(lab), with_load_(with_load) {}

  Verification prove(const Case& subject);

 private:
  void reproduce_deadlock(const Case& subject, Verification& verification);
  Trial examine(const Scenario& scenario, const lab::Reference& reference, std::string_view label,
                bool thorough);
  RemedyResult try_remedy(const remedy::Remedy& remedy, const Case& subject,
                          const Scenario& scenario, const lab::Reference& reference);

  lab::Lab& lab_;

  bool with_load_;
  ProgressBar bar_;
};

/// The verification of a case for which no scenario could be built, or none has been tried yet.
Verification unproved(const Case& subject) {
  Verification verification{.occurrences = subject.occurrences};
  if (!subject.candidates.scenarios.empty()) {
    verification.scenario = subject.candidates.scenarios.front();
  } else if (subject.logged != nullptr) {
    verification.scenario = {.title = subject.logged->story.headline,
                             .fingerprint = subject.logged->fingerprint,
                             .pattern = subject.logged->pattern};
  }
  verification.missing = subject.candidates.missing;
  return verification;
}

/// The report does not give the isolation level, so the level is the first at which the same
/// statements wait for the very same kinds of lock.
void Prover::reproduce_deadlock(const Case& subject, Verification& verification) {
  std::optional<Reproduction> best;
  for (const bool explore : {false, true}) {
    for (const Scenario& scenario : subject.candidates.scenarios) {
      if (best && (best->same_locks || explore || best->scenario.actors != scenario.actors)) break;
      bar_.show("reproducing", 0);
      auto found = attempt(lab_, scenario, explore, subject.logged, verification);
      if (found && (!best || found->same_locks)) best = std::move(found);
    }
  }
  if (!best) return;
  verification = {.scenario = best->scenario,
                  .occurrences = subject.occurrences,
                  .reproduced = true,
                  .reproduction = best->run.until_deadlock()};
  verification.scenario.schedule = best->run.schedule;
  const auto is_at_this_level = [&](const Scenario& other) {
    return other.isolation == best->scenario.isolation;
  };
  if (subject.logged == nullptr ||
      (best->same_locks && std::ranges::all_of(subject.candidates.scenarios, is_at_this_level)))
    return;
  verification.scenario.assumptions.push_back(fmt::format(
      "{}: the report does not give the level, but this one gives {}",
      name_of(best->scenario.isolation),
      best->same_locks ? "the same locks"
                       : "the same cycle (with other kinds of lock; servers differ in that)"));
}

Trial Prover::examine(const Scenario& scenario, const lab::Reference& reference,
                      std::string_view label, bool thorough) {
  Trial trial =
      lab_.examine(scenario, reference, thorough, [&](double done) { bar_.show(label, done); });
  try {
    if (with_load_)
      trial.load = lab_.measure(
          scenario, [&](double done) { bar_.show(fmt::format("{}, under load", label), done); });
  } catch (const lab::Unrunnable& error) {  // Such as a stock that runs out. The verdicts stand.
    bar_.tell(fmt::format("warning: {}: no figures under load, since {}", label, error.what()));
  }
  return trial;
}

RemedyResult Prover::try_remedy(const remedy::Remedy& remedy, const Case& subject,
                                const Scenario& scenario, const lab::Reference& reference) {
  RemedyResult result{.advice = remedy.advice(subject.subject)};
  try {
    result.scenario = remedy.apply(scenario);
    if (result.scenario.actors != scenario.actors) result.scenario.schedule.clear();
    result.trial = examine(result.scenario, reference, remedy.id, false);
  } catch (const remedy::DoesNotFit& reason) {
    result.obstacle = reason.what();
  } catch (const lab::Unrunnable& error) {
    result.obstacle = replace_all(error.what(), lab_.database() + ".", "");
  }
  return result;
}

Verification Prover::prove(const Case& subject) {
  Verification verification = unproved(subject);
  const Expectation expectation = verification.scenario.expectation;
  if (expectation == Expectation::deadlock) reproduce_deadlock(subject, verification);
  if (expectation == Expectation::deadlock && !verification.reproduced) return verification;
  const Scenario& scenario = verification.scenario;
  try {
    const lab::Reference reference = lab_.reference_for(scenario);
    const Trial original = examine(scenario, reference, "as it is", true);
    for (const std::string& blind_spot : reference.blind_spots())
      add_once(verification.scenario.assumptions, "beware: " + blind_spot);
    if (expectation == Expectation::safe && original.holds() && !reference.blind_spots().empty())
      return verification;
    if (expectation != Expectation::deadlock) {
      verification.reproduced = !original.holds();
      verification.reproduction = original.deadlocks > 0
                                      ? original.counter_example
                                      : original.under(Fault::none).counter_example;
    }
    if (expectation == Expectation::race && !verification.reproduced) {
      verification.attempts.push_back(fmt::format("{}: the data was exact in all",
                                                  counted(original.interleavings, "interleaving")));
      return verification;
    }
    verification.original = original;
    if (expectation == Expectation::safe) return verification;
    for (const remedy::Remedy* remedy : subject.remedies)
      verification.remedies.push_back(try_remedy(*remedy, subject, scenario, reference));
    remedy::recommend(verification);
  } catch (const lab::Unrunnable& error) {
    verification.attempts.push_back(replace_all(error.what(), lab_.database() + ".", ""));
  }
  return verification;
}

}  // namespace

Proof prove_all(const std::vector<Case>& cases, lab::LabOptions lab_options, bool with_load) {
  lab::defer_interrupts();
  Proof proof;
  std::optional<lab::Lab> lab;
  const auto needs_auto_inc_lock = [](const Case& subject) {
    return unproved(subject).scenario.pattern == Pattern::auto_inc;
  };
  if (std::ranges::any_of(cases, needs_auto_inc_lock) && !lab_options.mysql) {
    lab_options.mysqld_options.emplace_back("--innodb-autoinc-lock-mode=1");
    proof.settings.emplace_back("innodb_autoinc_lock_mode = 1");
  }
  for (const Case& subject : cases) {
    if (subject.candidates.scenarios.empty()) {
      proof.verifications.push_back(unproved(subject));
      continue;
    }
    proof.verifications.push_back(
        Prover(lab ? *lab : lab.emplace(lab_options), with_load).prove(subject));
  }
  if (!lab) return proof;
  proof.server = lab->server_version();
  std::ranges::copy(lab->notable_settings(), std::back_inserter(proof.settings));
  lab::check_interrupt();
  if (lab_options.keep) lab->keep();
  return proof;
}

}  // namespace unknot::app
