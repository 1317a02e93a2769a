#include "reports/overview.hpp"

#include <fmt/core.h>

#include "model/text.hpp"

namespace unknot::reports {
namespace {

std::string gist_of(const LockWait& wait) {
  if (wait.deadlock) return "deadlock with a change of the table";
  const std::string_view what =
      wait.first().kind == WaitKind::row ? "wait for a row" : "wait for a table's definition";
  return concat({what, wait.blocker.idle == true ? ", behind an idle transaction" : "",
                 wait.blocker.still_open ? " (still going on)" : ""});
}

/// The date stands once if both have the same.
std::string span_of(const std::optional<Micros>& first, const std::optional<Micros>& last) {
  constexpr std::size_t date_bytes = 11;
  if (!first || !last) return "not logged";
  const std::string from = format_time(*first);
  const std::string to = format_time(*last);
  if (from == to) return format_time(*first);
  return concat(
      {from, " to ", to.substr(to.starts_with(from.substr(0, date_bytes)) ? date_bytes : 0)});
}

std::string title_of_first(const std::vector<Advice>& remedies) {
  return remedies.empty() ? "more input is needed" : remedies[0].title;
}

OverviewLine line_for(const Group& group) {
  const auto wall = [](const std::optional<Timestamp>& time) {
    return time ? std::optional(time->wall) : std::nullopt;
  };
  OverviewLine line{.count = group.count,
                    .is_new = group.example.in_baseline == false,
                    .when = span_of(wall(group.first_seen), wall(group.last_seen)),
                    .cause = concat({group.example.doubt.empty() ? "" : "probably ",
                                     in_a_few_words(group.pattern)}),
                    .fix = title_of_first(group.remedies),
                    .deadlocks = &group};
  for (const Transaction& transaction : group.example.report.transactions) {
    if (transaction.waits_for) add_once(line.tables, transaction.waits_for->table);
  }
  return line;
}

OverviewLine line_for(const VictimGroup& group) {
  std::optional<Micros> first;
  std::optional<Micros> last;
  for (const UnreportedVictim& victim : group.victims) {
    if (victim.time && (!first || victim.time < first)) first = victim.time;
    last = std::max(last, victim.time);
  }
  return {.count = group.victims.size(),
          .is_new = group.in_baseline == false,
          .when = span_of(first, last),
          .cause = group.at_commit ? "probably a conflict between cluster nodes"
                                   : "unknown: the server's report is missing",
          .fix = group.at_commit ? "write each row through one node" : "more input is needed",
          .victims = &group};
}

OverviewLine line_for(const WaitGroup& group, const LockWait& wait) {
  return {.count = group.count,
          .is_new = wait.in_baseline == false,
          .when = span_of(group.first_seen, group.last_seen),
          .tables = wait.first().table.empty() ? TextRow() : TextRow{wait.first().table},
          .cause = gist_of(wait),
          .fix = title_of_first(wait.remedies),
          .waits = &group};
}

}  // namespace

std::string_view in_a_few_words(Pattern pattern) {
  switch (pattern) {
    case Pattern::opposite_order: return "rows locked in opposite orders";
    case Pattern::gap_insert: return "insert into a gap that another locked";
    case Pattern::duplicate_key: return "duplicate-key check blocks an insert";
    case Pattern::lock_upgrade: return "write to a row that is locked shared";
    case Pattern::index_order: return "one row reached through two indexes";
    case Pattern::queued_waiter: return "holder queued behind its own waiter";
    case Pattern::auto_inc: return "AUTO-INC table lock";
    case Pattern::search_too_deep: return "too long a chain of waiters";
    case Pattern::unknown: break;
  }
  return "the report shows too little";
}

std::size_t number_of_group(std::size_t position, const Analysis& analysis) {
  const auto open_waits = std::ranges::count_if(analysis.wait_groups, [&](const WaitGroup& group) {
    return analysis.lock_waits[group.example].blocker.still_open;
  });
  return static_cast<std::size_t>(open_waits) + position + 1;
}

std::vector<OverviewLine> overview_of(const Analysis& analysis) {
  std::vector<OverviewLine> lines;
  const auto add_waits = [&](bool still_open) {
    for (const WaitGroup& group : analysis.wait_groups) {
      const LockWait& wait = analysis.lock_waits[group.example];
      if (wait.blocker.still_open == still_open) lines.push_back(line_for(group, wait));
    }
  };
  add_waits(true);
  const std::size_t first = lines.size();
  for (const Group& group : analysis.groups) lines.push_back(line_for(group));
  for (std::size_t i = 0; i < analysis.problems.size(); ++i) {
    for (const std::size_t group : analysis.problems[i].groups)
      lines[first + group].fix = fmt::format("see problem {}", i + 1);
  }
  for (const VictimGroup& group : analysis.unreported_victims) {
    OverviewLine& line = lines.emplace_back(line_for(group));
    if (!group.like_group) continue;
    line.cause = fmt::format("no report; it waits in a statement of group {}",
                             first + *group.like_group + 1);
    line.fix = "perhaps the same as for that group";
  }
  add_waits(false);
  for (std::size_t i = 0; i < lines.size(); ++i) lines[i].number = i + 1;
  return lines;
}

std::vector<TextRow> overview_table(std::span<const OverviewLine> lines) {
  std::vector<TextRow> rows{{"Group", "Times", "When", "Tables", "Cause", "Fix"}};
  for (const OverviewLine& line : lines) {
    rows.push_back({fmt::format("{}{}", line.number, line.is_new ? " (new)" : ""),
                    std::to_string(line.count), line.when,
                    line.tables.empty() ? "unknown" : join(line.tables, ", "), line.cause,
                    line.fix});
  }
  return rows;
}

}  // namespace unknot::reports
