#include "analysis/groups.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "model/errors.hpp"
#include "model/servers.hpp"
#include "model/text.hpp"
#include "story/wording.hpp"

namespace unknot::analysis {
namespace {

constexpr std::size_t max_counted_keys = 50'000;
constexpr std::size_t few_keys = 1000;
constexpr std::size_t max_messages_listed = 1000;
constexpr std::size_t max_members = 5000;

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

std::uint64_t hash_of_key(const Lock& lock) {
  std::uint64_t hash = quick_hash(lock.table, lock.kind == LockKind::insert_intention ? 1 : 0);
  if (lock.schema) hash = quick_hash(*lock.schema, hash);
  if (lock.index) hash = quick_hash(*lock.index, hash);
  for (const Field& field : std::span(lock.record()->fields).first(lock.key()->parts.size()))
    hash = quick_hash(field.bytes(), field.null ? ~hash : hash);
  return hash;
}

Occurrence::Side side_of(const Deadlock& deadlock, const Party& party) {
  constexpr std::size_t statement_bytes = 600;
  Occurrence::Side side{.number = party.number,
                        .is_victim = deadlock.victim() == party.number,
                        .requests = party.contenders,
                        .is_certain = party.link.has_value(),
                        .statement = shortened(deadlock.statement_of(party), statement_bytes)};
  const Transaction* printed = party.hidden ? nullptr : deadlock.report.find(party.number);
  if (printed != nullptr && printed->waits_for)
    side.awaited =
        concat({story::describe_target(*printed->waits_for), " in ", printed->waits_for->table});
  if (!party.link) return side;
  const Link& link = *party.link;
  const std::vector<AppStatement>& statements = link.transaction.statements;
  side.requests = {{link.transaction.trace, link.message ? link.message->id : "",
                    statements[link.blocked].source}};
  if (link.took_lock) side.took_lock = shortened(statements[*link.took_lock].sql, statement_bytes);
  return side;
}

Occurrence occurrence_of(const Deadlock& deadlock) {
  const Report& report = deadlock.report;
  Occurrence occurrence{report.time ? std::optional(report.time->wall) : std::nullopt,
                        report.source};
  for (const Party& party : deadlock.parties) occurrence.sides.push_back(side_of(deadlock, party));
  return occurrence;
}

bool has_no_request(const Occurrence& occurrence) {
  return std::ranges::all_of(occurrence.sides,
                             [](const Occurrence::Side& side) { return side.requests.empty(); });
}

void add_member(Group& group, const Deadlock& deadlock) {
  ++group.count;
  if (const auto& time = deadlock.report.time) {
    group.over_time.add(time->wall);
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
      if (group.retries_unseen++ < max_messages_listed)
        group.never_succeeded.push_back(link.message->id);
    }
  }
}

}  // namespace

void Grouper::add(const Deadlock& deadlock) {
  const auto [entry, is_new] = by_fingerprint_.try_emplace(deadlock.fingerprint, tallies_.size());
  if (is_new && tallies_.size() == max_groups) {
    throw InputError(
        fmt::format("{}: there are more than {} kinds of deadlock; select some with --table, "
                    "--since or --until",
                    to_string(deadlock.report.source), max_groups));
  }
  if (is_new) tallies_.push_back({.group = {.fingerprint = deadlock.fingerprint}});
  Tally& tally = tallies_[entry->second];
  add_member(tally.group, deadlock);
  count_keys(entry->second, deadlock.report);
  if (lists_members_ && count_ < max_members)
    tally.group.members.push_back(occurrence_of(deadlock));
  Reading& reading = tally.readings[deadlock.pattern];
  if (reading.count++ == 0 || fitness_as_example(deadlock) > fitness_as_example(reading.example)) {
    reading.example = deadlock;
    reading.position = count_;
  }
  ++count_;
}

/// Most keys come only once. One of those is listed only while keys are few.
void Grouper::count_keys(std::size_t group, const Report& report) {
  const std::string_view folder = folder_of(report.source.file);
  counted_.clear();
  for (const Transaction& transaction : report.transactions) {
    if (!transaction.waits_for || transaction.waits_for->key() == nullptr) continue;
    const Lock& lock = *transaction.waits_for;
    const std::uint64_t hash = quick_hash(folder, hash_of_key(lock));
    if (has(counted_, hash)) continue;
    counted_.push_back(hash);
    const std::uint32_t count = ++key_counts_[mixed(hash, group)];
    if (count == 1 && (has_forgotten_keys_ || tallies_[group].keys.size() >= few_keys)) continue;
    PlacedKey& key = tallies_[group].keys[hash];
    key.deadlocks = count;
    if (count > 2) continue;
    key.database = lock.schema.value_or("");
    key.folder = folder;
    key.key = concat({lock.table, lock.kind == LockKind::insert_intention ? ": below " : ": ",
                      story::describe_key(lock.key()->parts)});
  }
  if (key_counts_.size() > max_counted_keys) forget_cold_keys();
}

/// A key that was forgotten starts again from nothing, so past `max_counted_keys` counts can be too
/// low.
void Grouper::forget_cold_keys() {
  has_forgotten_keys_ = true;
  for (std::size_t cold = 1; key_counts_.size() > max_counted_keys / 2; cold *= 2) {
    for (auto entry = key_counts_.begin(); entry != key_counts_.end();)
      entry = entry->second <= cold ? key_counts_.erase(entry) : std::next(entry);
    for (Tally& tally : tallies_)
      std::erase_if(tally.keys, [&](const auto& entry) { return entry.second.deadlocks <= cold; });
  }
}

std::vector<HotKey> Grouper::hottest_of(const NamedKeys& keys) {
  constexpr std::size_t shown = 5;
  std::vector<HotKey> all;
  std::set<std::string_view> databases;
  std::set<std::string_view> folders;
  for (const auto& [hash, key] : keys) {
    if (key.key.empty()) continue;
    databases.insert(key.database);
    folders.insert(key.folder);
  }
  for (const auto& [hash, key] : keys) {
    if (key.key.empty()) continue;
    HotKey& named = all.emplace_back(key);
    if (databases.size() > 1 && !key.database.empty()) named.key.insert(0, key.database + ".");
    if (folders.size() > 1) named.key += concat({" in ", key.folder.empty() ? "./" : key.folder});
  }
  std::vector<HotKey> hottest(std::min(all.size(), shown));
  std::ranges::partial_sort_copy(all, hottest, [](const HotKey& a, const HotKey& b) {
    return std::tie(b.deadlocks, a.key) < std::tie(a.deadlocks, b.key);
  });
  return hottest;
}

std::vector<Group> Grouper::finish() {
  std::vector<Group> groups;
  for (Tally& tally : tallies_) {
    auto& [pattern, commonest] = *std::ranges::max_element(
        tally.readings, {}, [](const auto& entry) { return entry.second.count; });
    Group& group = groups.emplace_back(std::move(tally.group));
    group.pattern = pattern;
    group.example = std::move(commonest.example);
    group.example_position = commonest.position;
    group.hottest_keys = hottest_of(tally.keys);
    // Where not all can be listed, only those that a request leads to are worth their room.
    if (count_ > max_members) std::erase_if(group.members, has_no_request);
  }
  std::ranges::stable_sort(groups, std::greater{}, &Group::count);
  return groups;
}

}  // namespace unknot::analysis
