// The text report of `analyze`: the problems, the groups as their evidence, and what to do next.

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"
#include "reports/renderers.hpp"
#include "reports/text/parts.hpp"

namespace unknot::reports {
namespace {

void add_clocks(Page& page, const Analysis& analysis) {
  const Style& style = page.style();
  const std::ptrdiff_t most = style.verbose ? PTRDIFF_MAX : 2;
  for (const ClockReading& clock : analysis.clocks | std::views::take(most))
    page.entry("clocks", describe(clock, style));
  if (std::ssize(analysis.clocks) > most)
    page.entry("", fmt::format("({} more; -v lists them)", std::ssize(analysis.clocks) - most));
}

TextRow worth_capturing(const Analysis& analysis) {
  const auto lacking = std::ranges::find_if(
      analysis.groups, [](const Group& group) { return !group.example.story.to_capture.empty(); });
  TextRow wanted = lacking != analysis.groups.end() ? lacking->example.story.to_capture : TextRow();
  if (!std::ranges::all_of(analysis.unreported_victims, &VictimGroup::at_commit)) {
    wanted.push_back(concat({analysis.groups.empty()
                                 ? "the server's side, in its error log"
                                 : "the missing reports, in the server's error log of that time",
                             ": SET GLOBAL innodb_print_all_deadlocks = ON"}));
  }
  return wanted;
}

TextRow pages_to_read(const Analysis& analysis) {
  TextRow ids;
  for (const Group& group : analysis.groups) add_once(ids, std::string(name_of(group.pattern)));
  for (const WaitGroup& group : analysis.wait_groups)
    add_once(ids, std::string(analysis.lock_waits[group.example].pattern()));
  if (std::ranges::any_of(analysis.unreported_victims, &VictimGroup::at_commit))
    ids.emplace_back("certification_conflict");
  return ids;
}

/// `left_out` is a number of groups.
void add_ending(Page& page, const Analysis& analysis, std::size_t left_out) {
  const Style& style = page.style();
  add_clocks(page, analysis);
  page.rule("What to do next");
  if (left_out > 0) {
    page.entry("more", fmt::format("{} not shown. --group NUMBER shows one, and -v shows all.",
                                   counted(left_out, "group is", "groups are")));
  }
  for (const std::string& wanted : worth_capturing(analysis)) page.entry("capture", wanted);
  for (const NextStep& step : ways_to_prove(analysis, style)) {
    page.entry(step.label, step.purpose);
    page.command("", step.words);
  }
  std::string_view label = "manual";
  const TextRow ids = pages_to_read(analysis);
  for (const std::string& id : ids | std::views::take(style.verbose ? PTRDIFF_MAX : 3))
    page.verbatim(std::exchange(label, ""), "unknot explain " + id);
}

/// The last line that each part may take.
struct Allowance {
  std::size_t open_waits = SIZE_MAX;
  std::size_t problems = SIZE_MAX;
  std::size_t groups = SIZE_MAX;
  std::ptrdiff_t rows = PTRDIFF_MAX;  ///< Of each table.
};

Allowance allowance_for(const Analysis& analysis, const Style& style) {
  constexpr std::size_t whole = 150;
  if (style.verbose || style.every_deadlock) return {};
  Page ending(style);
  add_ending(ending, analysis, whole);
  const std::size_t room = whole - std::min(whole / 2, ending.lines() + 1);
  return {analysis.groups.empty() ? room : room / 2, room * 3 / 4, room, 8};
}

class AnalysisPage {
 public:
  AnalysisPage(const Analysis& analysis, const Style& style)
      : analysis_(analysis),
        style_(style),
        page_(style),
        allowance_(allowance_for(analysis, style)) {}

  std::string write() && {
    page_.paragraph(verdict_on(analysis_));
    if (lines_.empty()) return page_.finish();
    for (const std::size_t number : style_.groups) add_wanted_group(number);
    if (!style_.groups.empty()) return page_.finish();
    const std::size_t open_waits = number_of_group(0, analysis_) - 1;
    // What fails the build must not be what has no room.
    std::ranges::stable_partition(std::span(lines_).subspan(open_waits), &OverviewLine::is_new);
    std::size_t shown = add_groups(0, open_waits, allowance_.open_waits);
    add_problems();
    add_overview(open_waits);
    shown += add_groups(open_waits, lines_.size(), allowance_.groups);
    add_ending(page_, analysis_, lines_.size() - shown);
    return page_.finish();
  }

 private:
  void add_section(std::size_t position, bool with_remedies) {
    const OverviewLine& line = lines_[position];
    const bool is_one_of_several = line.count > 1 && !style_.every_deadlock;
    page_.rule(fmt::format("Group {}{}", line.number,
                           is_one_of_several ? ": one of them (see --all)" : ""));
    if (line.deadlocks != nullptr)
      (with_remedies ? add_group : add_evidence)(page_, *line.deadlocks);
    if (line.victims != nullptr) add_victim_group(page_, *line.victims);
    if (line.waits != nullptr) add_wait_group(page_, analysis_, *line.waits);
  }

  void add_wanted_group(std::size_t number) {
    if (number == 0 || number > lines_.size())
      throw InputError(
          fmt::format("--group: there is no group {}; the last is {}", number, lines_.size()));
    add_section(number - 1, true);
  }

  /// Returns how many had room. The first may be cut short, if a useful part of it has.
  std::size_t add_groups(std::size_t first, std::size_t end, std::size_t last_line) {
    constexpr std::size_t useful_lines = 20;
    for (std::size_t i = first; i < end; ++i) {
      const auto add = [&] { add_section(i, style_.verbose || analysis_.problems.empty()); };
      if (last_line == SIZE_MAX) {
        add();
      } else if (i == first && page_.lines() + useful_lines <= last_line) {
        page_.add_up_to(last_line, add, fmt::format("--group {} shows them", lines_[i].number));
      } else if (!page_.add_if_it_fits(last_line, add)) {
        return i - first;
      }
    }
    return end - first;
  }

  void add_problem(std::size_t position) {
    const Problem& problem = analysis_.problems[position];
    const ToldProblem told = tell(problem, analysis_, style_);
    page_.rule(told.title);
    page_.entry("what", told.cause);
    std::string_view label = "code";
    for (const std::string& place : told.code) page_.entry(std::exchange(label, ""), place);
    for (const Task& task : told.tasks) {
      page_.gap();
      add_advice(page_, task.advice, task.label);
    }
    if (problem.steps.empty() && !style_.verbose)
      add_alternatives(page_, analysis_.groups[problem.groups.front()].remedies);
  }

  void add_problems() {
    const std::size_t count = analysis_.problems.size();
    if (count > 1) page_.grid(problem_table(analysis_, static_cast<std::size_t>(allowance_.rows)));
    for (std::size_t i = 0; i < count; ++i) {
      const auto add = [&] { add_problem(i); };
      if (allowance_.problems == SIZE_MAX) {
        add();
      } else if (i == 0) {
        page_.add_up_to(allowance_.problems, add, "-v shows the whole change");
      } else if (!page_.add_if_it_fits(allowance_.problems, add)) {
        page_.paragraph(fmt::format("{} not shown; -v shows all.",
                                    counted(count - i, "more problem is", "more problems are")));
        return;
      }
    }
  }

  /// With as many rows as there is room for.
  void add_overview(std::size_t open_waits) {
    if (lines_.size() == 1 || open_waits == lines_.size()) return;
    std::size_t rows = std::min(lines_.size(), static_cast<std::size_t>(allowance_.rows));
    const auto add = [&] {
      page_.rule("The groups");
      page_.grid(overview_table(std::span(lines_).first(rows)));
      if (rows < lines_.size()) page_.paragraph(fmt::format("And {} more.", lines_.size() - rows));
    };
    while (rows > 0 && !page_.add_if_it_fits(allowance_.groups, add)) --rows;
  }

  const Analysis& analysis_;
  const Style& style_;
  Page page_;
  Allowance allowance_;
  std::vector<OverviewLine> lines_ = overview_of(analysis_);
};

}  // namespace

std::string analysis_as_text(const Analysis& analysis, const Style& style) {
  return AnalysisPage(analysis, style).write();
}

}  // namespace unknot::reports
