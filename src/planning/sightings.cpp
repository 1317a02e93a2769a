#include "planning/sightings.hpp"

#include "sql/signature.hpp"

namespace unknot::planning {

std::string outline_of(const sql::Statement& statement) {
  return concat({name_of(statement.verb), " ", lowered(sql::main_table(statement))});
}

bool Sighting::resembles(const Knot& knot) const {
  std::vector<bool> is_taken(knot.size());
  std::size_t found = 0;
  for (const Party& party : parties) {
    std::size_t i = 0;
    while (i < knot.size() && (is_taken[i] || !party.is(knot[i]))) ++i;
    if (i == knot.size()) continue;
    is_taken[i] = true;
    ++found;
  }
  return found > 1;
}

bool Sighting::involves(std::size_t kind) const {
  return std::ranges::any_of(parties, [&](const Party& party) { return has(party.kinds, kind); });
}

std::vector<Sighting> sightings_in(const Analysis& analysis, const Mix& mix) {
  std::map<std::string, std::vector<std::size_t>> senders;
  for (std::size_t kind = 0; kind < mix.kinds().size() && !analysis.groups.empty(); ++kind) {
    for (const workload::Form& form : mix.kinds()[kind].forms) {
      for (const workload::FormStatement& statement : form.statements) {
        if (!statement.plan->may_lock()) continue;
        add_once(senders[sql::signature_of(statement.example.sql).digest], kind);
        add_once(senders[outline_of(statement.plan->tree())], kind);
      }
    }
  }
  std::vector<Sighting> sightings;
  for (const Group& group : analysis.groups) {
    Sighting& sighting = sightings.emplace_back(Sighting{&group});
    const Deadlock& deadlock = group.example;
    for (std::size_t i = 0; i < deadlock.report.transactions.size(); ++i) {
      const std::optional<Lock>& awaited = deadlock.report.transactions[i].waits_for;
      const std::string text = deadlock.statement_of(deadlock.parties.at(i));
      auto kinds = senders.find(sql::signature_of(text).digest);
      if (kinds == senders.end())
        kinds = senders.find(outline_of(sql::parse_statement(text, true)));
      sighting.parties.push_back(
          {kinds == senders.end() ? std::vector<std::size_t>() : kinds->second,
           awaited ? mix.catalog().table(awaited->table) : nullptr});
    }
  }
  return sightings;
}

}  // namespace unknot::planning
