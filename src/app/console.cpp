#include "app/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::app {
namespace {

constexpr std::string_view wipe_line = "\r\x1b[K";

void to_stderr(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

bool is_capable_terminal(int descriptor) {
  return isatty(descriptor) != 0 && environment("TERM") != "dumb";
}

/// The arguments with which another command would read the same inputs.
std::vector<std::string> arguments_for(const Options& options) {
  const InputOptions& input = options.input;
  std::vector<std::string> words = input.paths;
  if (words.empty() || words == std::vector<std::string>{"-"}) words = {"FILE..."};
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.empty()) words.insert(words.end(), {flag, value});
    }
  };
  add("--schema", input.schemas);
  add("--source", input.sources);
  add("--isolation", {input.isolation});
  add("--server-version", {input.server_version});
  add("--log-format", input.log_formats);
  add("--p6spy-format", {input.p6spy_format});
  add("--encoding", input.encodings);
  add("--tz", input.zones);
  add("--since", {input.since});
  add("--until", {input.until});
  add("--table", input.tables);
  add("--trace", {input.trace});
  if (!options.output.redact) add("--message", {input.message});
  return words;
}

bool is_filtered(const InputOptions& input) {
  return !(input.since + input.until + input.trace + input.message).empty() ||
         !input.tables.empty();
}

std::optional<std::size_t> terminal_width() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  return to_number<std::size_t>(environment("COLUMNS"));
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> formats_of(std::string_view command) {
  std::vector<std::string> names;
  for (const reports::Format& format : reports::formats()) {
    if (command == "analyze" || (command == "verify" && format.proof != nullptr) ||
        (command == "lint" && format.lint != nullptr) || (command == "watch" && format.live) ||
        (command == "plan" && format.plan != nullptr) ||
        (command == "locks" && format.locks != nullptr) ||
        (command == "explain" && format.page != nullptr)) {
      names.emplace_back(format.name);
    }
  }
  if (command == "watch") names.emplace_back("json");
  return names;
}

const reports::Format& format_named(std::string_view name) {
  const auto found = std::ranges::find(reports::formats(), name, &reports::Format::name);
  if (found == reports::formats().end())
    throw InputError(fmt::format("--format: there is no format '{}'", name));
  return *found;
}

reports::Style style_for(const Options& options, std::vector<std::string_view> inputs) {
  constexpr std::size_t narrowest = 40;
  constexpr std::size_t widest = 140;
  const OutputOptions& output = options.output;
  reports::Style style{.verbose = output.verbose,
                       .redacted = output.redact,
                       .every_deadlock = output.every_deadlock,
                       .with_waits = output.with_waits || options.fail_on == "waits",
                       .groups = output.groups,
                       .inputs = std::move(inputs),
                       .arguments = arguments_for(options),
                       .is_filtered = is_filtered(options.input),
                       .version = UNKNOT_VERSION};
  if (output.redact) style.server = "(redacted)";  // An error log is named after its host.
  if (!output.path.empty() && output.path != "-") return style;
  style.colour = is_capable_terminal(STDOUT_FILENO) && environment("NO_COLOR").empty();
  if (const auto width = terminal_width()) {
    style.width = std::clamp(*width, narrowest, widest);
    style.strict_width = true;
  }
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

ProgressBar::ProgressBar(std::string prefix)
    : prefix_(std::move(prefix)),
      visible_(is_capable_terminal(STDERR_FILENO)),
      next_update_(std::chrono::steady_clock::now() + std::chrono::milliseconds(300)) {}

ProgressBar::~ProgressBar() {
  wipe();
}

void ProgressBar::wipe() {
  if (!shown_.empty()) to_stderr(wipe_line);
  shown_.clear();
}

void ProgressBar::tell(std::string_view text) {
  wipe();
  app::tell(text);
}

void ProgressBar::show(std::string_view label, double fraction) {
  constexpr std::size_t width = 24;
  if (!visible_ || std::chrono::steady_clock::now() < next_update_) return;
  next_update_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  const auto filled = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * width);
  std::string line =
      fmt::format("{}[{:{}}] {}{}", wipe_line, std::string(filled, '#'), width, prefix_, label);
  if (line == shown_) return;
  shown_ = std::move(line);
  to_stderr(shown_);
}

}  // namespace unknot::app
