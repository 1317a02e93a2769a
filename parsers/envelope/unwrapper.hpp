#pragma once

#include <map>
#include <memory>
#include <string>

#include "parsers/envelope/client_output.hpp"
#include "parsers/envelope/json_records.hpp"
#include "parsers/envelope/prefixes.hpp"
#include "parsers/line.hpp"

namespace unknot::parsers {

/// What the unwrappers of one input have in common.
struct Envelopes {
  static constexpr std::size_t max_streams = 2000;

  LineSink sink;
  std::size_t streams = 0;
  std::optional<Source> first_too_deep{};
};

/// Undoes what stands between a program's output and the file that we are given: a log shipper, the
/// mysql client, a mail quote, a terminal. Envelopes nest, so each stream that one yields gets an
/// Unwrapper of its own.
class Unwrapper {
 public:
  explicit Unwrapper(Envelopes& all, std::string stream = {}, int depth = 0);

  void feed(std::string_view text, Source source);
  void finish();

  /// False if only the start of each of `lines` can show an envelope, as in nearly any plain log.
  [[nodiscard]] static bool has_marks(std::string_view lines);

  /// Whether `feed` would hand on as it is a line that has no marks.
  [[nodiscard]] bool lets_through(std::string_view text) const {
    return json_.empty() && !client_.in_markup() && !text.starts_with('{') &&
           !text.starts_with('[') && !text.starts_with("INSERT INTO ") &&
           !prefixes_.may_strip(text);
  }

 private:
  void feed_clean(std::string_view text, Source source);
  void feed_part(std::string_view text, Source source, bool unfinished);
  void flush_json();
  void open(const JsonRecord& record);
  void emit(std::string_view text, Source source, const RecordFields* fields = nullptr);
  Unwrapper& inner(std::string_view name);

  Envelopes& all_;
  std::string stream_;
  int depth_;
  PrefixStripper prefixes_;
  JsonDocument json_;
  ClientOutput client_;
  std::string parts_;  ///< The start of a line that the container runtime split.
  std::map<std::string, std::unique_ptr<Unwrapper>, std::less<>> inner_;
};

}  // namespace unknot::parsers
