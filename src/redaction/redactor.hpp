#pragma once

// --redact: stand-ins for all that is data, so that a report can be passed on.

#include <array>
#include <string>
#include <unordered_map>

#include "model/lint.hpp"
#include "sql/prepared.hpp"

namespace unknot::redaction {

/// Stand-ins are numbered as they are first needed, so nothing can be worked back from one.
class Redactor {
 public:
  enum class Kind { value, user, host, message, thread };

  /// A number stays a number, so that statements still parse. 0, 1 and the empty string stay.
  std::string stand_in(std::string_view original, Kind kind = Kind::value);

  /// Without its comments, which can hold anything.
  std::string sql(std::string_view text);

  /// Whether its words can be told from its values.
  bool is_sure_of(std::string_view text);

  /// Forgets old values once they are many, for a run that has no end.
  void forget_old();

 private:
  std::unordered_map<std::uint64_t, std::uint32_t> numbers_;  ///< By hash.
  std::array<std::uint32_t, 5> counts_{};
  sql::Templates templates_;
};

/// Before its story is told. The report's own text is printed anew from what is left.
void redact(Deadlock& deadlock, Redactor& redactor);
void redact(VictimGroup& group, Redactor& redactor);
void redact(LockWait& wait, Redactor& redactor);
void redact(Finding& finding, Redactor& redactor);
void redact(Verification& verification, Redactor& redactor);
void redact(std::vector<Warning>& warnings);

/// In InnoDB's layout, with each record's decoded columns in the place of its dump.
std::string reprint(const Report& report);

}  // namespace unknot::redaction
