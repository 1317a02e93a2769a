#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/lint.hpp"
#include "model/lock_listing.hpp"
#include "model/plan.hpp"

namespace unknot::reports {

struct Style {
  bool colour = false;
  bool verbose = false;
  bool redacted = false;
  bool every_deadlock = false;  ///< Rather than one example of each group.
  bool with_waits = false;      ///< In the formats whose readers take each line for a deadlock's.
  std::vector<std::size_t> groups{};  ///< If only these are to be shown; from 1.
  std::size_t width = 100;
  bool strict_width = false;  ///< Code and tables are wrapped too, as on a terminal.
  std::vector<std::string_view> inputs{};
  std::vector<std::string>
      arguments{};           ///< Those that name the inputs, to suggest the next command.
  bool is_filtered = false;  ///< Some of those select deadlocks, which `plan` does not do.
  std::string server{};      ///< That was asked for its status, if one was.
  std::string_view version{};
};

/// A null renderer means that the command does not have the format.
struct Format {
  std::string_view name;

  /// Renders each deadlock as it passes; `position` counts from 0. `analysis` then adds the rest.
  std::string (*deadlock)(const Deadlock&, std::size_t position, const Style&) = nullptr;
  std::string (*analysis)(const Analysis&, const Style&) = nullptr;
  std::string (*proof)(const Proof&, const Style&) = nullptr;
  std::string (*lint)(const Lint&, const Style&) = nullptr;
  std::string (*plan)(const FixPlan&, const Style&) = nullptr;
  std::string (*locks)(const LockListing&, const Style&) = nullptr;
  std::string (*page)(std::string_view id, std::string_view text) = nullptr;
  std::string (*lock_wait)(const LockWait&,
                           const Style&) = nullptr;  ///< For those that are `live`.

  bool live = false;          ///< What `deadlock` renders stands alone, so `watch` has it.
  bool shows_victims = true;  ///< Those that have no report.
  bool for_browsing = false;  ///< It has a filter, pictures and the raw reports.
};

std::span<const Format> formats();

/// Those that have a line for each deadlock have lock waits only on request.
inline bool shows_waits(const Format& format, const Style& style) {
  return format.shows_victims || !format.live || style.with_waits;
}

/// One line for standard error.
std::string warning_line(const Warning& warning);

/// Text from a log, made safe for a terminal: control characters and stray bytes become visible.
std::string printable(std::string_view text);

}  // namespace unknot::reports
