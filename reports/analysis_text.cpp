#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/deadlock_text.hpp"
#include "reports/renderers.hpp"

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
  std::string seen =
      group.members.size() == 1 ? "once" : fmt::format("{} times", group.members.size());
  if (group.members.size() > 1 && group.first_seen && group.last_seen) {
    seen += fmt::format(", from {} to {}", format_time(group.first_seen->wall),
                        format_time(group.last_seen->wall));
  }
  page.entry("seen", fmt::format("{}; fingerprint {}", seen, group.fingerprint));
  if (group.members.size() == 1) return;
  std::string_view label = "hottest";
  for (const HotKey& key :
       std::span(group.hottest_keys).first(std::min(few, group.hottest_keys.size()))) {
    if (key.deadlocks > 1)
      page.entry(std::exchange(label, ""), fmt::format("{} ({} times)", key.key, key.deadlocks));
  }
  if (const std::size_t victims = group.retries_succeeded + group.never_succeeded.size();
      victims > 0) {
    std::string text = fmt::format("{} of {} succeeded later", group.retries_succeeded,
                                   counted(victims, "victim"));
    if (!group.never_succeeded.empty())
      text += "; never seen to: " + first_few(group.never_succeeded, page.style());
    page.entry("retries", text);
  }
}

void add_remedies(Page& page, const Group& group) {
  for (const Advice& advice : group.remedies) {
    if (&advice == group.remedies.data() || page.style().verbose) {
      add_advice(page, advice);
      page.gap();
    } else {
      page.entry("or", fmt::format("{} [{}]. Cost: {}", advice.summary, advice.id, advice.cost));
    }
  }
  page.gap();
}

void add_group(Page& page, const Analysis& analysis, const Group& group) {
  for (const std::size_t member :
       page.style().every_deadlock ? group.members : std::vector{group.example}) {
    const Deadlock& deadlock = analysis.deadlocks[member];
    page.heading(fmt::format("deadlock[{}]", name_of(deadlock.pattern)), deadlock.story.headline);
    add_deadlock(page, deadlock);
  }
  add_tally(page, group);
  page.gap();
  add_remedies(page, group);
}

std::string who(const std::string& trace, const std::string& message_id) {
  std::vector<std::string> names;
  if (!trace.empty()) names.push_back("trace " + trace);
  if (!message_id.empty()) names.push_back("message " + message_id);
  return names.empty() ? "a transaction with no trace" : join(names, ", ");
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
    page.entry(name_of(victim.retry->claim.basis), victim.retry->claim.text,
               victim.retry->claim.sources);
}

void add_victim_group(Page& page, const VictimGroup& group) {
  page.heading("unreported", fmt::format("{} with no InnoDB report",
                                         counted(group.victims.size(), "deadlock victim")));
  page.note(shortened(group.statement, 300));
  if (!group.mapper.empty()) page.note("in " + group.mapper);
  if (!group.frame.empty()) page.note("at " + group.frame);
  const bool all = page.style().verbose || page.style().every_deadlock;
  const std::size_t shown = all ? group.victims.size() : std::min(few, group.victims.size());
  for (const UnreportedVictim& victim : std::span(group.victims).first(shown))
    add_victim(page, victim);
  if (shown < group.victims.size())
    page.entry("", fmt::format("({} more; --all shows them)", group.victims.size() - shown));
  page.gap();
}

void add_clock(Page& page, const ClockReading& clock) {
  std::string text = page.cite({clock.files.front()});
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

void add_next_steps(Page& page, const Analysis& analysis) {
  std::vector<std::string> to_capture;
  std::vector<std::string> commands;
  bool can_verify = false;
  for (const Group& group : analysis.groups) {
    if (to_capture.empty()) to_capture = analysis.deadlocks[group.example].story.to_capture;
    add_once(commands, fmt::format("unknot explain {}", name_of(group.pattern)));
    can_verify |= group.pattern != Pattern::unknown && group.pattern != Pattern::search_too_deep;
  }
  if (!analysis.unreported_victims.empty() && analysis.groups.empty()) {
    to_capture.emplace_back(
        "the server's side, in its error log: SET GLOBAL innodb_print_all_deadlocks = ON");
  }
  for (const std::string& wanted : to_capture) page.entry("capture", wanted);
  std::string_view label = "next";
  if (can_verify) {
    std::vector<std::string> words{"unknot verify"};
    for (const std::string& argument : page.style().arguments)
      words.push_back(shell_word(argument));
    page.verbatim(std::exchange(label, ""),
                  join(words, " ") + "    # try the fixes on a test schema (not yet run)");
  }
  for (const std::string& command : commands) page.verbatim(std::exchange(label, ""), command);
}

std::string_view why_nothing(const Analysis& analysis) {
  if (analysis.filtered_out > 0)
    return "Nothing matches the filter, though the input has deadlocks.\n";
  if (analysis.incomplete)
    return "Inconclusive: the input has only a fragment of the server's output; see the warning.\n";
  if (analysis.has_server_output) return "No InnoDB deadlock is reported in the input.\n";
  return "No \"Deadlock found\" error is in the application logs. The server's own output was not "
         "given.\n";
}

}  // namespace

std::string analysis_as_text(const Analysis& analysis, const Style& style) {
  if (analysis.groups.empty() && analysis.unreported_victims.empty())
    return std::string(why_nothing(analysis));
  Page page(style, analysis.inputs);
  if (analysis.deadlocks.size() > 1) {
    page.heading(
        counted(analysis.deadlocks.size(), "deadlock"),
        counted(analysis.groups.size(), "group") +
            (style.every_deadlock ? "" : ", with one example of each (--all shows every one)"));
  }
  for (const Group& group : analysis.groups) add_group(page, analysis, group);
  for (const VictimGroup& group : analysis.unreported_victims) add_victim_group(page, group);
  for (const ClockReading& clock : analysis.clocks) add_clock(page, clock);
  add_next_steps(page, analysis);
  return page.finish();
}

}  // namespace unknot::reports
