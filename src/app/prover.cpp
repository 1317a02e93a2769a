#include "app/prover.hpp"

#include <fmt/core.h>

#include "app/reproducer.hpp"
#include "lab/installed.hpp"
#include "lab/interrupt.hpp"
#include "model/text.hpp"
#include "remedy/scenario_file.hpp"

namespace unknot::app {
namespace {

/// Reproduces a case, and then tries each remedy on it.
class Prover {
 public:
  Prover(lab::Lab& lab, bool with_load) : lab_(lab), with_load_(with_load) {}

  Verification prove(const Case& subject);

 private:
  Trial examine(const Scenario& scenario, const lab::Reference& reference, std::string_view label,
                bool thorough);
  RemedyResult try_remedy(const remedy::Remedy& remedy, const Case& subject,
                          const Verification& verification, const lab::Reference& reference);

  lab::Lab& lab_;

  bool with_load_;
  ProgressBar bar_;
};

/// The verification of a case for which no scenario could be built, or none has been tried yet.
Verification unproved(const Case& subject) {
  Verification verification{.occurrences = subject.occurrences};
  if (!subject.candidates.all.empty()) {
    verification.scenario = subject.candidates.all.front().build();
  } else if (subject.logged != nullptr) {
    verification.scenario = {.title = subject.logged->story.headline,
                             .fingerprint = subject.logged->fingerprint,
                             .pattern = subject.logged->pattern};
  }
  verification.missing = subject.candidates.missing;
  return verification;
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
                                const Verification& verification, const lab::Reference& reference) {
  const Scenario& scenario = verification.scenario;
  RemedyResult result{.advice = remedy.advice(subject.subject)};
  try {
    result.scenario = remedy.apply(scenario);
    if (result.scenario.actors != scenario.actors) {
      result.scenario.schedule.clear();
      result.scenario.gate_opens.reset();
    }
    const bool same = remedy::write_scenario(result.scenario) == remedy::write_scenario(scenario);
    result.trial =
        same ? verification.original : examine(result.scenario, reference, remedy.id, false);
  } catch (const remedy::DoesNotFit& reason) {
    result.obstacle = reason.what();
  } catch (const lab::Unrunnable& error) {
    result.obstacle = describe(error, lab_);
  }
  return result;
}

Verification Prover::prove(const Case& subject) {
  Verification verification = unproved(subject);
  const Expectation expectation = verification.scenario.expectation;
  if (expectation == Expectation::deadlock) reproduce(subject, lab_, bar_, verification);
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
      verification.remedies.push_back(try_remedy(*remedy, subject, verification, reference));
    remedy::recommend(verification);
  } catch (const lab::Unrunnable& error) {
    verification.attempts.push_back(describe(error, lab_));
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
  const auto logged = std::ranges::find_if(
      cases, [](const Case& subject) { return subject.server && !subject.candidates.all.empty(); });
  if (logged != cases.end() && !lab_options.mysql && lab_options.mysqld.empty())
    lab_options.mysqld = lab::nearest_server(logged->server.value_or(ServerVersion{}));
  for (const Case& subject : cases) {
    if (subject.candidates.all.empty()) {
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
