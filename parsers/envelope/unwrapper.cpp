#include "parsers/envelope/unwrapper.hpp"

#include <utility>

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

Unwrapper::Unwrapper(LineSink sink, std::string stream, int depth)
    : sink_(std::move(sink)), stream_(std::move(stream)), depth_(depth) {}

void Unwrapper::feed(std::string_view text, Source source) {
  if (contains(text, "\x1b") || contains(text, no_break_space)) {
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
    sink_({text, source, stream_});
  }
}

void Unwrapper::feed_part(std::string_view text, Source source, bool unfinished) {
  parts_ += text;
  if (unfinished) return;
  const std::string whole = std::exchange(parts_, {});
  for (std::string_view line : split(whole, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    feed(line, source);
  }
}

void Unwrapper::flush_json() {
  const JsonDocument document = std::exchange(json_, {});
  const std::vector<JsonRecord> records = document.records();
  for (const JsonRecord& record : records) open(record);
  if (!records.empty()) return;
  for (const SavedLine& line : document.lines()) emit(line.text, line.source);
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
    sink_({line, source, stream_, std::exchange(fields, nullptr)});
  }
}

Unwrapper& Unwrapper::inner(std::string_view name) {
  auto found = inner_.find(name);
  if (found == inner_.end()) {
    const std::string_view separator = stream_.empty() || name.empty() ? "" : "/";
    std::string path = std::string(stream_).append(separator).append(name);
    found = inner_.emplace(name, std::make_unique<Unwrapper>(sink_, path, depth_ + 1)).first;
  }
  return *found->second;
}

}  // namespace unknot::parsers
