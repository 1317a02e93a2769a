#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/overview.hpp"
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

void add_overview(Page& page, std::span<const OverviewLine> lines) {
  constexpr std::size_t most = 20;
  const std::size_t shown = page.style().verbose ? lines.size() : std::min(most, lines.size());
  page.grid(overview_table(lines.first(shown)));
  page.paragraph("Each fix has a cost. Read it in the group below before you take the fix.");
  if (shown < lines.size())
    page.paragraph(fmt::format("{} follow below; -v lists them here too.",
                               counted(lines.size() - shown, "more group")));
}

std::string title_of(const OverviewLine& line, std::size_t number, const Style& style) {
  const bool is_one_of_several = line.count > 1 && !style.every_deadlock;
  return fmt::format("Group {}{}", number, is_one_of_several ? ": one of them (see --all)" : "");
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
  if (can_verify) {
    std::vector<std::string> words{"unknot verify"};
    for (const std::string& argument : page.style().arguments)
      words.push_back(shell_word(argument));
    page.entry("verify", "No fix has been run yet. This command tries them on a test schema:");
    page.command("", words);
  }
  std::string_view label = "manual";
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

std::string analysis_as_text(const Analysis& analysis, const Style& style) {
  Page page(style);
  page.paragraph(verdict_on(analysis));
  const std::vector<OverviewLine> lines = overview_of(analysis);
  if (lines.empty()) return page.finish();
  add_overview(page, lines);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const OverviewLine& line = lines[i];
    page.rule(title_of(line, i + 1, style));
    if (line.deadlocks != nullptr) add_group(page, *line.deadlocks);
    if (line.victims != nullptr) add_victim_group(page, *line.victims);
    if (line.waits != nullptr) add_wait_group(page, analysis, *line.waits);
  }
  for (const ClockReading& clock : analysis.clocks) page.entry("clocks", describe(clock, style));
  page.rule("What to do next");
  page.gap();
  add_next_steps(page, analysis);
  return page.finish();
}

}  // namespace unknot::reports
