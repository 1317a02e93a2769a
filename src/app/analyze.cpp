#include "app/commands.hpp"
#include "io/output.hpp"
#include "model/errors.hpp"

namespace unknot::app {
namespace {

/// The arguments with which `verify` would read the same inputs.
std::vector<std::string> arguments_for(const InputOptions& input) {
  std::vector<std::string> words = input.paths;
  if (words.empty() || words == std::vector<std::string>{"-"}) words = {"FILE..."};
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.empty()) words.insert(words.end(), {flag, value});
    }
  };
  add("--schema", input.schemas);
  add("--log-format", input.log_formats);
  add("--p6spy-format", {input.p6spy_format});
  add("--encoding", {input.encoding});
  add("--tz", input.zones);
  add("--since", {input.since});
  add("--until", {input.until});
  add("--table", input.tables);
  add("--trace", {input.trace});
  add("--message", {input.message});
  return words;
}

}  // namespace

bool analyze(const InputOptions& input, const OutputOptions& output) {
  const reports::Format& format = format_named(output.format);
  const Inputs inputs = read_inputs(input, output.every_deadlock || format.name != "text");
  if (inputs.analysis.inputs.empty())
    throw InputError("a scenario is not a log; run it with `unknot verify`");
  reports::Style style = style_for(output);
  style.arguments = arguments_for(input);
  tell_warnings(inputs.analysis.warnings);
  io::write_output(output.path, format.analysis(inputs.analysis, style));
  return true;
}

}  // namespace unknot::app
