#pragma once

// A sentence that may quote the user's data. The two are kept apart until it is printed, so that
// --redact has nothing to search for.

#include <functional>
#include <string>
#include <vector>

namespace unknot {

/// Text from a log, a row or a server's complaint. Only a Remark can read it.
class UserData {
 public:
  enum class Kind { sql, text };

  static UserData sql(std::string statement) { return {Kind::sql, std::move(statement)}; }
  static UserData text(std::string words) { return {Kind::text, std::move(words)}; }

  bool operator==(const UserData&) const = default;

 private:
  friend class Remark;
  UserData(Kind kind, std::string content) : kind_(kind), content_(std::move(content)) {}

  Kind kind_;
  std::string content_;
};

class Remark {
 public:
  Remark() = default;
  Remark(const char* words) : words_(words) {}
  /// `words` may have names, but no values.
  Remark(std::string words, std::vector<UserData> quotes = {})
      : words_(std::move(words)), quotes_(std::move(quotes)) {}

  [[nodiscard]] const std::string& words() const { return words_; }

  /// "words: quote, at: quote"
  [[nodiscard]] std::string text() const;

  void rewrite_quotes(
      const std::function<std::string(UserData::Kind, const std::string&)>& rewrite);

  bool operator==(const Remark&) const = default;

 private:
  std::string words_;
  std::vector<UserData> quotes_;
};

using Remarks = std::vector<Remark>;

std::vector<std::string> texts_of(const Remarks& remarks);

}  // namespace unknot
