#include <fmt/core.h>

#include <ranges>

#include "locking/wording.hpp"
#include "model/text.hpp"
#include "story/parts.hpp"
#include "story/wording.hpp"

namespace unknot::story {
namespace {

/// The line of the record itself, among the many that one lock can list.
Source source_of(const Lock& held, const Lock& wanted) {
  if (wanted.record() == nullptr || held.records.size() < 2) return held.source;
  const auto record = std::ranges::find(held.records, wanted.record()->heap_no, &Record::heap_no);
  return record == held.records.end() ? held.source : record->source;
}

/// " (its duplicate-key check)"
std::string purpose_of(const locking::PlannedStatement& statement, const locking::Cover& cover) {
  const std::string mechanism =
      cover.request != nullptr ? locking::mechanism_of(*statement.plan, *cover.request) : "";
  return mechanism.empty() || !statement.tree().whole() ? "" : " (" + mechanism + ")";
}

/// What can have taken the lock, where no log shows it.
std::string possible_origins(const Wait& wait) {
  const auto& [own, earlier, trace] = wait.origins;
  std::string text = locking::describe(earlier);
  std::vector<std::string> verbs;
  for (const std::size_t suspect : wait.suspects)
    add_once(verbs, std::string(name_of(wait.holder.statements[suspect].tree().verb)));
  if (!verbs.empty())
    text = concat({wait.suspects.size() == 1 ? "its earlier " : "one of its earlier ",
                   join(verbs, " or "), wait.suspects.size() == 1 ? "" : " statements"});
  if (text.empty() && wait.holder.is_logged_whole() && own.certainty == locking::Certainty::no)
    text = "none of the logged statements: by a trigger, or one that the log leaves out";
  const std::string waiting =
      !text.empty() && own.certainty == locking::Certainty::no
          ? ""
          : fmt::format("its waiting {}{}", name_of(wait.holder.statement.tree().verb),
                        wait.holder.passes_over_an_index()
                            ? " (its scan)"
                            : purpose_of(wait.holder.statement, own));
  if (text.empty()) {
    text = waiting;
  } else if (own.certainty >= locking::Certainty::probably) {
    text = concat({waiting, ", or else with ", text});
  } else if (own.certainty == locking::Certainty::maybe) {
    text += ", or with " + waiting;
  }
  const std::string evidence = locking::describe(trace, "it");
  if (!evidence.empty()) text += "; the report shows that " + evidence;
  return text;
}

Claim logged_origin(const Wait& wait) {
  const Side& holder = wait.holder;
  const bool lacks_reads = is_binlog(holder.link->transaction.logger);
  const std::string statement =
      fmt::format("its earlier {}{}{}", name_of(wait.took_lock->tree().verb),
                  wait.cover.request != nullptr ? purpose_of(*wait.took_lock, wait.cover)
                                                : " (by a foreign key or a trigger)",
                  lacks_reads ? ", or a locking read before it, which no binlog has" : "");
  const std::string_view surely =
      wait.cover.certainty == locking::Certainty::yes ? "" : "probably ";
  const auto position = static_cast<std::size_t>(wait.took_lock - holder.statements.data());
  return {
      Basis::inferred,
      wait.blocker != nullptr
          ? fmt::format("{} {}took {} with {}", holder.name, surely, wait.waiter.label, statement)
          : fmt::format("{} holds {}: {} {}took it, and it had not committed", holder.name,
                        wait.waiter.label, statement, surely),
      {holder.link->transaction.statements[position].source}};
}

Claim queue_claim(const Wait& wait) {
  const Side& holder = wait.holder;
  return {wait.edge.basis,
          fmt::format("{} is queued behind {}'s request for {}, which is not granted either",
                      wait.waiter.name, holder.name,
                      holder.label.empty() ? wait.waiter.label : holder.label),
          {holder.awaited != nullptr ? holder.awaited->source : holder.printed->source}};
}

void add_wait(const Wait& wait, std::vector<Claim>& claims) {
  const auto& [edge, waiter, holder, blocker, took_lock, cover, origins, suspects] = wait;
  const std::string waits = concat({waiter.name, " waits for ", waiter.label});
  if (waiter.awaited == nullptr) {
    claims.push_back({Basis::inferred,
                      waits + "; InnoDB printed only the last two of the ring",
                      {waiter.link->transaction.statements[waiter.link->blocked].source}});
  } else if (blocker != nullptr) {
    const std::string how =
        blocker->mode == waiter.awaited->mode && blocker->kind == waiter.awaited->kind
            ? ""
            : fmt::format(" ({} lock)", describe_kind(*blocker));
    claims.push_back({Basis::logged,
                      concat({waits, "; ", holder.name, " holds ", waiter.label, how}),
                      {waiter.awaited->source, source_of(*blocker, *waiter.awaited)}});
  } else {
    claims.push_back({Basis::logged, waits, {waiter.awaited->source}});
  }
  if (edge.queued) {
    claims.push_back(queue_claim(wait));
  } else if (took_lock != nullptr) {
    claims.push_back(logged_origin(wait));
  } else if (waiter.awaited != nullptr && !waiter.awaited->summarised) {
    const std::string origin = possible_origins(wait);
    claims.push_back(
        {Basis::inferred,
         blocker != nullptr
             ? concat({holder.name, " took ", waiter.label, " with ", origin})
             : fmt::format("{} holds {}, or there would be no cycle; it took it with {}",
                           holder.name, waiter.label, origin)});
    for (const std::size_t suspect : suspects | std::views::take(3))
      claims.back().sources.push_back(holder.link->transaction.statements[suspect].source);
  }
}

}  // namespace

std::vector<Claim> lock_claims(const Sides& sides) {
  std::vector<Claim> claims;
  claims.reserve(4 * sides.all.size());
  for (const Side& side : sides.all) {
    const auto wait =
        std::ranges::find(sides.waits, &side, [](const Wait& other) { return &other.waiter; });
    if (wait != sides.waits.end()) {
      add_wait(*wait, claims);
    } else if (side.awaited != nullptr) {
      claims.push_back({Basis::logged,
                        fmt::format("{} waits for {}", side.name, side.label),
                        {side.awaited->source}});
    }
  }
  if (const std::vector<Lock>& outsiders = sides.deadlock.report.outsiders; !outsiders.empty()) {
    const Lock& lock = outsiders.front();
    claims.push_back({Basis::logged,
                      fmt::format("trx {}, which is not printed, also has a lock there ({})",
                                  lock.owner, describe_kind(lock)),
                      {lock.source}});
  }
  return claims;
}

}  // namespace unknot::story
