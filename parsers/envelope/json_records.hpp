#pragma once

#include <optional>
#include <string>
#include <vector>

#include "parsers/line.hpp"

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

  void add(std::string_view line, Source source);
  [[nodiscard]] bool empty() const { return lines_.empty(); }
  [[nodiscard]] bool complete() const { return depth_ <= 0; }
  [[nodiscard]] const std::vector<SavedLine>& lines() const { return lines_; }

  /// Oldest first. A document that is cut short gives the records before the cut.
  [[nodiscard]] std::vector<JsonRecord> records() const;

 private:
  std::vector<SavedLine> lines_;
  int depth_ = 0;
};

}  // namespace unknot::parsers
