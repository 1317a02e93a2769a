#pragma once

// Everything that is said to the user outside the report.

#include <string>
#include <string_view>
#include <vector>

#include "reports/formats.hpp"

namespace unknot::app {

struct OutputOptions {
  std::string format = "text";
  std::string path{};
  bool verbose = false;
  bool every_deadlock = false;
};

const reports::Format& format_named(std::string_view name);

/// Colour and width suit the terminal, if the report goes to one.
reports::Style style_for(const OutputOptions& options);

/// One line on standard error.
void tell(std::string_view text);
void tell_warnings(const std::vector<Warning>& warnings);

/// Asks on the terminal, without echo.
std::string ask_password();

/// A bar on standard error, if that is a terminal. It is wiped when this is destroyed.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::string_view label, double fraction);
  /// A line of its own, in the bar's place.
  void tell(std::string_view text);

 private:
  bool visible_;
  std::string shown_;
};

}  // namespace unknot::app
