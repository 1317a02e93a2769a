#include <fmt/core.h>

#include <filesystem>

#include "app/commands.hpp"
#include "app/inputs/corpus.hpp"
#include "app/prover.hpp"
#include "app/settings.hpp"
#include "io/output.hpp"
#include "lab/interrupt.hpp"
#include "locking/coverage.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/advisor.hpp"
#include "remedy/handout.hpp"
#include "story/story.hpp"

namespace unknot::app {
namespace {

std::vector<const remedy::Remedy*> remedies_from(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    if (remedy::find_remedy(id) == nullptr)
      throw InputError(
          fmt::format("--remedy: there is no remedy '{}'; `unknot explain` lists them", id));
  }
  std::vector<const remedy::Remedy*> chosen;
  for (const remedy::Remedy& remedy : remedy::catalogue()) {
    if (ids.empty() || has(ids, remedy.id)) chosen.push_back(&remedy);
  }
  return chosen;
}

std::vector<Case> cases_in(const Analysis& analysis, const std::vector<Scenario>& scenarios,
                           const remedy::Sources& sources, const remedy::PartOfPlan& plan,
                           const std::vector<const remedy::Remedy*>& remedies) {
  std::vector<Case> cases;
  cases.reserve(analysis.groups.size() + scenarios.size());
  for (const Group& group : analysis.groups) {
    cases.push_back({remedy::build_scenarios(group.example, sources),
                     remedy::application_of(group.example), remedies, &group.example, group.count,
                     locking::session_of(group.example.report,
                                         locking::LockModel(sources.catalog, sources.server))
                         .version,
                     sources, plan});
  }
  for (Scenario scenario : scenarios) {
    scenario.isolation = sources.server.isolation.value_or(scenario.isolation);
    cases.push_back({.candidates = remedy::only_candidate(scenario),
                     .remedies = remedies,
                     .server = scenario.server ? scenario.server : sources.server.version});
  }
  if (cases.empty())
    throw InputError(
        "there is nothing to verify: the input has no InnoDB deadlock report and no scenario");
  return cases;
}

/// Only now, since the replay needs the real values. So the stories are told again.
void redact(Proof& proof, const locking::LockModel& model) {
  redaction::Redactor redactor;
  for (Group& group : proof.analysis.groups) {
    redaction::redact(group.example, redactor);
    story::LogsGiven logs = story::LogsGiven::none;
    for (const Party& party : group.example.parties) {
      const bool by_server = party.link && is_server(party.link->transaction.logger);
      if (party.link || !party.contenders.empty())
        logs = std::max(
            logs, by_server ? story::LogsGiven::of_the_server : story::LogsGiven::of_applications);
    }
    group.example.story = story::tell_story(group.example, model, logs);
    group.hottest_keys.clear();
    group.members.clear();
    group.never_succeeded.clear();
  }
  for (VictimGroup& group : proof.analysis.unreported_victims) redaction::redact(group, redactor);
  for (std::size_t i = 0; i < proof.verifications.size(); ++i) {
    redaction::redact(proof.verifications[i], redactor);
    const std::vector<Group>& groups = proof.analysis.groups;
    proof.verifications[i].scenario.title =
        i < groups.size() ? groups[i].example.story.headline : "a scenario";
  }
}

void emit(const Proof& proof, const std::filesystem::path& root) {
  for (std::size_t i = 0; i < proof.verifications.size(); ++i) {
    const std::filesystem::path folder =
        proof.verifications.size() == 1 ? root : root / std::to_string(i + 1);
    std::vector<std::string> names;
    for (const auto& [name, text] : remedy::handouts_for(proof.verifications[i])) {
      io::make_folder(folder);
      io::write_output(folder / name, text);
      names.push_back(name);
    }
    if (!has(names, "fixed.scenario") && std::filesystem::exists(folder / "fixed.scenario")) {
      tell(fmt::format("warning: no remedy held, so the fix in {} is from an earlier run",
                       folder.string()));
    }
    if (!names.empty()) tell(fmt::format("wrote {} in {}", listed(names), folder.string()));
  }
}

}  // namespace

bool verify(const Options& options) {
  if (options.output.redact && !options.emit.empty())
    throw InputError(
        "--emit writes scenarios that have to keep their values, so it cannot go with --redact");
  const reports::Format& format = format_named(options.output.format);
  const std::vector<const remedy::Remedy*> remedies = remedies_from(options.remedies);
  const lab::LabOptions lab_options = lab_options_from(options);
  Intake intake(options);
  analysis::Settings settings = analysis_options_from(options.input, intake.names());
  settings.for_browsing = format.for_browsing;
  Corpus corpus(intake, format.for_browsing);
  Analysis analysis = corpus.find_deadlocks(std::move(settings));
  const remedy::Sources sources{intake.catalog, rows_from(options),
                                server_facts_from(options.input)};
  const remedy::PartOfPlan plan =
      planning::parts_of_plan(corpus.planner_of(analysis, sources, options.output.redact));
  remedy::advise(analysis, sources, plan);
  if (options.output.redact) redaction::redact(analysis.warnings);
  tell_warnings(analysis.warnings);
  const std::vector<Case> cases = cases_in(analysis, intake.scenarios, sources, plan, remedies);

  Proof proof =
      prove_all(cases, lab_options,
                {options.all_remedies || !options.remedies.empty() || options.load, options.load});
  for (Group& group : analysis.groups) intake.locator.locate(group.remedies);
  for (Verification& verification : proof.verifications) {
    for (RemedyResult& result : verification.remedies) intake.locator.locate(result.advice.edits);
  }
  proof.analysis = std::move(analysis);
  if (options.output.redact) redact(proof, locking::LockModel(sources.catalog, sources.server));
  io::write_output(options.output.path, format.proof(proof, style_for(options, intake.files)));
  if (!options.emit.empty()) emit(proof, options.emit);
  lab::check_interrupt();
  return std::ranges::all_of(proof.verifications, &Verification::passed);
}

}  // namespace unknot::app
