#include "parsers/envelope/json_records.hpp"

#include <fmt/core.h>

#include <istream>
#include <map>
#include <nlohmann/json.hpp>

#include "io/lines.hpp"
#include "io/needles.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "model/time.hpp"
#include "parsers/applog/format.hpp"
#include "sql/token.hpp"

namespace unknot::parsers {
namespace {

using nlohmann::json;

/// An object's scalars, nested ones too, by their dotted and lower-cased paths.
struct FlatObject {
  std::map<std::string, std::string, std::less<>> values;
  std::size_t offset = 0;

  /// The first of `names` that is a path, or the end of one.
  [[nodiscard]] const std::string* find(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (const auto exact = values.find(name); exact != values.end()) return &exact->second;
    }
    for (const std::string_view name : names) {
      for (const auto& [path, value] : values) {
        if (path.ends_with(name) && path[path.size() - name.size() - 1] == '.') return &value;
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::string get(std::initializer_list<std::string_view> names) const {
    const std::string* value = find(names);
    return value != nullptr ? *value : "";
  }
};

constexpr std::size_t max_nesting = 64;
constexpr std::size_t max_json_lines = 2'000'000;
constexpr std::size_t max_json_records = 500'000;
constexpr std::size_t max_json_fields = 10'000;

[[noreturn]] void refuse(const Source& start) {
  throw InputError(
      fmt::format("{}: this JSON value is longer than 64 MiB, 2,000,000 lines or 500,000 entries; "
                  "write an entry a line, with jq -c '.[]'",
                  to_string(start)));
}

/// Lets the parser read text in place, and says how far it has got.
class TextBuffer : public std::streambuf {
 public:
  explicit TextBuffer(std::string_view text) {
    char* start = const_cast<char*>(text.data());  // It is only read.
    setg(start, start, start + text.size());
  }

  [[nodiscard]] std::size_t offset() const { return static_cast<std::size_t>(gptr() - eback()); }
};

/// Gives out the top-level object and each object that is an element of an array.
class Flattener : public nlohmann::json_sax<json> {
 public:
  Flattener(const TextBuffer& input, std::function<void(const FlatObject&)> sink)
      : input_(input), sink_(std::move(sink)) {}

  bool null() override { return add_to_list("null"); }
  bool boolean(bool value) override { return add_to_list(value ? "true" : "false"); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override { return store(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return store(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return store(text); }
  bool string(string_t& value) override {
    return in_bindings() ? add_to_list(sql::quote_string(value)) : store(std::move(value));
  }

  bool key(string_t& name) override {
    path_ = levels_.back().prefix + lowered(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) override {
    const bool is_record = levels_.empty() || levels_.back().is_array;
    if (is_record) open_.push_back({{}, input_.offset() - 1});
    levels_.push_back({is_record ? "" : path_ + ".", false, is_record});
    return levels_.size() < max_nesting;
  }
  bool end_object() override {
    if (levels_.back().is_record) {
      sink_(open_.back());
      open_.pop_back();
    }
    levels_.pop_back();
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    levels_.push_back({"", true, false});
    return levels_.size() < max_nesting;
  }
  bool end_array() override {
    levels_.pop_back();
    return true;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    return false;
  }

 private:
  struct Level {
    std::string prefix;
    bool is_array;
    bool is_record;
  };

  /// Of all lists, only that of a statement's values is kept.
  [[nodiscard]] bool in_bindings() const {
    return levels_.size() == 2 && levels_.back().is_array && !open_.empty() &&
           (path_ == "bindings" || path_ == "params" || path_ == "parameters");
  }

  bool add_to_list(std::string_view value) {
    if (in_bindings()) open_.back().values["bindings"].append(value).append(", ");
    return true;
  }

  bool store(std::string value) {
    add_to_list(value);
    if (!levels_.empty() && !levels_.back().is_array &&
        open_.back().values.size() < max_json_fields)
      open_.back().values[path_] = std::move(value);
    return true;
  }

  const TextBuffer& input_;
  std::function<void(const FlatObject&)> sink_;
  std::vector<Level> levels_;
  std::vector<FlatObject> open_;
  std::string path_;
};

std::string time_of(const FlatObject& object) {
  if (const std::string* seconds = object.find({"epochsecond"})) {  // log4j2's JsonLayout
    return fmt::format("{}{:03}", *seconds,
                       to_number<long>(object.get({"nanoofsecond"})).value_or(0) / 1'000'000);
  }
  return object.get({"@timestamp", "timestamp", "time", "timemillis", "ts", "date", "datetime"});
}

std::optional<RecordFields> application_fields(const FlatObject& object) {
  RecordFields fields{
      .time = time_of(object),
      .thread = object.get({"thread_name", "threadname", "thread.name", "thread"}),
      .trace = object.get({"trace_id", "traceid", "trace.id", "trace-id", "x-b3-traceid", "tid",
                           "reqid", "req.id", "req_id", "request_id", "requestid"}),
      .logger = object.get({"logger_name", "loggername", "logger"})};
  const bool is_pino = object.values.contains("msg") && to_number<int>(object.get({"level"}));
  if (fields.thread.empty() && fields.trace.empty() && fields.logger.empty() && !is_pino)
    return std::nullopt;
  return fields;
}

std::optional<JsonRecord> to_record(const FlatObject& object) {
  constexpr std::size_t docker_chunk = 16384;
  const std::string* text =
      object.find({"log", "textpayload", "message", "@message", "msg", "body", "line"});
  for (const auto& entry : object.values) {  // A query's result, under whatever name.
    if (text == nullptr && (contains(entry.second, "INNODB MONITOR OUTPUT") ||
                            contains(entry.second, ") TRANSACTION:")))
      text = &entry.second;
  }
  if (text == nullptr) return std::nullopt;
  JsonRecord record{.text = *text};
  record.unfinished = object.values.contains("log") && text->size() >= docker_chunk - 3 &&
                      text->size() <= docker_chunk && !text->ends_with('\n');
  if (record.text.ends_with('\n')) record.text.pop_back();
  if (object.values.contains("err_code")) {  // MySQL's JSON sink: back to the plain log's form.
    record.text = fmt::format("{} 0 [Note] [{}] {}", time_of(object), object.get({"subsystem"}),
                              trim(record.text));
    return record;
  }
  record.stream = object.get({"logstreamname", "@logstream", "pod_name", "container_name",
                              "database_id", "syslog_identifier"});
  record.fields = application_fields(object);
  if (const auto query = object.values.find("sql");
      query != object.values.end() && object.get({"level"}) != "error" &&
      !contains(record.text, query->second)) {  // As TypeORM prints one.
    record.text =
        fmt::format("query: {} -- PARAMETERS: [{}]", query->second, object.get({"bindings"}));
  }
  if (const std::string* thrown =
          object.find({"stack_trace", "stacktrace", "extendedstacktrace", "exception", "throwable",
                       "thrown.message", "error.message"})) {
    record.text.append("\n").append(*thrown);
  }
  if (object.values.contains("err.message")) {  // As Node itself prints an error.
    record.text += fmt::format("\n{}\n{}\n  sql: '{}'", object.get({"err.message"}),
                               object.get({"err.stack"}), object.get({"err.sql"}));
  }
  // Each logging library has its own name for the field of an error.
  static const io::Needles error(error_hints());
  for (const auto& [path, value] : object.values) {
    if (&value != text && error.found_in(value) && !error.found_in(record.text))
      record.text.append("\n").append(value);
  }
  return record;
}

/// The parser refuses a whole document for one bad byte.
std::string with_valid_utf8(std::string_view bytes) {
  std::string text(bytes);
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = utf8_length(bytes.substr(at));
    if (length == 0) text[at] = '?';
    at += std::max<std::size_t>(length, 1);
  }
  return text;
}

}  // namespace

bool JsonDocument::starts_with(std::string_view line) {
  static const Regex start(R"(^(?:\[\s*)?\{\s*(?:"|$)|^\[\s*$)");
  return (line.starts_with('{') || line.starts_with('[')) && start.found_in(line);
}

bool JsonDocument::continues_with(std::string_view line) {
  static const Regex json_line(
      R"(^\s*(?:["{}\],]|\[\s*(?:[{\]"]|$)|(?:-?[\d.]+|true|false|null)?,?\s*$))");
  return json_line.found_in(line);
}

void JsonDocument::add(std::string_view line, Source source) {
  if (lines_.size() == max_json_lines || lines_.text().size() + line.size() > io::max_line_bytes)
    refuse(empty() ? source : lines_.source(0));
  const bool is_ascii =
      std::ranges::all_of(line, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
  lines_.add(is_ascii ? line : std::string_view(with_valid_utf8(line)), source);
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth_ += int{c == '{' || c == '['} - int{c == '}' || c == ']'};
    too_deep_ |= depth_ >= static_cast<int>(max_nesting);
  }
  if (in_string) depth_ = 0;  // A line cut short must not swallow the ones after it.
}

std::deque<JsonRecord> JsonDocument::records() const {
  std::deque<JsonRecord> records;
  std::string first_time;
  std::string last_time;
  TextBuffer buffer(lines_.text());
  Flattener flattener(buffer, [&](const FlatObject& object) {
    auto record = to_record(object);
    if (!record) return;
    if (records.size() == max_json_records) refuse(lines_.source(0));
    (records.empty() ? first_time : last_time) = time_of(object);
    records.emplace_back(std::move(*record)).source = lines_.source_at(object.offset);
  });
  std::istream input(&buffer);
  json::sax_parse(input, &flattener, json::input_format_t::json, /*strict=*/false);
  // Cloud consoles export the newest entry first.
  const auto first = parse_timestamp(first_time);
  const auto last = parse_timestamp(last_time);
  if (first && last && first->instant() > last->instant()) std::ranges::reverse(records);
  return records;
}

}  // namespace unknot::parsers
