#include "remedy/judging.hpp"

#include "remedy/editor.hpp"

namespace unknot::remedy {
namespace {

void add_missing(auto& own, const auto& more) {
  for (const auto& item : more) {
    if (std::ranges::none_of(own, [&](const auto& other) { return other.name == item.name; }))
      own.push_back(item);
  }
}

/// A message that was routed by key has become several actors.
std::vector<Actor> parts_of(const Actor& actor, const Scenario& scenario) {
  std::vector<Actor> parts = scenario.actors;
  std::erase_if(parts, [&](const Actor& part) {
    return part.name != actor.name &&
           (part.lane.empty() || !part.name.starts_with(actor.name + "_"));
  });
  return parts;
}

std::vector<Actor> together(std::vector<Actor> first, const std::vector<Actor>& second) {
  for (const Actor& actor : second) first.emplace_back(actor).name += " again";
  return first;
}

class ClashFinder {
 public:
  ClashFinder(const Subject& subject, const Edits& edits)
      : before_(joined(subject.scenario(), subject.bystanders(), {})),
        after_(joined(edited_scenario(subject, edits), subject.bystanders(), {})),
        changes_all_(!std::ranges::all_of(
            edits, [](const Edit& edit) { return place_of(edit).has_value(); })) {}

  [[nodiscard]] bool is_changed(const Actor& actor) const {
    return changes_all_ || !has(after_.actors, actor);
  }

  [[nodiscard]] bool clash(const Actor& a, const Actor& b) const {
    const std::vector<Actor> others = has(before_.actors, b) ? parts_of(b, after_) : std::vector{b};
    return new_.outlook_for(together(parts_of(a, after_), others)).has_witness &&
           !old_.outlook_for(together({a}, {b})).has_witness;
  }

 private:
  Scenario before_;
  Scenario after_;
  Prediction old_{before_};
  Prediction new_{after_};
  bool changes_all_;
};

}  // namespace

Scenario joined(Scenario scenario, const Scenario& others, const std::vector<std::size_t>& chosen) {
  for (const std::size_t actor : chosen) scenario.actors.push_back(others.actors.at(actor));
  scenario.provenance.has_bystanders |= !chosen.empty();
  add_missing(scenario.tables, others.tables);
  add_missing(scenario.triggers, others.triggers);
  add_missing(scenario.routines, others.routines);
  append(scenario.rows, others.rows);
  return scenario;
}

Scenario pair_in(Scenario scenario, std::size_t a, std::size_t b) {
  scenario.actors = {scenario.actors.at(a), scenario.actors.at(b)};
  scenario.actors[1].name = scenario.actors[1].message_id = a == b ? "again" : "other";
  scenario.schedule.clear();
  scenario.gates.clear();
  scenario.gate_opens.reset();
  return scenario;
}

std::vector<Clash> clashes_of(const Subject& subject, const Edits& edits, std::size_t parties) {
  const ClashFinder finder(subject, edits);
  const std::vector<Actor>& actors = subject.scenario().actors;
  std::vector<Clash> clashes;
  for (std::size_t b = 0; b < actors.size(); ++b) {
    const auto clashes_with_it = [&](const Actor& a) {
      return (finder.is_changed(a) || finder.is_changed(actors[b])) && finder.clash(a, actors[b]);
    };
    const std::span earlier = std::span(actors).first(b + 1).subspan(b < parties ? b : 0);
    if (std::ranges::any_of(earlier, clashes_with_it)) clashes.push_back({actors[b].name, {}});
  }
  for (std::size_t b = 0; b < subject.bystanders().actors.size(); ++b) {
    const Actor& other = subject.bystanders().actors[b];
    if (std::ranges::any_of(
            actors, [&](const Actor& a) { return finder.is_changed(a) && finder.clash(a, other); }))
      clashes.push_back({other.name, b});
  }
  return clashes;
}

Proposal widened(const Remedy& remedy, const std::shared_ptr<const Subject>& subject,
                 const Fix& fix, const std::vector<std::string>& seen) {
  constexpr int max_rounds = 3;
  const std::vector<Actor> parties = subject->scenario().actors;
  Proposal first{subject, fix, clashes_of(*subject, fix.edits)};
  const std::vector<Actor>& bystanders = subject->bystanders().actors;
  for (std::size_t i = 0; i < bystanders.size(); ++i) {
    if (has(seen, bystanders[i].name) &&
        std::ranges::find(first.clashes, i, &Clash::bystander) == first.clashes.end())
      first.clashes.push_back({bystanders[i].name, i});
  }
  Proposal wider = first;
  for (int round = 0; round < max_rounds && !wider.clashes.empty(); ++round) {
    std::vector<std::size_t> chosen;
    Scenario rest = wider.subject->bystanders();
    for (const Clash& clash : wider.clashes) {
      if (!clash.bystander) return first;
      chosen.push_back(*clash.bystander);
      std::erase_if(rest.actors, [&](const Actor& actor) { return actor.name == clash.name; });
    }
    rest.rows.clear();
    wider.subject = std::make_shared<const Subject>(
        joined(wider.subject->scenario(), wider.subject->bystanders(), chosen), std::move(rest));
    try {
      wider.fix = remedy.apply(*wider.subject);
    } catch (const DoesNotFit&) {
      return first;
    }
    if (!includes(wider.fix.edits, *wider.subject, fix.edits, *subject)) return first;
    wider.clashes = clashes_of(*wider.subject, wider.fix.edits, parties.size());
  }
  if (!wider.clashes.empty()) return first;
  const bool still_holds = wider.subject == subject ||
                           !outlook_of(edited_scenario(*subject, wider.fix.edits)).has_witness;
  return still_holds ? wider : first;
}

}  // namespace unknot::remedy
