#pragma once

// The table that opens a report: a line for each group. None of it is escaped.

#include "reports/phrases.hpp"

namespace unknot::reports {

struct OverviewLine {
  std::size_t number = 0;
  std::size_t count = 0;
  bool is_new = false;  ///< There is a baseline, and it lacks the group.
  std::string when{};
  TextRow tables{};
  std::string cause{};  ///< In a few words.
  std::string fix{};
  // The one of these that it is about.
  const Group* deadlocks = nullptr;
  const VictimGroup* victims = nullptr;
  const WaitGroup* waits = nullptr;
};

std::string_view in_a_few_words(Pattern pattern);

/// The number in that table of the group of deadlocks at `position`.
std::size_t number_of_group(std::size_t position, const Analysis& analysis);

/// In the order of the report. Waits that still go on matter more than a deadlock that is over.
std::vector<OverviewLine> overview_of(const Analysis& analysis);

/// With the headings first.
std::vector<TextRow> overview_table(std::span<const OverviewLine> lines);

}  // namespace unknot::reports
