#include "story/story.hpp"

#include <fmt/core.h>

#include "cycle/graph.hpp"
#include "model/text.hpp"
#include "story/parts.hpp"

namespace unknot::story {
namespace {

Claim ambiguity(const Party& party) {
  Claim claim{Basis::unknown};
  std::vector<std::string> names;
  for (const Contender& contender : party.contenders) {
    if (names.size() == 4) break;
    std::string name = contender.trace.empty() ? "" : "trace " + contender.trace;
    if (name.empty())
      name = contender.message_id.empty()
                 ? "the one at line " + std::to_string(contender.source.line)
                 : "message " + contender.message_id;
    names.push_back(name);
    claim.sources.push_back(contender.source);
  }
  if (party.contenders.size() > names.size())
    names.push_back(fmt::format("{} more", party.contenders.size() - names.size()));
  claim.text =
      names.size() == 1
          ? fmt::format("T{} may be {}, but too little else confirms it", party.number, names[0])
          : fmt::format("T{} is ambiguous, between {}", party.number, listed(names));
  return claim;
}

void add_match_claims(const Deadlock& deadlock, LogsGiven logs, std::vector<Claim>& claims) {
  for (const Party& party : deadlock.parties) {
    if (party.link) {
      Claim claim{.basis = Basis::inferred, .is_detail = true};
      std::vector<std::string> reasons;
      for (const Claim& reason : party.link->reasons) reasons.push_back(reason.text);
      claim.text =
          fmt::format("T{} was matched by {}; no other fits", party.number, listed(reasons));
      claim.sources = {party.link->transaction.statements[party.link->blocked].source};
      claims.push_back(std::move(claim));
    } else if (!party.contenders.empty()) {
      claims.push_back(ambiguity(party));
    } else {
      claims.push_back(
          {Basis::unknown,
           logs == LogsGiven::of_applications
               ? fmt::format("T{}'s trace: nothing in the application logs fits it", party.number)
               : fmt::format("T{}'s earlier statements: nothing in the server's logs fits it",
                             party.number)});
    }
  }
}

/// A search under REPEATABLE READ locks a record without its gap only through a unique key.
std::optional<Claim> isolation_claim(const Sides& sides) {
  for (const Side& side : sides.all) {
    const Lock* lock = side.awaited;
    if (lock == nullptr || lock->kind != LockKind::record || lock->on_clustered_index() ||
        side.printed->operation != "starting index read" ||
        (side.access() != nullptr && side.access()->by_foreign_key())) {
      continue;
    }
    const Table* table = sides.catalog.table(lock->table, lock->schema.value_or(""));
    const Index* index = table != nullptr ? table->index(lock->index.value_or("")) : nullptr;
    if (index == nullptr) {
      return Claim{
          Basis::unknown,
          concat({"isolation level: these locks fit READ COMMITTED or a unique index; ",
                  sides.catalog.empty() ? "pass --schema" : "the schema lacks that index"})};
    }
    if (!index->unique) {
      return Claim{
          Basis::inferred,
          fmt::format("READ COMMITTED: {} is not unique, yet no gap was locked", index->name),
          {lock->source}};
    }
  }
  return std::nullopt;
}

/// They are few, and nearly in order, so this is quicker than `stable_sort`.
void sort_by_basis(std::vector<Claim>& claims) {
  for (auto claim = claims.begin(); claim != claims.end(); ++claim)
    std::rotate(std::ranges::upper_bound(claims.begin(), claim, claim->basis, {}, &Claim::basis),
                claim, claim + 1);
}

}  // namespace

bool may_hide_a_party(const Deadlock& deadlock) {
  const Report& report = deadlock.report;
  if (report.layout != Layout::last_hop || deadlock.edges.size() != 2 || deadlock.edges[1].queued)
    return false;
  const Link* first = deadlock.link(1);
  const bool one_target =
      cycle::same_awaited_target(report.transactions[0], report.transactions[1]) &&
      deadlock.pattern != Pattern::opposite_order;
  return !one_target && (first == nullptr || !first->took_lock);
}

Story tell_story(const Deadlock& deadlock, const locking::LockModel& model, LogsGiven logs,
                 std::span<const locking::PlannedStatement> waiting) {
  Sides sides(deadlock, model, waiting);
  Story story{.timeline = timeline_of(sides),
              .root_cause = root_cause_of(sides),
              .causes = hidden_causes(sides),
              .claims = lock_claims(sides),
              .to_capture = worth_capturing(sides, logs)};
  summarise(sides, story);
  std::vector<Claim>& claims = story.claims;
  add_victim_claims(sides, claims);
  if (logs != LogsGiven::none) add_match_claims(deadlock, logs, claims);
  if (auto isolation = isolation_claim(sides)) claims.push_back(std::move(*isolation));
  if (may_hide_a_party(deadlock)) {
    claims.push_back({Basis::unknown,
                      "whether others stand between T2 and T1: this server prints only two "
                      "transactions of any cycle"});
  }
  if (!deadlock.doubt.empty()) {
    const bool is_logged = std::ranges::all_of(sides.all, &Side::is_logged_whole);
    claims.push_back(
        {Basis::unknown,
         concat({"the pattern is not certain: ", deadlock.doubt,
                 is_logged ? "" : ". A log of all their statements would settle it"})});
  }
  sort_by_basis(claims);
  story.targets = std::move(sides.targets);
  return story;
}

}  // namespace unknot::story
