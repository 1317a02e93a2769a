#include "app/prover.hpp"

#include <fmt/core.h>

#include <numeric>

#include "app/labs.hpp"
#include "app/reproducer.hpp"
#include "lab/installed.hpp"
#include "lab/interrupt.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/editor.hpp"
#include "remedy/judging.hpp"
#include "remedy/meaning.hpp"
#include "remedy/ranking.hpp"
#include "remedy/scenario_file.hpp"

namespace unknot::app {
namespace {

/// Reproduces a case, and then tries each remedy on it.
class Prover {
 public:
  Prover(const Case& subject, Labs& labs, bool with_load)
      : subject_(subject), labs_(labs), lab_(labs.main()), with_load_(with_load) {}

  Verification prove();

 private:
  [[nodiscard]] const remedy::Remedy& remedy_named(std::string_view id) const {
    return planned_ && planned_->id == id ? *planned_ : *remedy::find_remedy(id);
  }
  [[nodiscard]] std::optional<remedy::Remedy> part_of_plan() const;
  Trial examine(const Scenario& scenario, const lab::SerialResults& reference,
                std::string_view label, bool thorough);
  RemedyResult try_remedy(const remedy::Remedy& remedy, const Verification& verification,
                          const lab::SerialResults& reference);
  bool can_deadlock(const Scenario& scenario);
  void try_on_other_histories(const Verification& verification, RemedyResult& result);
  [[nodiscard]] std::string in_words(const std::string& actor) const;
  void try_against_the_rest(RemedyResult& result);
  void try_pair(const Scenario& before, const Scenario& after, const std::string& other,
                bool compares_data, RemedyResult& result);
  std::string recommend(Verification& verification, const lab::SerialResults& reference,
                        bool may_split);

  const Case& subject_;
  Labs& labs_;
  lab::Lab& lab_;
  bool with_load_;
  ProgressBar bar_;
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
                      std::string_view label, bool thorough) {
  lab::Lab& lab = labs_.suiting(scenario);
  Trial trial =
      lab.examine(scenario, reference, thorough, [&](double done) { bar_.show(label, done); });
  try {
    if (with_load_)
      trial.load = lab.measure(
          scenario, [&](double done) { bar_.show(fmt::format("{}, under load", label), done); });
  } catch (const lab::Unrunnable& error) {  // Such as a stock that runs out. The verdicts stand.
    bar_.tell(fmt::format("warning: {}: no figures under load, since {}", label, error.what()));
  }
  return trial;
}

RemedyResult Prover::try_remedy(const remedy::Remedy& remedy, const Verification& verification,
                                const lab::SerialResults& reference) {
  const Scenario& scenario = verification.scenario;
  RemedyResult result{.advice = remedy::general_advice(remedy, subject_.application)};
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
    result.trial =
        same ? verification.original : examine(result.scenario, reference, remedy.id, false);
    // Lest it be called correct only because these two transactions do not show the harm.
    if (!fix.harm.empty() && result.trial->holds()) try_against_the_rest(result);
  } catch (const remedy::DoesNotFit& reason) {
    result.obstacle = reason.what();
  } catch (const lab::Unrunnable& error) {
    result.obstacle = describe(error, lab_);
  }
  return result;
}

bool Prover::can_deadlock(const Scenario& scenario) {
  return labs_.suiting(scenario)
      .provoke(scenario, true, [](const lab::Run&) { return true; })
      .has_value();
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
      if (!same || can_deadlock(*same)) failures.push_back(i);
    } catch (const lab::Unrunnable&) {
      failures.push_back(i);
    }
  }
  result.advice.add_caveat(remedy::describe_coverage(others, failures));
}

/// A bystander is named after its place in the log.
std::string Prover::in_words(const std::string& actor) const {
  const std::vector<Actor>& parties = reproduced_->scenario().actors;
  const bool is_a_party = std::ranges::find(parties, actor, &Actor::name) != parties.end();
  return (is_a_party ? "a second run of " : "the transaction at ") + actor;
}

void Prover::try_pair(const Scenario& before, const Scenario& after, const std::string& other,
                      bool compares_data, RemedyResult& result) {
  if (!remedy::outlook_of(after).is_safe() && can_deadlock(after) && !can_deadlock(before))
    add_once(result.trades, other);
  if (!compares_data || !result.trial->holds()) return;
  const lab::SerialResults reference = lab_.reference_for(before);
  const auto verdict_on = [&](const Scenario& scenario) {
    return labs_.suiting(scenario)
        .explore(scenario, reference, false, [](double) {})
        .under(Fault::none);
  };
  DataVerdict verdict = verdict_on(after);
  if (verdict.exact() || !verdict_on(before).exact()) return;
  result.trial->data[0] = std::move(verdict);
  result.advice.add_caveat(
      fmt::format("beside {} it leaves data that your code never does", in_words(other)));
}

/// Each changed transaction runs against itself, and against each other kind in the log. The server
/// is spared the pairs that the lock model clears, unless the fix could change what they write.
void Prover::try_against_the_rest(RemedyResult& result) {
  const auto& [wider, fix, clashes] = proposals_.at(result.advice.id);
  const Scenario& others = wider->bystanders();
  std::vector<std::size_t> all(others.actors.size());
  std::iota(all.begin(), all.end(), 0);
  const Scenario before = remedy::joined(remedy::edited_scenario(*wider, {}), others, all);
  const Scenario after = remedy::joined(remedy::edited_scenario(*wider, fix.edits), others, all);
  // Work that is routed by key has no second run beside it.
  if (after.actors.size() != before.actors.size() || after.ordered) return;
  const std::size_t parties = reproduced_->scenario().actors.size();
  const bool compares_data = !remedy::only_restricts(fix.edits, *wider) && !after.split;
  // Two workers of a queue never have the same name, as two runs here do.
  const bool polls = wider->anyone([this](const remedy::PlannedStep& step) {
    return remedy::polls_a_queue(step, *reproduced_);
  });
  for (std::size_t b = 0; b < after.actors.size(); ++b) {
    bar_.show(result.advice.id + ", against other transactions",
              static_cast<double>(b) / static_cast<double>(after.actors.size()));
    const std::string& other = after.actors[b].name;
    try {
      for (std::size_t a = b < parties ? b : 0; a < std::min(parties, b + 1); ++a)
        try_pair(remedy::pair_in(before, a, b), remedy::pair_in(after, a, b), other,
                 compares_data && (a != b || !polls), result);
      result.bystanders += b < parties ? 0 : 1;
    } catch (const lab::Unrunnable& error) {
      bar_.tell(fmt::format("warning: {} could not be run beside the fix (error {})",
                            in_words(other), error.server_code));
    }
  }
  for (const std::string& other : result.trades)
    result.advice.add_caveat("it brings a new deadlock with " + in_words(other));
}

/// Only a remedy that would be the best is tried further.
std::string Prover::recommend(Verification& verification, const lab::SerialResults& reference,
                              bool may_split) {
  while (RemedyResult* best = remedy::best_result(verification, may_split)) {
    if (best->fails_on) return best->advice.id;
    if (!best->trial->exhaustive)
      best->trial = examine(best->scenario, reference, best->advice.id, true);
    if (!best->trial->holds()) continue;
    try_on_other_histories(verification, *best);
    try_against_the_rest(*best);
  }
  return "";
}

Verification Prover::prove() {
  Verification verification = unproved(subject_);
  const Expectation expectation = verification.scenario.expectation;
  if (expectation == Expectation::deadlock) reproduce(subject_, lab_, bar_, verification);
  if (expectation == Expectation::deadlock && !verification.reproduced) return verification;
  if (subject_.logged == nullptr)
    verification.scenario.provenance.version = subject_.server.value_or(lab_.version());
  const Scenario& scenario = verification.scenario;
  try {
    const lab::SerialResults reference = lab_.reference_for(scenario);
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
    reproduced_ = std::make_shared<const remedy::Subject>(
        scenario, subject_.logged != nullptr
                      ? remedy::build_bystanders(*subject_.logged, scenario, subject_.sources)
                      : Scenario());
    planned_ = part_of_plan();
    for (const remedy::Remedy* remedy : subject_.remedies)
      verification.remedies.push_back(
          try_remedy(remedy_named(remedy->id), verification, reference));
    verification.recommended = recommend(verification, reference, true);
    if (std::string whole = recommend(verification, reference, false);
        whole != verification.recommended)
      verification.all_or_nothing = std::move(whole);
  } catch (const lab::Unrunnable& error) {
    verification.attempts.push_back(describe(error, lab_));
  }
  return verification;
}

}  // namespace

Proof prove_all(const std::vector<Case>& cases, lab::LabOptions lab_options, bool with_load) {
  lab::defer_interrupts();
  lab::cut_connections_on_interrupt();
  Proof proof;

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
  Labs labs(lab_options);
  for (const Case& subject : cases) {
    if (subject.candidates.all.empty()) {
      proof.verifications.push_back(unproved(subject));
      continue;
    }
    try {
      proof.verifications.push_back(Prover(subject, labs, with_load).prove());
    } catch (const ServerError&) {
      lab::check_interrupt();  // That may be why the connection was lost.
      throw;
    }
  }
  if (!labs.has_started()) return proof;
  proof.server = labs.main().server_version();
  std::ranges::copy(labs.main().notable_settings(), std::back_inserter(proof.settings));
  lab::check_interrupt();
  if (lab_options.keep) labs.main().keep();
  return proof;
}

}  // namespace unknot::app
