// SARIF 2.1.0. The locations are lines of the logs.

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/ci/results.hpp"
#include "reports/json/writer.hpp"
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
void write_message(JsonWriter& json, Name name, std::string_view text) {
  std::string escaped;
  for (const char c : printable(text))
    escaped.append(has(std::string_view("\\[]"), c) ? "\\" : "").append(1, c);
  json.key(name).object([&] { json.field("text", escaped); });
}

void write_location(JsonWriter& json, const Claim& place) {
  const Source& source = place.sources.front();
  json.key("physicalLocation").object([&] {
    json.key("artifactLocation").object([&] { json.field("uri", uri_of(source.file)); });
    json.key("region").object(
        [&] { json.field("startLine", std::max<std::size_t>(source.line, 1)); });
  });
  write_message(json, "message", place.text);
}

void write_result(JsonWriter& json, const Result& result) {
  json.field("ruleId", result.rule);
  json.field("level", name_of(result.in_baseline == true ? Severity::note : result.severity));
  write_message(json, "message",
                result.title + (result.fix.empty() ? "." : ". Fix: " + result.fix + "."));
  json.objects("locations", std::span(result.places).first(1), write_location);
  int id = 0;
  json.objects("relatedLocations", std::span(result.places).subspan(1),
               [&](JsonWriter& out, const Claim& place) {
                 out.field("id", ++id);
                 write_location(out, place);
               });
  json.key("partialFingerprints").object([&] {
    json.field("unknot/v1", result.fingerprint);
    // GitHub goes by this one alone, and would otherwise hash a line of the log, which changes.
    json.field("primaryLocationLineHash", result.fingerprint + ":1");
  });
  json.field("occurrenceCount", result.count);
  if (result.in_baseline) json.field("baselineState", *result.in_baseline ? "unchanged" : "new");
}

void write_rule(JsonWriter& json, const std::string& rule) {
  json.field("id", rule);
  write_message(json, "shortDescription", replace_all(rule, "_", " "));
  write_message(json, "help",
                rule == "unreported_victim"
                    ? "Capture the server's side: SET GLOBAL innodb_print_all_deadlocks = ON"
                    : "Run: unknot explain " + rule);
}

void write_invocation(JsonWriter& json, const Results& results) {
  json.field("executionSuccessful", !results.inconclusive);
  json.objects("toolExecutionNotifications", results.warnings,
               [](JsonWriter& out, const Warning& warning) {
                 out.field("level", "warning");
                 write_message(out, "message", trim(warning_line(warning)));
               });
}

std::string as_sarif(const Results& results, const Style& style) {
  std::vector<std::string> rules;
  for (const Result& result : results.all) add_once(rules, result.rule);
  JsonWriter json;
  json.object([&] {
    json.field("$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    json.field("version", "2.1.0");
    json.objects("runs", std::span(&results, 1), [&](JsonWriter& out, const Results& run) {
      out.key("tool").object([&] {
        out.key("driver").object([&] {
          out.field("name", "unknot");
          out.field("version", style.version);
          out.objects("rules", rules, write_rule);
        });
      });
      out.objects("invocations", std::span(&run, 1), write_invocation);
      out.objects("results", run.all, write_result);
    });
  });
  return json.finish();
}

}  // namespace

std::string analysis_as_sarif(const Analysis& analysis, const Style& style) {
  return as_sarif(results_of(analysis, style), style);
}

std::string lint_as_sarif(const Lint& lint, const Style& style) {
  return as_sarif(results_of(lint, style), style);
}

}  // namespace unknot::reports
