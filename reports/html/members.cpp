#include "reports/html/members.hpp"

#include <fmt/core.h>

#include <ranges>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"
#include "reports/html/search_terms.hpp"
#include "reports/waits.hpp"

namespace unknot::reports::html {
namespace {

constexpr std::ptrdiff_t max_members = 5000;

Html member(const std::optional<Micros>& time, const Source& source, const TextRow& terms,
            const Html& content, const Style& style) {
  const Html title =
      Html(time ? format_time(*time, 3) + " " : "") + tag("span.source", cite(source, style));
  return tag("details.member", tag("summary", title) + content, {{"data-terms", join(terms, " ")}});
}

Html fold_of(const Html& members, std::size_t listed, std::size_t count) {
  if (count == 1) return {};
  return folded(listed == count ? fmt::format("Each of the {}", count)
                                : fmt::format("{} of the {}", listed, count),
                members);
}

Html statement_item(std::string_view label, const std::string& statement) {
  return statement.empty()
             ? Html()
             : tag("li", Html(label) + tag("code", shortened(statement, max_statement_shown)));
}

Html side_of(const Occurrence::Side& side, const Style& style) {
  Html items = tag("li", tag("b", fmt::format("T{} ", side.number)) +
                             (side.is_victim ? badge("victim", "bad") : Html()) +
                             (side.awaited.empty() ? "" : "waits for " + side.awaited));
  for (const Contender& request : side.requests) {
    items += tag("li", (side.is_certain ? Html() : badge("may be", "unknown")) +
                           who(request.trace, request.message_id) + " " +
                           tag("span.source", cite(request.source, style)));
  }
  return list_of(items + statement_item("took its lock with ", side.took_lock) +
                 statement_item("waits in ", side.statement));
}

Html story_of(const UnreportedVictim& victim, const Style& style) {
  Html items =
      claim_item(
          {Basis::logged, who(victim.trace, victim.message_id) + " got the error", {victim.source}},
          style) +
      statement_item("in ", victim.statement);
  for (const Contender& other : victim.other_side) {
    items += claim_item({Basis::inferred,
                         "the other side may have been " + who(other.trace, other.message_id),
                         {other.source}},
                        style);
  }
  if (victim.retry) items += claim_item(victim.retry->claim_about("its"), style);
  return list_of(items);
}

/// A nested list. `next` moves past the branches that it takes.
Html branches_of(std::span<const Branch> tree, std::size_t& next, const Style& style) {
  Html items;
  for (const std::size_t depth = tree[next].depth;
       next < tree.size() && tree[next].depth == depth;) {
    const Branch& branch = tree[next++];
    Html item = tag("p", badge(depth == 0 ? "blocker" : "waits", depth == 0 ? "bad" : "inferred") +
                             tag("b", branch.who) + " " + branch.state + " " +
                             tag("span.source", cite(branch.source, style))) +
                code_block(shortened(branch.statement, max_statement_shown));
    while (next < tree.size() && tree[next].depth > depth) item += branches_of(tree, next, style);
    items += tag("li", item);
  }
  return tag("ul.tree", items);
}

}  // namespace

Html tree_for(const LockWait& wait, const Style& style) {
  Style whole = style;
  whole.verbose = true;
  std::size_t next = 0;
  return branches_of(tree_of(wait, whole), next, style);
}

Html members_of(const Group& group, const Style& style) {
  Html members;
  for (const Occurrence& occurrence : group.members) {
    Html sides;
    for (const Occurrence::Side& side : occurrence.sides) sides += side_of(side, style);
    members += member(occurrence.time, occurrence.source, terms_of(occurrence), sides, style);
  }
  return fold_of(members, group.members.size(), group.count);
}

Html members_of(const VictimGroup& group, const Style& style) {
  if (group.victims.size() == 1) return story_of(group.victims.front(), style);
  const auto listed = group.victims | std::views::take(max_members);
  Html members;
  for (const UnreportedVictim& victim : listed) {
    members +=
        member(victim.time, victim.source, {victim.trace, victim.message_id, victim.statement},
               story_of(victim, style), style);
  }
  return fold_of(members, listed.size(), group.victims.size());
}

Html members_like(const LockWait& example, const std::vector<LockWait>& all, const Style& style) {
  Html members;
  std::size_t count = 0;
  for (const LockWait& wait : all) {
    if (wait.fingerprint != example.fingerprint) continue;
    ++count;
    const Html content =
        &wait == &example
            ? tag("p.faint", "This is the one shown above.")
            : tree_for(wait, style) + list_of(statement_item("the blocker took the lock with ",
                                                             wait.blocker.took_lock));
    members +=
        member(wait.first().since, wait.first().client.source, terms_of(wait), content, style);
  }
  return fold_of(members, count, count);
}

}  // namespace unknot::reports::html
