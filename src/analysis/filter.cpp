#include "analysis/filter.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"

namespace unknot::analysis {
namespace {

/// Times compare as printed unless both have a zone.
bool in_period(const Filter& filter, const std::optional<Timestamp>& time) {
  if (!time) return !filter.since && !filter.until;
  const auto after = [&](const Timestamp& bound) {
    return bound.zone && time->zone ? time->instant() - bound.instant() : time->wall - bound.wall;
  };
  return (!filter.since || after(*filter.since) >= Micros{}) &&
         (!filter.until || after(*filter.until) < filter.until->resolution);
}

bool wants_table(const Filter& filter, std::string_view schema, std::string_view table) {
  return std::ranges::any_of(filter.tables, [&](const std::string& wanted) {
    const std::string_view bare =
        std::string_view(wanted).substr(schema.empty() ? wanted.find('.') + 1 : 0);
    return equal_ignoring_case(bare, table) ||
           equal_ignoring_case(wanted, fmt::format("{}.{}", schema, table));
  });
}

bool on_wanted_table(const Filter& filter, const Transaction& transaction) {
  const auto wanted = [&](const Lock& lock) {
    return wants_table(filter, lock.schema.value_or(""), lock.table);
  };
  return (transaction.waits_for && wanted(*transaction.waits_for)) ||
         std::ranges::any_of(transaction.holds, wanted);
}

bool wants(const Filter& filter, const Contender& party) {
  return (filter.trace.empty() || party.trace == filter.trace) &&
         (filter.message.empty() || party.message_id == filter.message);
}

/// An ambiguous side counts: the alert's trace may be the one.
bool wants(const Filter& filter, const Party& party) {
  if (const auto& link = party.link)
    return wants(filter, {link->transaction.trace, link->message ? link->message->id : ""});
  return std::ranges::any_of(party.contenders,
                             [&](const Contender& contender) { return wants(filter, contender); });
}

}  // namespace

bool selects(const Filter& filter, const Deadlock& deadlock) {
  const bool anyone = filter.trace.empty() && filter.message.empty();
  return in_period(filter, deadlock.report.time) &&
         (filter.tables.empty() ||
          std::ranges::any_of(deadlock.report.transactions,
                              [&](const Transaction& t) { return on_wanted_table(filter, t); })) &&
         (anyone || std::ranges::any_of(deadlock.parties,
                                        [&](const Party& party) { return wants(filter, party); }));
}

bool selects(const Filter& filter, const LockWait& wait) {
  const auto is_wanted = [&](const Client& client) {
    return wants(filter, Contender{client.trace, client.message_id});
  };
  const auto fits = [&](const Waiter& waiter) {
    return in_period(filter,
                     waiter.since ? std::optional(Timestamp{*waiter.since}) : std::nullopt) &&
           (filter.tables.empty() || wants_table(filter, waiter.schema, waiter.table));
  };
  return std::ranges::any_of(wait.waiters, fits) &&
         (is_wanted(wait.blocker.client) || std::ranges::any_of(wait.blocker.others, is_wanted) ||
          std::ranges::any_of(wait.waiters, is_wanted, &Waiter::client));
}

bool selects(const Filter& filter, const UnreportedVictim& victim) {
  return in_period(filter, victim.time ? std::optional(Timestamp{*victim.time}) : std::nullopt) &&
         (filter.tables.empty() ||
          wants_table(filter, "", sql::main_table(sql::parse_statement(victim.statement)))) &&
         (wants(filter, Contender{victim.trace, victim.message_id}) ||
          std::ranges::any_of(victim.other_side,
                              [&](const Contender& other) { return wants(filter, other); }));
}

}  // namespace unknot::analysis
