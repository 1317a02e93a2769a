#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/evidence.hpp"

namespace unknot::parsers {

/// What a JSON log record holds in fields, where a text layout has a prefix.
struct RecordFields {
  std::string time{};
  std::string thread{};
  std::string trace{};
  std::string logger{};
};

/// A line as its program wrote it. The views last only for the call that is given it.
struct Line {
  std::string_view text{};
  Source source{};
  std::string_view stream{};             ///< Which program, where one file mixes several.
  const RecordFields* fields = nullptr;  ///< On the first line of a JSON record.
};

using LineSink = std::function<void(const Line&)>;

struct SavedLine {
  std::string text{};
  Source source{};
};

}  // namespace unknot::parsers
