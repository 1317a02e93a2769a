// SARIF 2.1.0. The locations are lines of the code, or else of the logs.

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/ci/results.hpp"
#include "reports/json/values.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

std::string uri_of(std::string_view file) {
  std::string uri = file.starts_with('/') ? "file://" : "";
  for (const char c : file) {
    const bool plain = is_letter(c) || is_digit(c) || has(std::string_view("/._-~"), c);
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

/// Brackets would make a link of it.
Json sarif_message(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text))
    escaped.append(has(std::string_view("\\[]"), c) ? "\\" : "").append(1, c);
  return object({{"text", escaped}});
}

Json sarif_location(const Claim& place) {
  const Source& source = place.sources.front();
  Json physical = object({
      {"artifactLocation", object({{"uri", uri_of(source.file)}})},
      {"region", object({{"startLine", std::max<std::size_t>(source.line, 1)}})},
  });
  return object(
      {{"physicalLocation", std::move(physical)}, {"message", sarif_message(place.text)}});
}

Json sarif_result(const Result& result) {
  Json related = Json::array();
  for (std::size_t id = 1; id < result.places.size(); ++id)
    related.push_back(joined(object({{"id", id}}), sarif_location(result.places[id])));
  Json fingerprints = object({
      {"unknot/v1", result.fingerprint},
      // GitHub goes by this one alone, and would otherwise hash a line of the log, which changes.
      {"primaryLocationLineHash", result.fingerprint + ":1"},
  });
  const std::string ending = result.fix.empty() ? "." : ". Fix: " + result.fix + ".";
  Json json = object({
      {"ruleId", result.rule},
      {"level", name_of(result.in_baseline == true ? Severity::note : result.severity)},
      {"message", sarif_message(result.title + ending)},
      {"locations", array_of(std::span(result.places).first(1), sarif_location)},
      {"relatedLocations", std::move(related)},
      {"partialFingerprints", std::move(fingerprints)},
      {"occurrenceCount", result.count},
  });
  if (result.in_baseline) json["baselineState"] = *result.in_baseline ? "unchanged" : "new";
  return json;
}

Json sarif_rule(const std::string& rule) {
  const std::string help =
      rule == "unreported_victim"
          ? "Capture the server's side: SET GLOBAL innodb_print_all_deadlocks = ON"
          : "Run: unknot explain " + rule;
  return object({
      {"id", rule},
      {"shortDescription", sarif_message(replace_all(rule, "_", " "))},
      {"fullDescription", sarif_message(concat({replace_all(rule, "_", " "), ". ", help}))},
      {"help", sarif_message(help)},
  });
}

Json sarif_notification(const Warning& warning) {
  return object({{"level", "warning"}, {"message", sarif_message(trim(warning_line(warning)))}});
}

Json sarif_invocation(const Results& results) {
  return object({
      {"executionSuccessful", !results.inconclusive},
      {"toolExecutionNotifications", array_of(results.warnings, sarif_notification)},
  });
}

Json sarif_run(const Results& results, const Style& style) {
  std::vector<std::string> rules;
  for (const Result& result : results.all) add_once(rules, result.rule);
  Json driver = object({
      {"name", "unknot"},
      {"version", style.version},
      {"rules", array_of(rules, sarif_rule)},
  });
  return object({
      {"tool", object({{"driver", std::move(driver)}})},
      {"invocations", Json::array({sarif_invocation(results)})},
      {"results", array_of(results.all, sarif_result)},
  });
}

std::string as_sarif(const Results& results, const Style& style) {
  return as_document(object({
      {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs", Json::array({sarif_run(results, style)})},
  }));
}

}  // namespace

std::string analysis_as_sarif(const Analysis& analysis, const Style& style) {
  return as_sarif(results_of(analysis, style), style);
}

std::string lint_as_sarif(const Lint& lint, const Style& style) {
  return as_sarif(results_of(lint, style), style);
}

}  // namespace unknot::reports
