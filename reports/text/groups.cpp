#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/phrases.hpp"
#include "reports/text/parts.hpp"

namespace unknot::reports {
namespace {

constexpr std::size_t few = 3;

std::string first_few(std::vector<std::string> items, const Style& style) {
  if (items.size() > few + 1 && !style.verbose) {
    const std::size_t more = items.size() - few;
    items.resize(few);
    items.push_back(fmt::format("{} more (-v lists them)", more));
  }
  return listed(items);
}

void add_tally(Page& page, const Group& group) {
  TextRow facts{how_often(group), "fingerprint " + group.fingerprint};
  if (group.example.in_baseline) facts.emplace_back(novelty_of(group.example.in_baseline));
  page.entry("seen", join(facts, "; "));
  if (group.count == 1) return;

  std::string_view label = "hot keys";
  for (const HotKey& key :
       std::span(group.hottest_keys).first(std::min(few, group.hottest_keys.size()))) {
    if (key.deadlocks > 1)
      page.entry(std::exchange(label, ""), fmt::format("{} ({} times)", key.key, key.deadlocks));
  }
  if (std::string text = retries_of(group); !text.empty()) {
    if (!group.never_succeeded.empty())
      text += "; no success is logged for " + first_few(group.never_succeeded, page.style());
    page.entry("retries", text);
  }
}

void add_victim(Page& page, const UnreportedVictim& victim) {
  page.gap();
  page.entry(
      "logged",
      fmt::format("{}{} got the error", victim.time ? format_time(*victim.time, 3) + ", " : "",
                  who(victim.trace, victim.message_id)),
      {victim.source});
  for (const Contender& other : victim.other_side) {
    page.entry("inferred",
               fmt::format("{} {}: it held what the victim wanted, and was waiting too",
                           victim.other_side.size() == 1 ? "the other side was likely"
                                                         : "the other side may have been",
                           who(other.trace, other.message_id)),
               {other.source});
  }
  if (victim.other_side.size() == 1) {
    page.entry("victim", shortened(victim.statement, 300));
    page.entry("other", shortened(victim.other_statement, 300));
  }
  if (victim.other_side.empty())
    page.entry("unknown", "the other side: no logged transaction fits");
  if (victim.retry)
    page.entry(name_of(victim.retry->claim.basis), victim.retry->claim_about("its").text,
               victim.retry->claim.sources);
}

}  // namespace

void add_wait_group(Page& page, const Analysis& analysis, const WaitGroup& group) {
  const LockWait& example = analysis.lock_waits[group.example];
  add_lock_wait(page, example, &group);
  if (group.count == 1) return;
  // One that may still go on has a KILL of its own.
  for (const LockWait& wait : analysis.lock_waits) {
    if (&wait != &example && wait.fingerprint == example.fingerprint &&
        (page.style().every_deadlock || (!wait.kill.empty() && group.count <= few)))
      add_lock_wait(page, wait, nullptr);
  }
}

void add_evidence(Page& page, const Group& group) {
  if (page.style().every_deadlock) {
    page.heading(fmt::format("group[{}]", name_of(group.pattern)), group.example.story.headline);
  } else {
    add_deadlock(page, group.example);
  }
  add_tally(page, group);
  page.gap();
}

void add_group(Page& page, const Group& group) {
  add_evidence(page, group);
  add_remedies(page, group.remedies);
}

void add_victim_group(Page& page, const VictimGroup& group) {
  page.heading("unreported", headline_of(group));
  page.note(novelty_of(group.in_baseline));
  page.note(shortened(group.statement, 300));
  if (!group.mapper.empty()) page.note("in " + group.mapper);
  if (!group.frame.empty())
    page.note(group.stack.size() > 1 ? to_string(CallSite{.lines = group.stack})
                                     : "at " + group.frame);
  if (group.at_commit) page.entry("inferred", certification_conflict);
  const bool all = page.style().verbose || page.style().every_deadlock;
  const std::size_t shown = all ? group.victims.size() : std::min(few, group.victims.size());
  for (const UnreportedVictim& victim : std::span(group.victims).first(shown))
    add_victim(page, victim);
  if (shown < group.victims.size())
    page.entry("", fmt::format("({} more; --all shows them)", group.victims.size() - shown));
  page.gap();
}

}  // namespace unknot::reports
