// A test case for each result. One that the baseline knows is skipped, and a note passes.

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/ci/results.hpp"
#include "reports/phrases.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

bool is_known(const Result& result) {
  return result.in_baseline == true;
}

bool fails(const Result& result) {
  return result.severity == Severity::error && !is_known(result);
}

std::string test_case(std::string_view group, std::string_view name, std::string_view body,
                      std::string_view place = {}) {
  return fmt::format(
      "    <testcase classname=\"unknot.{}\" name=\"{}\" time=\"0\"{}>\n{}    </testcase>\n", group,
      escape_markup(squeezed(name)), place, body);
}

std::string attributes_of(const Result& result) {
  if (!result.is_in_code) return "";
  const Source& source = result.places[0].sources[0];
  return fmt::format(R"( file="{}" line="{}")", escape_markup(squeezed(source.file)), source.line);
}

std::string body_of(const Result& result) {
  const std::string details = escape_markup(result.details);
  if (fails(result)) {
    return fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n", result.rule,
                       escape_markup(squeezed(result.title)), details);
  }
  return fmt::format("{}      <system-out>{}</system-out>\n",
                     is_known(result) ? "      <skipped message=\"in the baseline\"/>\n" : "",
                     details);
}

std::string as_junit(const Results& results) {
  std::string cases;
  for (const Result& result : results.all) {
    const std::string name = result.fingerprint.empty()
                                 ? result.title
                                 : fmt::format("{} [{}]", result.title, result.fingerprint);
    cases += test_case(fmt::format("{}.{}", results.command, result.rule), name, body_of(result),
                       attributes_of(result));
  }
  const bool adds_verdict = results.all.empty() || results.inconclusive;
  if (adds_verdict) {
    const std::string verdict = escape_markup(results.verdict);
    cases += test_case(
        results.command, results.command,
        results.inconclusive
            ? fmt::format("      <error type=\"inconclusive\" message=\"{}\"/>\n", verdict)
            : fmt::format("      <system-out>{}</system-out>\n", verdict));
  }
  std::string warnings;
  for (const Warning& warning : results.warnings) warnings += warning_line(warning);
  const std::string counts = fmt::format(
      R"(tests="{}" failures="{}" errors="{}")", results.all.size() + (adds_verdict ? 1 : 0),
      std::ranges::count_if(results.all, fails), int{results.inconclusive});
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"unknot\" {0}>\n"
      "  <testsuite name=\"unknot {1}\" {0} skipped=\"{2}\" time=\"0\">\n{3}"
      "    <system-err>{4}</system-err>\n  </testsuite>\n</testsuites>\n",
      counts, results.command, std::ranges::count_if(results.all, is_known), cases,
      escape_markup(warnings));
}

}  // namespace

std::string analysis_as_junit(const Analysis& analysis, const Style& style) {
  return as_junit(results_of(analysis, style));
}

std::string proof_as_junit(const Proof& proof, const Style& style) {
  return as_junit(results_of(proof, style));
}

std::string lint_as_junit(const Lint& lint, const Style& style) {
  return as_junit(results_of(lint, style));
}

}  // namespace unknot::reports
