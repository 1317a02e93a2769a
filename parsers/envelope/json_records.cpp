#include "parsers/envelope/json_records.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "model/text.hpp"
#include "model/time.hpp"
#include "parsers/regex.hpp"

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

/// Collects the top-level object and each object that is an element of an array.
class Flattener : public nlohmann::json_sax<json> {
 public:
  explicit Flattener(std::istream& input) : input_(input) {}
  std::vector<FlatObject> objects;

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override { return store(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return store(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return store(text); }
  bool string(string_t& value) override { return store(std::move(value)); }

  bool key(string_t& name) override {
    path_ = levels_.back().prefix + lowered(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) override {
    const bool is_record = levels_.empty() || levels_.back().is_array;
    if (is_record) open_.push_back({{}, static_cast<std::size_t>(input_.tellg())});
    levels_.push_back({is_record ? "" : path_ + ".", false, is_record});
    return levels_.size() < max_nesting;
  }
  bool end_object() override {
    if (levels_.back().is_record) {
      objects.push_back(std::move(open_.back()));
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
  static constexpr std::size_t max_nesting = 64;
  struct Level {
    std::string prefix;
    bool is_array;
    bool is_record;
  };

  bool store(std::string value) {
    if (!levels_.empty() && !levels_.back().is_array) open_.back().values[path_] = std::move(value);
    return true;
  }

  std::istream& input_;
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
      .trace = object.get({"trace_id", "traceid", "trace.id", "trace-id", "x-b3-traceid", "tid"}),
      .logger = object.get({"logger_name", "loggername", "logger"})};
  if (fields.thread.empty() && fields.trace.empty() && fields.logger.empty()) return std::nullopt;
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
  if (const std::string* thrown =
          object.find({"stack_trace", "stacktrace", "extendedstacktrace", "exception", "throwable",
                       "thrown.message", "error.message"})) {
    record.text.append("\n").append(*thrown);
  }
  return record;
}

/// Cloud consoles export the newest entry first.
bool is_newest_first(const std::vector<FlatObject>& objects) {
  if (objects.size() < 2) return false;
  const auto first = parse_timestamp(time_of(objects.front()));
  const auto last = parse_timestamp(time_of(objects.back()));
  return first && last && first->instant() > last->instant();
}

/// The parser refuses a whole document for one bad byte.
void append_valid_utf8(std::string& text, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    text += length == 0 ? "?" : bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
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
  lines_.push_back({std::string(line), source});
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth_ += int{c == '{' || c == '['} - int{c == '}' || c == ']'};
  }
  if (in_string) depth_ = 0;  // A line cut short must not swallow the ones after it.
}

std::vector<JsonRecord> JsonDocument::records() const {
  std::string text;
  std::vector<std::size_t> line_ends;
  for (const SavedLine& line : lines_) {
    append_valid_utf8(text, line.text);
    text += '\n';
    line_ends.push_back(text.size());
  }
  std::istringstream input(std::move(text));
  Flattener flattener(input);
  json::sax_parse(input, &flattener, json::input_format_t::json, /*strict=*/false);

  std::vector<FlatObject>& objects = flattener.objects;
  std::erase_if(objects, [](const FlatObject& object) { return !to_record(object); });
  if (is_newest_first(objects)) std::ranges::reverse(objects);
  std::vector<JsonRecord> records;
  for (const FlatObject& object : objects) {
    const auto line = std::ranges::lower_bound(line_ends, object.offset) - line_ends.begin();
    records.push_back(to_record(object).value_or(JsonRecord{}));
    records.back().source = lines_.at(static_cast<std::size_t>(line)).source;
  }
  return records;
}

}  // namespace unknot::parsers
