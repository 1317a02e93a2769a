#include "app/prover.hpp"

#include <fmt/core.h>

#include "app/labs.hpp"
#include "app/reproducer.hpp"
#include "app/side_trials.hpp"
#include "lab/installed.hpp"
#include "lab/interrupt.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/editor.hpp"
#include "remedy/judging.hpp"
#include "remedy/ranking.hpp"
#include "remedy/scenario_file.hpp"

namespace unknot::app {
namespace {

/// Reproduces a case, and then tries each remedy on it.
class Prover {
 public:
  Prover(const Case& subject, Labs& labs, const ProofOptions& options, ClearedPairs& cleared,
         std::string place)
      : subject_(subject),
        labs_(labs),
        lab_(labs.main()),
        options_(options),
        bar_(std::move(place)),
        side_trials_(labs, bar_, cleared) {}

  /// What is found is there even if this is interrupted.
  void prove(Verification& verification);

 private:
  [[nodiscard]] const remedy::Remedy& remedy_named(std::string_view id) const {
    return planned_ && planned_->id == id ? *planned_ : *remedy::find_remedy(id);
  }
  [[nodiscard]] std::optional<remedy::Remedy> part_of_plan() const;
  Trial examine(const Scenario& scenario, const lab::SerialResults& reference,
                std::string_view label, lab::Depth depth);
  [[nodiscard]] RemedyResult propose(const remedy::Remedy& remedy, const Scenario& scenario) const;
  void try_remedy(RemedyResult& result, const Verification& verification,
                  const lab::SerialResults& reference);
  void try_without_the_plan(RemedyResult& result, const Verification& verification,
                            const lab::SerialResults& reference);
  void try_remedies(Verification& verification, const lab::SerialResults& reference);
  void try_with_every_step(RemedyResult& result);
  void try_on_other_histories(const Verification& verification, RemedyResult& result);
  void try_against_the_rest(RemedyResult& result) {
    side_trials_.run(*reproduced_, proposals_.at(result.advice.id), result);
  }
  void try_with_followers(RemedyResult& result);
  std::string best_proven(Verification& verification, const lab::SerialResults& reference,
                          bool may_split);
  void recommend(Verification& verification, const lab::SerialResults& reference);

  const Case& subject_;
  Labs& labs_;
  lab::Lab& lab_;
  const ProofOptions& options_;
  ProgressBar bar_;
  SideTrials side_trials_;
  std::shared_ptr<const remedy::Subject> reproduced_;
  std::optional<remedy::Remedy> planned_;
  std::map<std::string, remedy::Proposal> proposals_;  ///< By remedy.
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

std::optional<remedy::Remedy> Prover::part_of_plan() const {
  try {
    const auto part = subject_.plan ? subject_.plan(*reproduced_) : std::nullopt;
    if (part) std::ignore = part->remedy.apply(*reproduced_);
    return part ? std::optional(part->remedy) : std::nullopt;
  } catch (const remedy::DoesNotFit&) {
    return std::nullopt;
  }
}

Trial Prover::examine(const Scenario& scenario, const lab::SerialResults& reference,
                      std::string_view label, lab::Depth depth) {
  lab::Lab& lab = labs_.suiting(scenario);
  Trial trial =
      lab.examine(scenario, reference, depth, [&](double done) { bar_.show(label, done); });
  try {
    if (options_.with_load)
      trial.load = lab.measure(
          scenario, [&](double done) { bar_.show(fmt::format("{}, under load", label), done); });
  } catch (const lab::Unrunnable& error) {  // Such as a stock that runs out. The verdicts stand.
    bar_.tell(fmt::format("warning: {}: no figures under load, since {}", label, error.what()));
  }
  return trial;
}

/// As far as it takes no server.
RemedyResult Prover::propose(const remedy::Remedy& remedy, const Scenario& scenario) const {
  RemedyResult result{.advice = remedy::general_advice(remedy, subject_.application)};
  try {
    const remedy::Fix fix = remedy.apply(*reproduced_);
    result.scenario = remedy::edited_scenario(*reproduced_, fix.edits);
    result.standing = fix.standing;
    result.leaves_a_gap = remedy::leaves_a_gap(fix, scenario);
  } catch (const remedy::DoesNotFit& reason) {
    result.obstacle = reason.what();
  }
  return result;
}

void Prover::try_remedy(RemedyResult& result, const Verification& verification,
                        const lab::SerialResults& reference) {
  const Scenario& scenario = verification.scenario;
  const remedy::Remedy& remedy = remedy_named(result.advice.id);
  try {
    const auto& [wider, fix, clashes] = proposals_[result.advice.id] =
        remedy::widened(remedy, reproduced_, remedy.apply(*reproduced_));
    result = {.advice = remedy::write_advice(remedy, *wider, fix, subject_.application),
              .scenario = remedy::edited_scenario(*reproduced_, fix.edits),
              .standing = fix.standing,
              .leaves_a_gap = remedy::leaves_a_gap(fix, scenario)};
    if (planned_ && remedy::rivals_a_plan(fix))
      result.advice.add_caveat(
          "it takes locks in another order than `unknot plan` does; follow only one of the two");
    if (result.scenario.server && !lab::locks_alike(scenario.provenance.version, lab_.version()))
      throw remedy::DoesNotFit(
          "the original has not run on the older server, so there is nothing to compare");
    if (reference.is_idle() && remedy.id != "retry")
      throw remedy::DoesNotFit(
          "no statement changes a row here, so a trial would prove nothing; --data gives real "
          "rows");
    const bool same = remedy::write_scenario(result.scenario) == remedy::write_scenario(scenario);
    // When they come in order of promise, the one at hand is likely to be the one to prove.
    const lab::Depth depth = options_.tries_all ? lab::Depth::glance : lab::Depth::until_failed;
    result.trial =
        same ? verification.original : examine(result.scenario, reference, remedy.id, depth);
    if (result.trial->holds()) try_with_every_step(result);
    // Lest it be called correct only because these two transactions do not show the harm.
    if (!fix.harm.empty() && result.trial->holds()) try_against_the_rest(result);
  } catch (const remedy::DoesNotFit& reason) {
    result.obstacle = reason.what();
  } catch (const lab::Unrunnable& error) {
    result.obstacle = describe(error, lab_);
  }
}

/// Where the deadlock came only without some of the logged statements, a fix has to hold both ways.
void Prover::try_with_every_step(RemedyResult& result) {
  const std::optional<Scenario> fixed = with_every_step(result.scenario);
  const std::optional<Scenario> original = with_every_step(reproduced_->scenario());
  if (!fixed || !original) return;
  Trial trial =
      examine(*fixed, lab_.reference_for(*original), result.advice.id, lab::Depth::until_failed);
  if (!trial.holds()) result.trial = std::move(trial);
}

void Prover::try_on_other_histories(const Verification& verification, RemedyResult& result) {
  const remedy::Remedy& remedy = remedy_named(result.advice.id);
  const remedy::Fix fix = remedy.apply(*reproduced_);
  const std::vector<Scenario>& others = verification.other_histories;
  std::vector<std::size_t>& failures = result.fails_on.emplace();
  for (std::size_t i = 0; i < others.size(); ++i) {
    bar_.show(fmt::format("{}, on other histories", remedy.id),
              static_cast<double>(i) / static_cast<double>(others.size()));
    const std::optional<Scenario> same = remedy::same_fix_in(others[i], remedy, *reproduced_, fix);
    try {
      if (!same || can_deadlock(labs_, *same)) failures.push_back(i);
    } catch (const lab::Unrunnable&) {
      failures.push_back(i);
    }
  }
  result.advice.add_caveat(remedy::describe_coverage(others, failures));
}

/// The code with which it has brought a deadlock gets the fix too.
void Prover::try_with_followers(RemedyResult& result) {
  const remedy::Remedy& remedy = remedy_named(result.advice.id);
  remedy::Proposal wider =
      remedy::widened(remedy, reproduced_, remedy.apply(*reproduced_), result.trades);
  if (!wider.clashes.empty() || wider.subject == reproduced_) return;
  RemedyResult again = result;
  again.advice = remedy::write_advice(remedy, *wider.subject, wider.fix, subject_.application);
  again.trades.clear();
  again.bystanders = 0;
  proposals_[result.advice.id] = std::move(wider);
  try_against_the_rest(again);
  if (again.trades.empty()) result = std::move(again);
}

/// Only a remedy that would be the best is tried further.
std::string Prover::best_proven(Verification& verification, const lab::SerialResults& reference,
                                bool may_split) {
  while (RemedyResult* best = remedy::best_result(verification, may_split)) {
    if (best->fails_on) return best->advice.id;
    if (options_.tries_all && !best->trial->exhaustive)
      best->trial = examine(best->scenario, reference, best->advice.id, lab::Depth::all);
    if (!best->trial->holds()) continue;
    try_against_the_rest(*best);
    if (!best->trades.empty() && best->trial->holds()) try_with_followers(*best);
    try_on_other_histories(verification, *best);
  }
  return "";
}

void Prover::recommend(Verification& verification, const lab::SerialResults& reference) {
  verification.recommended = best_proven(verification, reference, true);
  const std::string whole = best_proven(verification, reference, false);
  verification.all_or_nothing = whole != verification.recommended ? whole : "";
}

/// The model's plan has failed here, so the remedy is tried as it is for these transactions alone.
void Prover::try_without_the_plan(RemedyResult& result, const Verification& verification,
                                  const lab::SerialResults& reference) {
  planned_.reset();
  RemedyResult own = propose(remedy_named(result.advice.id), verification.scenario);
  if (!own.obstacle.text().empty()) return;
  try_remedy(own, verification, reference);
  if (!own.trial || !own.trial->holds()) return;
  own.advice.add_caveat(
      "the change that `unknot plan --no-verify` has for this did not hold on the server");
  result = std::move(own);
}

/// The likeliest first, and then only those that could be better than what is proven.
void Prover::try_remedies(Verification& verification, const lab::SerialResults& reference) {
  for (const remedy::Remedy* remedy : subject_.remedies)
    verification.remedies.push_back(propose(remedy_named(remedy->id), verification.scenario));
  for (RemedyResult* result : remedy::in_order_of_promise(verification)) {
    if (!options_.tries_all && !remedy::could_be_chosen(*result, verification)) {
      result->obstacle = "a better one is proven; --all-remedies tries this too";
      continue;
    }
    try_remedy(*result, verification, reference);
    if (planned_ && planned_->id == result->advice.id && result->trial && !result->trial->holds())
      try_without_the_plan(*result, verification, reference);
    if (!options_.tries_all) recommend(verification, reference);
  }
  recommend(verification, reference);
}

void Prover::prove(Verification& verification) {
  const Expectation expectation = verification.scenario.expectation;
  if (expectation == Expectation::deadlock) reproduce(subject_, lab_, bar_, verification);
  if (expectation == Expectation::deadlock && !verification.reproduced) return;
  if (subject_.logged == nullptr)
    verification.scenario.provenance.version = subject_.server.value_or(lab_.version());
  const Scenario& scenario = verification.scenario;
  try {
    const lab::SerialResults reference = lab_.reference_for(scenario);
    // That it deadlocks is known by now. In how many of its orders is only nice to know.
    const bool is_thorough = options_.tries_all || expectation != Expectation::deadlock;
    const Trial original = examine(scenario, reference, "as it is",
                                   is_thorough ? lab::Depth::all : lab::Depth::until_failed);
    for (const std::string& blind_spot : reference.blind_spots())
      add_once(verification.scenario.assumptions, "beware: " + blind_spot);
    if (expectation == Expectation::safe && original.holds() && !reference.blind_spots().empty())
      return;
    if (expectation != Expectation::deadlock) {
      verification.reproduced = !original.holds();
      verification.reproduction = original.deadlocks > 0
                                      ? original.counter_example
                                      : original.under(Fault::none).counter_example;
    }
    if (expectation == Expectation::race && !verification.reproduced) {
      verification.attempts.push_back(fmt::format("{}: the data was exact in all",
                                                  counted(original.interleavings, "interleaving")));
      return;
    }
    verification.original = original;
    if (expectation == Expectation::safe) return;
    reproduced_ = std::make_shared<const remedy::Subject>(
        scenario, subject_.logged != nullptr
                      ? remedy::build_bystanders(*subject_.logged, scenario, subject_.sources)
                      : Scenario());
    planned_ = part_of_plan();
    try_remedies(verification, reference);
  } catch (const lab::Unrunnable& error) {
    verification.attempts.push_back(describe(error, lab_));
  }
}

std::string outcome_of(const Verification& verification) {
  if (verification.passed())
    return verification.recommended.empty() ? "safe" : verification.recommended + " is proven";
  return verification.reproduced ? "reproduced, and no remedy holds" : "not reproduced";
}

/// Each result is told when it is known, since the report comes only after the last.
void prove_in_turn(const std::vector<Case>& cases, Labs& labs, const ProofOptions& options,
                   Proof& proof) {
  std::size_t done = 0;
  ClearedPairs cleared;
  try {
    for (; done < cases.size(); ++done) {
      if (cases[done].candidates.all.empty()) continue;
      const std::string place =
          cases.size() > 1 ? fmt::format("case {} of {}: ", done + 1, cases.size()) : "";
      Prover(cases[done], labs, options, cleared, place).prove(proof.verifications[done]);
      if (cases.size() > 1) tell(place + outcome_of(proof.verifications[done]));
    }
  } catch (const std::runtime_error&) {
    // The signal may also be why a connection was lost.
    if (!lab::interrupted() || (done == 0 && !proof.verifications[0].reproduced)) {
      lab::check_interrupt();
      throw;
    }
    for (Verification& unfinished : std::span(proof.verifications).subspan(done))
      unfinished.note_interrupt();
  }
}

}  // namespace

Proof prove_all(const std::vector<Case>& cases, lab::LabOptions lab_options,
                const ProofOptions& options) {
  lab::defer_interrupts();
  lab::cut_connections_on_interrupt();
  Proof proof;
  std::ranges::transform(cases, std::back_inserter(proof.verifications), unproved);

  const auto needs_auto_inc_lock = [](const Verification& verification) {
    return verification.scenario.pattern == Pattern::auto_inc;
  };
  if (std::ranges::any_of(proof.verifications, needs_auto_inc_lock) && !lab_options.mysql) {
    lab_options.mysqld_options.emplace_back("--innodb-autoinc-lock-mode=1");
    proof.settings.emplace_back("innodb_autoinc_lock_mode = 1");
  }
  const auto logged = std::ranges::find_if(
      cases, [](const Case& subject) { return subject.server && !subject.candidates.all.empty(); });
  if (logged != cases.end() && !lab_options.mysql && lab_options.mysqld.empty())
    lab_options.mysqld = lab::nearest_server(logged->server.value_or(ServerVersion{}));
  Labs labs(lab_options);
  if (std::ranges::all_of(cases, [](const Case& one) { return one.candidates.all.empty(); }))
    return proof;
  proof.server = labs.main().server_version();
  append(proof.settings, labs.main().notable_settings());
  prove_in_turn(cases, labs, options, proof);
  if (lab_options.keep && !lab::interrupted()) labs.main().keep();
  return proof;
}

}  // namespace unknot::app
