#pragma once

// The parsers' front door: one input, of any kind, to reports and events.

#include <string>
#include <vector>

#include "model/app_log.hpp"
#include "model/report.hpp"
#include "parsers/applog/format.hpp"

namespace unknot::parsers {

enum class Content {
  empty,
  unrecognised,
  idle_application,  ///< An application's log, with no statement, message or deadlock in it.
  useful,
};

struct Input {
  std::string_view name{};
  Content content = Content::empty;
  std::string problem{};  ///< For the first three kinds of content: the cause, and what to do.
  bool from_server = false;
  bool incomplete = false;  ///< A deadlock may have been lost from it.
  std::vector<Report> reports{};
  std::vector<AppLog> logs{};
  std::vector<Warning> warnings{};
};

/// Throws io::ReadError or InputError.
Input read_file(const std::string& path, const std::string& encoding, const Rules& rules);
Input read_string(std::string_view text, std::string_view name,
                  const Rules& rules = builtin_rules());

}  // namespace unknot::parsers
