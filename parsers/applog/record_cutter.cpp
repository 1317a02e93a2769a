#include "parsers/applog/record_cutter.hpp"

#include "model/text.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_record_lines = 10'000;
constexpr std::size_t max_record_bytes = std::size_t{16} * 1024 * 1024;

}  // namespace

RecordCutter::RecordCutter(const Rules& rules, std::function<void(LogRecord&)> sink)
    : rules_(rules), sink_(std::move(sink)) {
  for (const Rule& rule : rules) {
    if (rule.kind == RuleKind::layout) layouts_.push_back(&rule.pattern);
  }
}

void RecordCutter::feed(const Line& line, bool excused) {
  if (line.fields != nullptr) {
    flush();
    record_.fields = *line.fields;
    open(line);
    return;
  }
  if (open_by_layout(line)) return;
  // Where no layout is known, each event is a record of its own.
  const bool is_full = lines_ == max_record_lines || record_.text.size() > max_record_bytes;
  if (in_record() && (excused || is_full || (!record_.has_layout && holds_event(line.text))))
    close();
  if (excused) return;
  if (lines_++ > 0) {
    record_.text.append("\n").append(line.text);
  } else {
    record_ = {.text = std::string(line.text), .source = line.source};
  }
}

bool RecordCutter::open_by_layout(const Line& line) {
  for (const Regex* layout : layouts_) {
    const auto match = layout->search(line.text);
    if (!match) continue;
    flush();
    const std::string_view time = (*match)["time"];
    record_.fields.time = time;
    record_.fields.thread = trim((*match)["thread"]);
    record_.fields.trace = trim((*match)["trace"]);
    record_.fields.logger.clear();
    open(line);
    if (time.data() == line.text.data()) record_.after_time = time.size();
    return true;
  }
  return false;
}

void RecordCutter::open(const Line& line) {
  const RecordFields& fields = record_.fields;
  if (!first_time_) {
    const auto dated = parse_timestamp(fields.time);
    if (const auto time = dated ? dated : parse_time_of_day(fields.time))
      first_time_ = time->instant();
  }
  record_.text.clear();
  if (!fields.logger.empty()) record_.text.append(fields.logger).append(" - ");
  record_.text += line.text;
  record_.source = line.source;
  record_.after_time = 0;
  record_.has_layout = true;
  lines_ = 1;
  ++records_;
}

void RecordCutter::close() {
  lines_ = 0;
  sink_(record_);
}

bool RecordCutter::holds_event(std::string_view line) {
  if (!search_) search_.emplace(rules_);
  search_->look_at(line);
  return search_->first_event().first != nullptr;
}

}  // namespace unknot::parsers
