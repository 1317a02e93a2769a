#include "linking/history.hpp"

#include <fmt/core.h>

#include <tuple>

#include "model/text.hpp"

namespace unknot::linking {
namespace {

/// A message with no id is known again by its contents.
std::string identity_of(const Message& message) {
  if (!message.id.empty()) return message.id;
  const std::vector<std::string> values = message.values();
  return values.empty() ? "" : message.topic + '\n' + join(values, "\n");
}

}  // namespace

RetryHistory::RetryHistory(const Activity& activity) : activity_(activity) {
  for (std::size_t id = 0; id < activity.deliveries.size(); ++id)
    by_message_.add(quick_hash(identity_of(*activity.deliveries[id].message)), id);
  by_message_.sort();
}

std::vector<std::size_t> RetryHistory::deliveries_like(std::size_t delivery) const {
  const std::vector<Delivery>& all = activity_.deliveries;
  const std::string identity = identity_of(*all[delivery].message);
  if (identity.empty()) return {delivery};
  std::vector<std::size_t> alike;
  for (const auto& [hash, id] : by_message_.with(quick_hash(identity))) {
    if (identity_of(*all[id].message) == identity) alike.push_back(id);
  }
  std::ranges::stable_sort(alike, {}, [&](std::size_t id) {
    return std::tuple(all[id].message->attempt, all[id].time);
  });
  return alike;
}

Retry RetryHistory::redelivery_of(std::size_t delivery) const {
  const std::vector<std::size_t> all = deliveries_like(delivery);
  const auto own = std::ranges::find(all, delivery);
  for (auto later = own; later != all.end(); ++later) {
    const Delivery& attempt = activity_.deliveries[*later];
    if (attempt.outcome != Outcome::succeeded) continue;
    if (later == own)
      return {
          true,
          {Basis::inferred, "retry succeeded, within the same delivery", {attempt.outcome_source}}};
    const Delivery& first = activity_.deliveries[delivery];
    const std::string delay =
        attempt.time && first.time && attempt.instance == first.instance
            ? fmt::format(" {} later", format_duration(*attempt.time - *first.time))
            : "";
    return {true,
            {Basis::logged,
             fmt::format("retry succeeded: the message came again{} (delivery {})", delay,
                         attempt.message->attempt.value_or(later - all.begin() + 1)),
             {attempt.source, attempt.outcome_source}}};
  }
  if (identity_of(*activity_.deliveries[delivery].message).empty()) {
    return {false,
            {Basis::unknown, "retry cannot be followed: the message is logged with no id or body"}};
  }
  const auto others = static_cast<std::size_t>(all.end() - own - 1);
  if (others == 0)
    return {false,
            {Basis::unknown, "message was never seen to succeed: the logs show no later delivery"}};
  return {false,
          {Basis::unknown,
           fmt::format("message was never seen to succeed, after {}",
                       counted(others, "more delivery", "more deliveries")),
           {activity_.deliveries[all.back()].source}}};
}

std::optional<Retry> RetryHistory::retry_of(std::size_t victim) const {
  const AppTransaction& failed = activity_.transactions[victim];
  if (failed.delivery) return redelivery_of(*failed.delivery);
  if (failed.trace.empty()) return std::nullopt;
  if (by_trace_.all().empty()) {
    for (std::size_t id = 0; id < activity_.transactions.size(); ++id)
      by_trace_.add(activity_.transactions[id].trace.hash(), id);
    by_trace_.sort();
  }
  for (const auto& [hash, id] : by_trace_.with(failed.trace.hash())) {
    const AppTransaction& later = activity_.transactions[id];
    const bool repeats = std::ranges::find(later.statements, failed.statements.back().sql,
                                           &AppStatement::sql) != later.statements.end();
    if (id > victim && later.trace == failed.trace && repeats && later.ending == Ending::commit) {
      return Retry{true,
                   {Basis::inferred,
                    "retry succeeded: the trace ran the statement again and committed",
                    {later.end_source}}};
    }
  }
  return Retry{false,
               {Basis::unknown,
                "retry is not seen: none commits in its trace, and no message ties it to another"}};
}

Contender RetryHistory::contender(std::size_t transaction, std::size_t position) const {
  const AppTransaction& found = activity_.transactions[transaction];
  return {found.trace, found.delivery ? activity_.deliveries[*found.delivery].message->id : "",
          found.statements[position].source};
}

}  // namespace unknot::linking
