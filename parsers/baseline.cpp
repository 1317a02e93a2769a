#include "parsers/baseline.hpp"

#include <fmt/core.h>

#include <istream>
#include <nlohmann/json.hpp>

#include "io/stream.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::parsers {
namespace {

using nlohmann::json;

constexpr int newest_version = 1;
constexpr int max_baseline_nesting = 64;

class StreamBuffer : public std::streambuf {
 public:
  explicit StreamBuffer(const std::string& path) : stream_(io::open_text(path, "")) {}

  [[nodiscard]] std::size_t line() const {
    return lines_ + static_cast<std::size_t>(std::count(eback(), gptr(), '\n'));
  }

 private:
  int_type underflow() override {
    lines_ = line();
    block_ = stream_->next();
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return block_.empty() ? traits_type::eof() : traits_type::to_int_type(block_[0]);
  }

  std::unique_ptr<io::Stream> stream_;
  std::string block_;
  std::size_t lines_ = 1;
};

void add_tables(const json& part, std::vector<std::string>& tables, bool is_a_table = false) {
  if (is_a_table && part.is_string()) add_once(tables, part.get<std::string>());
  if (!part.is_structured()) return;
  for (const auto& [key, value] : part.items())
    add_tables(value, tables, part.is_array() ? is_a_table : key == "table" || key == "tables");
}

void hand_over(const json& entry, const BaselineHandlers& handlers) {
  const auto give = [](const json& object, const char* field, const auto& handler) {
    if (object.contains(field) && object[field].is_string())
      handler(object[field].template get<std::string>());
  };
  give(entry, "fingerprint", handlers.fingerprint);
  give(entry, "statement", handlers.statement);
  for (const json& symptom : entry.value("same_cause", json::array()))
    give(symptom, "fingerprint", handlers.fingerprint);
  for (const json& side : entry.value("transactions", json::array()))
    give(side, "statement", handlers.statement);
  std::vector<std::string> tables;
  add_tables(entry, tables);
  handlers.tables(tables);
}

}  // namespace

void read_baseline(const std::string& path, std::string_view command,
                   const BaselineHandlers& handlers) {
  StreamBuffer buffer(path);
  const auto refuse = [&](std::string_view place, std::string_view cause) {
    return InputError(fmt::format("{}: {}; write the baseline with `unknot {} --format json`",
                                  place, cause, command));
  };
  std::istream input(&buffer);
  json report;
  try {
    // The entries of the report's lists are dropped as soon as they have been read.
    report = json::parse(input, [&](int depth, json::parse_event_t event, json& parsed) {
      if (depth > max_baseline_nesting)
        throw refuse(path, "it is nested too deeply to be a report");
      if (depth != 2 || event != json::parse_event_t::object_end) return true;
      hand_over(parsed, handlers);
      return false;
    });
  } catch (const json::exception&) {
    throw refuse(fmt::format("{}:{}", path, buffer.line()),
                 "it is cut short, or is not one JSON value");
  }
  if (!report.contains("schema_version") ||
      !report.contains(command == "lint" ? "findings" : "groups"))
    throw refuse(path, fmt::format("it is not a report of `unknot {}`", command));
  if (report["schema_version"] > newest_version) throw refuse(path, "a newer unknot wrote it");
}

}  // namespace unknot::parsers
