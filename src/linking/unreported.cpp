#include "linking/unreported.hpp"

#include <list>
#include <utility>

#include "cycle/fingerprint.hpp"
#include "model/text.hpp"

namespace unknot::linking {
namespace {

/// With no report there is nothing to compare clocks by, so other instances' are taken as right.
Span on_clock_of(const Instance& to, const Instance& from, const Span& span) {
  const auto offset = [](const Instance& instance) {
    return instance.utc ? Micros{} : instance.zone;
  };
  const Micros shift = offset(to) && offset(from)
                           ? offset(to).value_or(Micros{}) - offset(from).value_or(Micros{})
                           : Micros{};
  return {span.from + shift, span.to + shift};
}

void find_other_side(const Activity& activity, std::size_t id, const ChainFinder& chains,
                     const RetryHistory& history, UnreportedVictim& victim) {
  const AppTransaction& transaction = activity.transactions[id];
  const Instance& own = activity.instances[transaction.instance];
  for (std::size_t position = 0; position < transaction.statements.size() && own.timed;
       ++position) {
    if (!is_last(transaction, position)) continue;
    const Place place{id, position};
    const auto moment = [&](std::size_t instance) {
      return on_clock_of(activity.instances[instance], own, dying_time(activity, place));
    };
    for (const Chain& chain :
         chains.find(place, wanted_by(activity.planned(id)[position]), place, moment)) {
      const Place other = chain.links.front().waiting;
      const Contender contender = history.contender(other.transaction, other.position);
      if (!victim.other_side.empty() && victim.other_side.back().trace == contender.trace &&
          !contender.trace.empty())
        continue;
      if (victim.other_side.empty()) {
        victim.statement = squeezed(transaction.statements[position].sql);
        victim.other_statement =
            squeezed(activity.transactions[other.transaction].statements[other.position].sql);
      }
      victim.other_side.push_back(contender);
    }
  }
}

bool can_be_one(const UnreportedVictim& a, const UnreportedVictim& b) {
  const Micros apart = a.time && b.time ? *a.time - *b.time : Micros{};
  return abs(apart - nearest_zone(apart)) <= std::chrono::seconds(2) &&
         error_fits({.sql = a.statement}, {.sql = b.statement});
}

}  // namespace

void add_victims(std::vector<VictimGroup>& known, std::vector<VictimGroup> more) {
  constexpr std::size_t max_compared = 64;  // Both are in the order of their times.
  std::list<const UnreportedVictim*> unclaimed;
  for (const VictimGroup& group : known) {
    for (const UnreportedVictim& victim : group.victims) unclaimed.push_back(&victim);
  }
  std::vector<std::pair<VictimGroup*, UnreportedVictim>> added;
  for (VictimGroup& group : more) {
    for (UnreportedVictim& victim : std::exchange(group.victims, {}))
      added.emplace_back(&group, std::move(victim));
  }
  unclaimed.sort(
      [](const UnreportedVictim* a, const UnreportedVictim* b) { return a->time < b->time; });
  std::ranges::stable_sort(added, {}, [](const auto& entry) { return entry.second.time; });
  for (auto& [group, victim] : added) {
    const auto end = std::ranges::next(unclaimed.begin(), max_compared, unclaimed.end());
    const auto twin = std::find_if(
        unclaimed.begin(), end,
        [&own = victim](const UnreportedVictim* other) { return can_be_one(*other, own); });
    if (twin != end) {
      unclaimed.erase(twin);
    } else {
      group->victims.push_back(std::move(victim));
    }
  }
  std::erase_if(more, [](const VictimGroup& group) { return group.victims.empty(); });
  append(known, std::move(more));
}

std::vector<VictimGroup> unreported_victims(const Activity& activity,
                                            const std::set<std::size_t>& reported,
                                            const ChainFinder& chains,
                                            const RetryHistory& history) {
  std::map<std::pair<std::string, std::string>, VictimGroup> groups;
  for (std::size_t id = 0; id < activity.transactions.size(); ++id) {
    const AppTransaction& transaction = activity.transactions[id];
    if (!transaction.error || reported.contains(id)) continue;
    const Instance& instance = activity.instances[transaction.instance];
    const AppStatement& last = transaction.statements.back();
    UnreportedVictim victim{.trace = transaction.trace,
                            .message_id = history.contender(id, 0).message_id,
                            .statement = squeezed(last.sql),
                            .retry = history.retry_of(id),
                            .source = transaction.error->source};
    if (instance.timed && instance.dated)
      victim.time = last.end + (instance.utc ? instance.zone.value_or(Micros{}) : Micros{});
    find_other_side(activity, id, chains, history, victim);

    VictimGroup& group = groups[{sql::signature_of(last.sql).digest, transaction.error->frame}];
    group.statement = sql::without_values(last.sql);
    // What an ORM's log adds is no part of it, so that stored baselines still know the victim.
    const bool by_statement = is_jdbc(transaction.logger) || is_server(transaction.logger);
    group.fingerprint = cycle::fingerprint_of_statement(
        by_statement ? group.statement : sql::without_values(transaction.quoted));
    group.at_commit = transaction.error->at_commit && (group.at_commit || group.victims.empty());
    group.mapper = transaction.error->mapper;
    group.frame = transaction.error->frame;
    group.stack = transaction.error->stack;
    group.victims.push_back(std::move(victim));
  }
  std::vector<VictimGroup> ranked;
  ranked.reserve(groups.size());
  for (auto& entry : groups) ranked.push_back(std::move(entry.second));

  return ranked;
}

}  // namespace unknot::linking
