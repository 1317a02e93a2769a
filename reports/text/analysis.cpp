#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/phrases.hpp"
#include "reports/renderers.hpp"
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
  Row facts{how_often(group), "fingerprint " + group.fingerprint};
  if (group.example.in_baseline) facts.emplace_back(novelty_of(group.example.in_baseline));
  page.entry("seen", join(facts, "; "));
  if (group.count == 1) return;

  std::string_view label = "hottest";
  for (const HotKey& key :
       std::span(group.hottest_keys).first(std::min(few, group.hottest_keys.size()))) {
    if (key.deadlocks > 1)
      page.entry(std::exchange(label, ""), fmt::format("{} ({} times)", key.key, key.deadlocks));
  }
  if (std::string text = retries_of(group); !text.empty()) {
    if (!group.never_succeeded.empty())
      text += "; never seen to: " + first_few(group.never_succeeded, page.style());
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

void add_clock(Page& page, const ClockReading& clock) {
  std::string text = cite(Source{clock.files.front()}, page.style());
  if (clock.files.size() > 1)
    text += fmt::format(" (and {})", counted(clock.files.size() - 1, "more file"));
  text += clock.zone ? " is in UTC" + format_zone(*clock.zone)
                     : fmt::format(" is {} from the reports", format_zone(clock.offset));
  const std::string margin = format_duration(clock.uncertainty);
  text += clock.skew == Micros{}
              ? fmt::format("; its clock agrees with the server's to {}",
                            format_duration(clock.uncertainty * 2))
              : fmt::format(" and runs {} {}, give or take {}", format_duration(abs(clock.skew)),
                            clock.skew > Micros{} ? "fast" : "slow", margin);
  page.entry("clocks",
             fmt::format("(inferred from {}) {}", counted(clock.support, "transaction"), text));
}

void add_lock_waits(Page& page, const Analysis& analysis, bool still_open) {
  for (const WaitGroup& group : analysis.wait_groups) {
    const LockWait& example = analysis.lock_waits[group.example];
    if (example.blocker.still_open != still_open) continue;
    add_lock_wait(page, example, &group);
    // One that may still go on has a KILL of its own.
    for (const LockWait& wait : analysis.lock_waits) {
      if (group.count > 1 && &wait != &example && wait.fingerprint == example.fingerprint &&
          (page.style().every_deadlock || (!wait.kill.empty() && group.count <= few)))
        add_lock_wait(page, wait, nullptr);
    }
  }
}

void add_next_steps(Page& page, const Analysis& analysis) {
  std::vector<std::string> to_capture;
  std::vector<std::string> commands;
  bool can_verify = false;
  for (const Group& group : analysis.groups) {
    if (to_capture.empty()) to_capture = group.example.story.to_capture;
    add_once(commands, fmt::format("unknot explain {}", name_of(group.pattern)));
    can_verify |= group.pattern != Pattern::unknown && group.pattern != Pattern::search_too_deep;
  }
  for (const WaitGroup& group : analysis.wait_groups)
    add_once(commands, concat({"unknot explain ", analysis.lock_waits[group.example].pattern()}));
  for (const VictimGroup& group : analysis.unreported_victims) {
    if (group.at_commit) add_once(commands, "unknot explain certification_conflict");
  }
  if (!std::ranges::all_of(analysis.unreported_victims, &VictimGroup::at_commit) &&
      analysis.groups.empty()) {
    to_capture.emplace_back(
        "the server's side, in its error log: SET GLOBAL innodb_print_all_deadlocks = ON");
  }
  for (const std::string& wanted : to_capture) page.entry("capture", wanted);
  std::string_view label = "next";
  if (can_verify) {
    std::vector<std::string> words{"unknot verify"};
    for (const std::string& argument : page.style().arguments)
      words.push_back(shell_word(argument));
    words.emplace_back(page.style().strict_width
                           ? "# not yet run"
                           : "   # try the fixes on a test schema (not yet run)");
    page.command(std::exchange(label, ""), words);
  }

  for (const std::string& command : commands) page.verbatim(std::exchange(label, ""), command);
}

}  // namespace

void add_group(Page& page, const Group& group) {
  if (page.style().every_deadlock) {
    page.heading(fmt::format("group[{}]", name_of(group.pattern)), group.example.story.headline);
  } else {
    add_deadlock(page, group.example);
  }
  add_tally(page, group);
  page.gap();
  add_remedies(page, group.remedies);
}

void add_victim_group(Page& page, const VictimGroup& group) {
  page.heading("unreported", headline_of(group));
  page.note(novelty_of(group.in_baseline));
  page.note(shortened(group.statement, 300));
  if (!group.mapper.empty()) page.note("in " + group.mapper);
  if (!group.frame.empty()) page.note("at " + group.frame);
  if (group.at_commit) page.entry("inferred", certification_conflict);
  const bool all = page.style().verbose || page.style().every_deadlock;
  const std::size_t shown = all ? group.victims.size() : std::min(few, group.victims.size());
  for (const UnreportedVictim& victim : std::span(group.victims).first(shown))
    add_victim(page, victim);
  if (shown < group.victims.size())
    page.entry("", fmt::format("({} more; --all shows them)", group.victims.size() - shown));
  page.gap();
}

std::string analysis_as_text(const Analysis& analysis, const Style& style) {
  Page page(style);
  if (!analysis.found_any()) {
    page.paragraph(verdict_on(analysis));
    if (analysis.lock_waits.empty()) return page.finish();
    page.gap();
  }
  add_lock_waits(page, analysis, true);  // They matter more than a deadlock that is over.
  if (analysis.count > 1) {
    page.heading(
        counted(analysis.count, "deadlock"),
        counted(analysis.groups.size(), "group") +
            (style.every_deadlock ? "" : ", with one example of each (--all shows every one)"));
  }
  for (const Group& group : analysis.groups) add_group(page, group);
  for (const VictimGroup& group : analysis.unreported_victims) add_victim_group(page, group);
  add_lock_waits(page, analysis, false);
  for (const ClockReading& clock : analysis.clocks) add_clock(page, clock);
  add_next_steps(page, analysis);
  return page.finish();
}

}  // namespace unknot::reports
