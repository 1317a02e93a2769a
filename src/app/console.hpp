#pragma once

// Everything that is said to the user outside the report.

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "app/options.hpp"
#include "reports/formats.hpp"

namespace unknot::app {

/// Empty if it is not set.
std::string environment(const char* name);

/// The names of the formats that a command has.
std::vector<std::string> formats_of(std::string_view command);

const reports::Format& format_named(std::string_view name);

/// Colour and width suit the terminal, if the report goes to one.
reports::Style style_for(const Options& options, std::vector<std::string_view> inputs = {});

/// One line on standard error.
void tell(std::string_view text);
void tell_warnings(const std::vector<Warning>& warnings);

/// Asks on the terminal, without echo.
std::string ask_password();

/// A bar on standard error, if that is a terminal and the work takes a while. It is wiped when this
/// is destroyed.
class ProgressBar {
 public:
  /// `prefix` stands before every label.
  explicit ProgressBar(std::string prefix = "");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::string_view label, double fraction);
  void wipe();

  /// A line of its own, in the bar's place.
  void tell(std::string_view text);

 private:
  std::string prefix_;
  bool visible_;
  std::chrono::steady_clock::time_point next_update_;
  std::string shown_;
};

}  // namespace unknot::app
