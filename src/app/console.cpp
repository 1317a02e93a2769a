#include "app/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "model/errors.hpp"

namespace unknot::app {
namespace {

constexpr std::string_view wipe_line = "\r\x1b[K";

void to_stderr(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

bool is_capable_terminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

const reports::Format& format_named(std::string_view name) {
  const auto found = std::ranges::find(reports::formats(), name, &reports::Format::name);
  if (found == reports::formats().end())
    throw InputError(fmt::format("--format: there is no format '{}'", name));
  return *found;
}

reports::Style style_for(const OutputOptions& options) {
  reports::Style style{.verbose = options.verbose, .every_deadlock = options.every_deadlock};
  if ((!options.path.empty() && options.path != "-") || !is_capable_terminal(STDOUT_FILENO))
    return style;
  const char* no_colour = std::getenv("NO_COLOR");
  style.colour = no_colour == nullptr || *no_colour == '\0';
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    style.width = std::clamp<std::size_t>(size.ws_col, 60, 140);
  return style;
}

void tell(std::string_view text) {
  to_stderr(reports::printable(text) + "\n");
}

void tell_warnings(const std::vector<Warning>& warnings) {
  constexpr std::size_t most = 20;
  for (std::size_t i = 0; i < std::min(warnings.size(), most); ++i)
    to_stderr(reports::warning_line(warnings[i]));
  if (warnings.size() > most)
    tell(fmt::format("warning: {} more; --format json lists them all", warnings.size() - most));
}

std::string ask_password() {
  const char* typed = getpass("Password: ");
  if (typed == nullptr)
    throw InputError("-p: cannot ask for the password here; set MYSQL_PWD or use --defaults-file");
  return typed;
}

ProgressBar::ProgressBar() : visible_(is_capable_terminal(STDERR_FILENO)) {}

ProgressBar::~ProgressBar() {
  if (!shown_.empty()) to_stderr(wipe_line);
}

void ProgressBar::tell(std::string_view text) {
  if (!shown_.empty()) to_stderr(wipe_line);
  shown_.clear();
  app::tell(text);
}

void ProgressBar::show(std::string_view label, double fraction) {
  constexpr std::size_t width = 24;
  const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * width);
  std::string line = fmt::format("{}[{:{}}] {}", wipe_line, std::string(filled, '#'), width, label);
  if (!visible_ || line == shown_) return;
  shown_ = std::move(line);
  to_stderr(shown_);
}

}  // namespace unknot::app
