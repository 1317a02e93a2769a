#include "parsers/applog/record_cutter.hpp"

#include "model/text.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_record_lines = 10'000;
constexpr std::size_t max_record_bytes = std::size_t{16} * 1024 * 1024;

}  // namespace

RecordCutter::RecordCutter(const Rules& rules, std::function<void(const LogRecord&)> sink)
    : rules_(rules), sink_(std::move(sink)) {
  for (const Rule& rule : rules) {
    if (rule.kind == RuleKind::layout) layouts_.push_back(&rule.pattern);
  }
}

void RecordCutter::feed(const Line& line, bool excused, bool only_ours) {
  if (line.fields != nullptr) return open_json(line, *line.fields);
  if (const std::optional<Findings> findings = by_layout(line.text)) {
    open(line, *findings);
    record_.stencil = only_ours ? StencilUse::may_teach : StencilUse::none;
    return;
  }
  // Where no layout is known, each event is a record of its own.
  const bool is_full = lines_ == max_record_lines || record_.text.size() > max_record_bytes;
  if (in_record() && (excused || is_full || (!record_.has_layout && holds_event(line.text))))
    close();
  if (excused) return;
  if (lines_++ > 0) {
    extend(line.text);
  } else {
    record_ = {.text = std::string(line.text), .source = line.source};
  }
}

void RecordCutter::open(const Line& line, const Findings& findings) {
  flush();
  record_.text = line.text;
  record_.fields.reset();
  record_.findings = findings;
  record_.stencil = StencilUse::fits;
  begin(line.source);
}

std::optional<Findings> RecordCutter::by_layout(std::string_view line) const {
  for (const Regex* layout : layouts_) {
    if (const auto match = layout->search(line)) {
      return Findings{
          Part::of((*match)["time"], line),
          {Part::of(trim((*match)["thread"]), line), Part::of(trim((*match)["trace"]), line)}};
    }
  }
  return std::nullopt;
}

void RecordCutter::open_json(const Line& line, const RecordFields& fields) {
  flush();
  record_ = {.text = concat({fields.logger, fields.logger.empty() ? "" : " - ", line.text}),
             .fields = fields};
  begin(line.source);
}

void RecordCutter::begin(Source source) {
  if (!first_time_) {
    const auto dated = parse_timestamp(record_.time());
    if (const auto time = dated ? dated : parse_time_of_day(record_.time()))
      first_time_ = time->instant();
  }
  record_.source = source;
  record_.has_layout = true;
  lines_ = 1;
  ++records_;
}

/// A stencil is of a whole record, so the rules have to read this one after all.
void RecordCutter::extend(std::string_view line) {
  if (record_.stencil == StencilUse::fits)
    record_.findings = by_layout(record_.text).value_or(Findings{});
  record_.stencil = StencilUse::none;
  record_.text.append("\n").append(line);
}

void RecordCutter::close() {
  lines_ = 0;
  sink_(record_);
}

bool RecordCutter::holds_event(std::string_view line) {
  search_.look_at(line);
  return search_.first_event().first != nullptr;
}

}  // namespace unknot::parsers
