#pragma once

// What the JSON and SARIF reports share. Only their source files include this, since nlohmann-json
// is slow to compile.

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "model/analysis.hpp"
#include "model/verification.hpp"

namespace unknot::reports {

using Json = nlohmann::ordered_json;

constexpr int schema_version = 1;

/// "file:line", or null.
Json json_of(const Source& source);

/// Null if it is not known.
Json json_of(const CallSite& site);

template <typename Value>
Json json_of(Value value) {
  return Json(std::move(value));
}

template <typename Value>
Json json_of(const std::optional<Value>& maybe) {
  return maybe ? json_of(*maybe) : Json();
}

struct Member {
  template <typename Value>
  Member(std::string_view key, Value&& content)
      : name(key), value(json_of(std::forward<Value>(content))) {}

  std::string_view name;
  mutable Json value;  ///< So that it can be moved out of an initializer list.
};

/// Its members stay in the order given.
Json object(std::initializer_list<Member> members);

/// The members of `first`, and then those of `second`.
Json joined(Json first, Json second);

Json array_of(const auto& items, const auto& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json array_of(const auto& items) {
  return array_of(items, [](const auto& item) { return json_of(item); });
}

Json or_null(const auto& maybe, const auto& convert) {
  return maybe ? convert(*maybe) : Json();
}

/// Null if `text` is empty.
Json text_or_null(std::string_view text);
Json to_the_millisecond(const std::optional<Micros>& time);
Json in_milliseconds(const std::optional<Micros>& duration);

/// Both end the last line. Bytes that are not UTF-8 become U+FFFD, and controls are escaped.
std::string as_document(const Json& json);
std::string as_one_line(const Json& json);

Json warning_json(const Warning& warning);
Json claim_json(const Claim& claim);
Json advice_json(const Advice& advice);
Json lock_wait_json(const LockWait& wait);
Json wait_group_json(const WaitGroup& group, const LockWait& example);
Json verification_json(const Verification& verification);

}  // namespace unknot::reports
