#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "parsers/saved_lines.hpp"

namespace unknot::parsers {

/// A JSON object that carries log text.
struct JsonRecord {
  std::string text{};
  std::string stream{};
  std::optional<RecordFields> fields{};  ///< Set if the application itself wrote the JSON.
  bool unfinished = false;
  Source source{};
};

/// Gathers the lines of one JSON value: a line of a JSON log, or a whole export.
class JsonDocument {
 public:
  static bool starts_with(std::string_view line);
  [[nodiscard]] static bool continues_with(std::string_view line);

  /// Throws InputError past a limit.
  void add(std::string_view line, Source source);
  [[nodiscard]] bool empty() const { return lines_.size() == 0; }
  [[nodiscard]] bool complete() const { return depth_ <= 0; }
  [[nodiscard]] const SavedLines& lines() const { return lines_; }

  [[nodiscard]] bool too_deep() const { return too_deep_; }

  /// Oldest first. A document that is cut short gives the records before the cut.
  [[nodiscard]] std::deque<JsonRecord> records() const;

 private:
  SavedLines lines_;
  int depth_ = 0;
  bool too_deep_ = false;
};

}  // namespace unknot::parsers
