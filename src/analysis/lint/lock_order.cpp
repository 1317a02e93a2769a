#include "analysis/lint/lock_order.hpp"

#include <fmt/core.h>

#include "analysis/lint/findings.hpp"

namespace unknot::analysis::lint {
namespace {

std::vector<std::string> sorted_tables(const Cycle& cycle) {
  std::vector<std::string> tables = cycle.tables;
  std::ranges::sort(tables);
  return tables;
}

Finding finding_for(const Cycle& cycle, bool on_same_rows) {
  Finding finding{.severity = cycle.severity,
                  .tables = cycle.tables,
                  .key = cycle.key,
                  .count = cycle.count,
                  .witnesses = cycle.witnesses};
  finding.fingerprint = fingerprint_of(finding, cycle.loop);
  std::vector<std::string> names = sorted_tables(cycle);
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
  if (!on_same_rows)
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

/// The finding that has already brought together all the code paths of `cycle`. Two transactions
/// that only met on their rows are explained by an unsorted loop in either.
std::optional<std::size_t> finding_that_covers(const Cycle& cycle,
                                               const std::map<Meeting, std::size_t>& reported) {
  std::optional<std::size_t> finding;
  for (const Meeting& meeting : cycle.meetings) {
    auto found = reported.find(meeting);
    for (const std::uint64_t path : meeting) {
      if (found == reported.end() && cycle.count == 0) found = reported.find({path});
    }
    if (found == reported.end()) return std::nullopt;
    finding = found->second;
  }
  return finding;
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
    return std::pair(cycle.severity == Severity::note, cycle.indirect);
  });

  std::vector<Finding> findings;
  std::map<Meeting, std::size_t> reported;  // In which finding.
  for (Cycle& cycle : cycles) {
    if (const auto same = finding_that_covers(cycle, reported)) {
      const std::vector<std::string>& tables = findings[*same].tables;
      if (cycle.tables.size() == 2 && tables.size() == 2 && cycle.count > 0 &&
          !std::ranges::is_permutation(tables, cycle.tables))
        findings[*same].hazard += fmt::format(". The same code crosses on {} and {} too",
                                              code(cycle.tables[0]), code(cycle.tables[1]));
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
    for (const Meeting& meeting : cycle.meetings) reported.emplace(meeting, findings.size());
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace unknot::analysis::lint
