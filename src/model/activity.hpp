#pragma once

// What an application did, put together from its events.

#include <optional>
#include <string>
#include <vector>

#include "model/app_log.hpp"

namespace unknot {

struct AppStatement {
  std::string sql{};
  Micros start{};
  Micros end{};
  bool end_exact = true;  ///< Otherwise it ended at some time before `end`.
  int batch = 0;          ///< The entries of one JDBC batch share a number, and their times.
  Source source{};

  /// The memory that it takes, roughly.
  [[nodiscard]] std::size_t bytes() const { return sizeof *this + sql.size(); }
};

enum class Ending { unknown, commit, rollback };

struct AppTransaction {
  std::size_t instance = 0;
  std::string connection{};
  std::string thread{};
  std::string trace{};
  std::vector<AppStatement> statements{};
  bool start_certain = false;  ///< Otherwise earlier autocommit statements may be among them.
  bool only_error = false;     ///< Known from an exception alone, with the SQL that it quotes.
  Ending ending = Ending::unknown;
  Micros end_time{};
  Source end_source{};
  std::optional<VictimError> error{};  ///< Raised by its last statement.
  std::optional<std::size_t> delivery{};
};

enum class Outcome { unknown, succeeded, deadlocked, rolled_back, failed };

std::string_view name_of(Outcome outcome);

struct Delivery {
  Message message{};
  std::size_t instance = 0;
  std::optional<Micros> time{};
  std::string thread{};
  std::string trace{};
  Source source{};
  Outcome outcome = Outcome::unknown;
  Source outcome_source{};
};

}  // namespace unknot
