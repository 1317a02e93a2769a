#include "analysis/groups.hpp"

#include <map>
#include <set>

#include "analysis/story/wording.hpp"
#include "model/text.hpp"

namespace unknot::analysis {
namespace {

/// The best example has every side linked, a named victim, and as few sides as can be.
auto fitness_as_example(const Deadlock& deadlock) {
  const bool all_linked = std::ranges::all_of(deadlock.parties, [](const Party& party) {
    return party.link && !party.link->transaction.only_error;
  });
  const bool any_linked = std::ranges::any_of(
      deadlock.parties, [](const Party& party) { return party.link.has_value(); });
  return std::tuple(all_linked, any_linked, deadlock.report.victim.has_value(),
                    -std::ssize(deadlock.parties));
}

std::vector<HotKey> hottest_keys(const Group& group, const std::vector<Deadlock>& deadlocks) {
  constexpr std::size_t shown = 5;
  std::map<std::string, std::size_t> counts;
  for (const std::size_t member : group.members) {
    std::set<std::string> keys;
    for (const Transaction& transaction : deadlocks[member].report.transactions) {
      if (!transaction.waits_for || transaction.waits_for->key() == nullptr) continue;
      const Lock& lock = *transaction.waits_for;
      keys.insert(lock.table + (lock.kind == LockKind::insert_intention ? ": below " : ": ") +
                  describe_key(lock.key()->parts));
    }
    for (const std::string& key : keys) ++counts[key];
  }
  std::vector<HotKey> ranked;
  ranked.reserve(counts.size());
  for (const auto& [key, count] : counts) ranked.push_back({key, count});
  std::ranges::stable_sort(ranked, std::greater{}, &HotKey::deadlocks);
  ranked.resize(std::min(ranked.size(), shown));
  return ranked;
}

void add_member(Group& group, const Deadlock& deadlock) {
  if (const auto& time = deadlock.report.time) {
    if (!group.first_seen || time->instant() < group.first_seen->instant()) group.first_seen = time;
    if (!group.last_seen || time->instant() > group.last_seen->instant()) group.last_seen = time;
  }
  for (const Party& party : deadlock.parties) {
    if (!party.link || !party.link->retry) continue;
    const Link& link = *party.link;
    if (party.link->retry->succeeded) {
      ++group.retries_succeeded;
    } else if (link.message && !link.message->id.empty()) {
      // Any other retry could go unrecognised.
      group.never_succeeded.push_back(link.message->id);
    }
  }
}

void complete(Group& group, const std::vector<Deadlock>& deadlocks) {
  std::map<Pattern, std::size_t> patterns;
  for (const std::size_t member : group.members) {
    ++patterns[deadlocks[member].pattern];
    add_member(group, deadlocks[member]);
  }
  group.pattern =
      std::ranges::max_element(patterns, {}, [](const auto& entry) { return entry.second; })->first;
  group.example = *std::ranges::max_element(group.members, {}, [&](std::size_t member) {
    return std::pair(deadlocks[member].pattern == group.pattern,
                     fitness_as_example(deadlocks[member]));
  });
  group.hottest_keys = hottest_keys(group, deadlocks);
}

}  // namespace

std::vector<Group> group_deadlocks(const std::vector<Deadlock>& deadlocks) {
  std::vector<Group> groups;
  std::map<std::string_view, std::size_t> positions;
  for (std::size_t i = 0; i < deadlocks.size(); ++i) {
    const auto [entry, is_new] = positions.emplace(deadlocks[i].fingerprint, groups.size());
    if (is_new) groups.push_back({.fingerprint = deadlocks[i].fingerprint});
    groups[entry->second].members.push_back(i);
  }
  for (Group& group : groups) complete(group, deadlocks);
  std::ranges::stable_sort(groups, std::greater{},
                           [](const Group& group) { return group.members.size(); });
  return groups;
}

}  // namespace unknot::analysis
