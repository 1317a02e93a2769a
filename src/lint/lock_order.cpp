#include "lint/lock_order.hpp"

#include <fmt/core.h>

#include "lint/findings.hpp"
#include "model/family.hpp"

namespace unknot::lint {
namespace {

std::vector<std::string> sorted_tables(const Cycle& cycle) {
  std::vector<std::string> tables;
  std::ranges::transform(cycle.tables, std::back_inserter(tables), family_name);
  std::ranges::sort(tables);
  return tables;
}

/// Names the tables of a ring as its first witness has them. Returns whether any was of another
/// shard.
bool move_to_one_shard(std::vector<std::string>& tables, const std::vector<Witness>& witnesses) {
  bool moved = false;
  for (std::size_t i = 1; i < std::min(tables.size(), witnesses.size()); ++i) {
    const std::string& wanted = witnesses[i - 1].steps.back().table;
    if (wanted == tables[i] || family_name(wanted) != family_name(tables[i])) continue;
    tables[i] = wanted;
    moved = true;
  }
  return moved;
}

bool cross_on_two_rows(const std::vector<Witness>& witnesses) {
  const auto wants_what_it_holds = [](const Witness& waiter, const Witness& holder) {
    const WitnessStep& wanted = waiter.steps.back();
    const WitnessStep& held = holder.steps.front();
    return !held.row.empty() && std::tie(wanted.database, wanted.table, wanted.row) ==
                                    std::tie(held.database, held.table, held.row);
  };
  return witnesses.size() > 1 && wants_what_it_holds(witnesses[0], witnesses[1]) &&
         wants_what_it_holds(witnesses[1], witnesses[0]);
}

Finding finding_for(const Cycle& cycle, bool on_same_rows) {
  Finding finding{
      .severity = cycle.severity,
      .tables = cycle.tables,
      .at_a_gap = cycle.at_a_gap,
      .on_new_rows = cycle.on_new_rows,
      .inside_an_index = cycle.indirect && cycle.tables.size() == 1 && cycle.key.empty(),
      .count = cycle.count,
      .witnesses = cycle.witnesses};
  std::ranges::transform(cycle.key, std::back_inserter(finding.key), lowered);
  finding.meets = on_same_rows || cycle.polls || cross_on_two_rows(cycle.witnesses);
  finding.terms = cycle.loop;
  finding.fingerprint = fingerprint_of(finding);
  const bool spans_shards = move_to_one_shard(finding.tables, cycle.witnesses);
  std::vector<std::string> names = finding.tables;
  for (std::size_t i = 0; names.size() > 1 && i < std::min(names.size(), cycle.witnesses.size());
       ++i) {
    const std::string& database = cycle.witnesses[i].steps.front().database;
    if (!database.empty()) names[i] = concat({database, ".", names[i]});
  }
  std::ranges::sort(names);
  for (std::string& name : names) name = code(name);
  if (names.size() == 1) {
    finding.summary =
        fmt::format("{} rows are locked by {} in no fixed order", names[0], key_name(cycle.key));
  } else {
    finding.summary =
        fmt::format("{} are locked in {}", listed(names),
                    names.size() == 2 ? "opposite orders" : "orders that form a ring");
  }
  if (on_same_rows) {
    finding.hazard =
        "these two transactions locked the same two rows in opposite orders; at the same time, "
        "each would hold what the other waits for";
  } else if (names.size() == 1) {
    finding.hazard =
        "no one way of sorting fits these keys; two transactions that get two of them in opposite "
        "orders each hold what the other waits for";
  } else {
    finding.hazard =
        "run at the same time and on the same rows, each of these transactions holds what the one "
        "before it waits for";
  }
  if (!cycle.summary.empty()) finding.summary = cycle.summary;
  if (!cycle.hazard.empty()) finding.hazard = cycle.hazard;
  if (spans_shards)
    finding.hazard +=
        ". They were logged on different shards, and the same code is taken to run on each";
  if (!finding.meets)
    finding.doubts.emplace_back(
        "whether they ever meet on the same rows: in this log they were not seen to");
  doubt_the_bounds(finding, cycle.transaction);
  return finding;
}

/// A loop's witnesses have to be of its own code.
bool is_shown_by(const Cycle& cycle, const Cycle& proof) {
  if (!cycle.hazard.empty()) return false;
  return cycle.loop.empty() ||
         std::ranges::all_of(*proof.meetings.begin(),
                             [&](std::uint64_t path) { return cycle.meetings.contains({path}); });
}

/// A finding, and the cycle that it was made for.
struct Reported {
  std::size_t finding = 0;
  const Cycle* cycle = nullptr;
};

/// Whoever mends the order that the text shows will still miss a trigger's, or an index's.
bool speaks_for(const Cycle& reported, const Cycle& cycle, const Meeting& meeting) {
  if (cycle.direct_meetings.contains(meeting))
    return reported.tables.size() == 1 || reported.direct_meetings.contains(meeting);
  if (!cycle.indirect) return true;
  if (cycle.tables.size() == 1) return has(reported.tables, cycle.tables[0]);
  return reported.indirect && reported.tables.size() > 1;
}

/// The finding that has already brought together all the code paths of `cycle`. Two transactions
/// that only met on their rows are explained by an unsorted loop in either.
std::optional<std::size_t> finding_that_covers(const Cycle& cycle,
                                               const std::multimap<Meeting, Reported>& reported) {
  const auto finding_for = [&](const Meeting& meeting) -> std::optional<std::size_t> {
    for (auto [at, end] = reported.equal_range(meeting); at != end; ++at) {
      if (cycle.count == 0 || speaks_for(*at->second.cycle, cycle, meeting))
        return at->second.finding;
    }
    return std::nullopt;
  };
  std::optional<std::size_t> finding;
  for (const Meeting& meeting : cycle.meetings) {
    finding = finding_for(meeting);
    for (const std::uint64_t path : meeting) {
      if (!finding && cycle.count == 0) finding = finding_for({path});
    }
    if (!finding) break;
  }
  return finding;
}

/// Says in each finding which other pairs of tables its code crosses on.
void mention(std::vector<Finding>& findings,
             const std::set<std::pair<std::size_t, std::vector<std::string>>>& crossings) {
  constexpr std::size_t few = 2;
  std::map<std::size_t, std::size_t> mentioned;
  for (const auto& [position, tables] : crossings) {
    const auto has_them = [&](const Finding& finding) {
      return sorted_tables({.tables = finding.tables}) == tables;
    };
    if (tables.size() != 2 || findings[position].tables.size() != 2 ||
        std::ranges::any_of(findings, has_them) || ++mentioned[position] > few)
      continue;
    findings[position].hazard +=
        fmt::format(". The same code crosses on {} and {} too", code(tables[0]), code(tables[1]));
  }
}

}  // namespace

Witness edge_witness(const Footprint& footprint, const RowAccess& held, const RowAccess& wanted) {
  const bool shares = held.use() == Use::shared;
  const bool will_share = wanted.use() == Use::shared;
  return footprint.witness(std::to_array<std::pair<std::string_view, const RowAccess*>>(
      {{shares ? "share-locks" : "locks", &held},
       {will_share ? "then share-locks" : "then locks", &wanted}}));
}

std::vector<Finding> lock_order_findings(std::vector<Cycle> cycles,
                                         const std::vector<Cycle>& on_same_rows) {
  // By size and name, so that the order of the log does not decide which of several is reported.
  const auto rank = [](const Cycle& cycle) {
    return std::pair(cycle.tables.size(), sorted_tables(cycle));
  };
  std::ranges::stable_sort(cycles, {}, rank);
  std::map<std::pair<std::size_t, std::vector<std::string>>, const Cycle*> proofs;
  for (const Cycle& proof : on_same_rows) proofs[rank(proof)] = &proof;
  for (const auto& entry : proofs) {
    cycles.push_back(*entry.second);
    cycles.back().count = 0;
  }

  std::ranges::stable_sort(cycles, {}, [](const Cycle& cycle) {
    return std::tuple(cycle.severity == Severity::note, cycle.widens, cycle.indirect);
  });

  std::vector<Finding> findings;
  std::multimap<Meeting, Reported> reported;
  std::set<std::pair<std::size_t, std::vector<std::string>>> further_crossings;
  for (Cycle& cycle : cycles) {
    if (const auto same = finding_that_covers(cycle, reported)) {
      if (cycle.count > 0) further_crossings.emplace(*same, sorted_tables(cycle));
      continue;
    }
    const auto proof = proofs.find(rank(cycle));
    const bool proven = proof != proofs.end() && is_shown_by(cycle, *proof->second);
    if (proven) {
      cycle.tables = proof->second->tables;
      cycle.witnesses = proof->second->witnesses;
      cycle.count = std::max(cycle.count, proof->second->count);
    }
    Finding finding = finding_for(cycle, proven);
    if (std::ranges::find(findings, finding.fingerprint, &Finding::fingerprint) != findings.end())
      continue;
    for (const Meeting& meeting : cycle.meetings)
      reported.emplace(meeting, Reported{findings.size(), &cycle});
    findings.push_back(std::move(finding));
  }
  mention(findings, further_crossings);
  return findings;
}

}  // namespace unknot::lint
