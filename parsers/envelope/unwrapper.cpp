#include "parsers/envelope/unwrapper.hpp"

#include <utility>

#include "io/lines.hpp"
#include "model/text.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

constexpr int max_depth = 4;
constexpr std::string_view no_break_space = "\u00A0";

std::string without_terminal_marks(std::string_view text) {
  static const Regex escape_sequence(R"(\x1b(?:\[[0-9;?]*[A-Za-z]|\(B))");
  return replace_all(escape_sequence.erase_all(text), no_break_space, " ");
}

}  // namespace

Unwrapper::Unwrapper(Envelopes& all, std::string stream, int depth)
    : all_(all), stream_(std::move(stream)), depth_(depth) {}

void Unwrapper::feed(std::string_view text, Source source) {
  if (lets_through(text) && !has_marks(text)) {
    all_.sink({text, source, stream_});
  } else if (contains(text, "\x1b") || contains(text, no_break_space)) {
    feed_clean(without_terminal_marks(text), source);
  } else {
    feed_clean(text, source);
  }
}

void Unwrapper::finish() {
  if (!parts_.empty()) feed_part({}, {}, false);
  flush_json();
  for (const auto& entry : inner_) entry.second->finish();
}

bool Unwrapper::has_marks(std::string_view lines) {
  return contains(lines, "\x1b") || contains(lines, no_break_space) ||
         ClientOutput::may_start_in(lines);
}

void Unwrapper::feed_clean(std::string_view text, Source source) {
  if (depth_ == max_depth) {
    emit(text, source);
    return;
  }
  if (!json_.empty() && !JsonDocument::continues_with(text)) flush_json();
  if (!json_.empty() || JsonDocument::starts_with(text)) {
    json_.add(text, source);
    if (json_.complete()) flush_json();
  } else if (const auto stripped = prefixes_.strip(text)) {
    inner(stripped->stream).feed_part(stripped->text, source, stripped->unfinished);
  } else if (const auto decoded = client_.decode(text)) {
    emit(*decoded, source);
  } else {
    all_.sink({text, source, stream_});
  }
}

void Unwrapper::feed_part(std::string_view text, Source source, bool unfinished) {
  if (parts_.size() + text.size() > io::max_line_bytes)
    io::refuse_long_line(source.file, source.line);
  parts_ += text;
  if (unfinished) return;
  const std::string whole = std::exchange(parts_, {});
  for (std::string_view line : split(whole, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    feed(line, source);
  }
}

void Unwrapper::flush_json() {
  if (json_.empty()) return;
  const JsonDocument document = std::exchange(json_, {});
  if (document.too_deep() && !all_.first_too_deep) all_.first_too_deep = document.lines().source(0);
  const std::deque<JsonRecord> records = document.records();
  for (const JsonRecord& record : records) open(record);
  if (!records.empty()) return;
  for (std::size_t i = 0; i < document.lines().size(); ++i)
    emit(document.lines()[i], document.lines().source(i));
}

void Unwrapper::open(const JsonRecord& record) {
  if (record.fields) {
    emit(record.text, record.source, &*record.fields);
  } else {
    inner(record.stream).feed_part(record.text, record.source, record.unfinished);
  }
}

void Unwrapper::emit(std::string_view text, Source source, const RecordFields* fields) {
  for (std::string_view line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    all_.sink({line, source, stream_, std::exchange(fields, nullptr)});
  }
}

Unwrapper& Unwrapper::inner(std::string_view name) {
  auto found = inner_.find(name);
  if (found == inner_.end() && !name.empty() && all_.streams++ >= Envelopes::max_streams)
    return inner("");
  if (found == inner_.end()) {
    const std::string_view separator = stream_.empty() || name.empty() ? "" : "/";
    std::string path = std::string(stream_).append(separator).append(name);
    found = inner_.emplace(name, std::make_unique<Unwrapper>(all_, path, depth_ + 1)).first;
  }
  return *found->second;
}

}  // namespace unknot::parsers
