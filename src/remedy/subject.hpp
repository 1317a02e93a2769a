#pragma once

#include <string>
#include <vector>

#include "model/lint.hpp"
#include "model/scenario.hpp"

namespace unknot::remedy {

/// The user's own names, for writing advice in. All are ready to be put into SQL.
struct Subject {
  std::string table = "the_table";
  std::vector<std::string> key{};  ///< The columns that pick a row.
  std::string counter = "n";       ///< The column that is written.
  std::string write{};             ///< The contested statement, with `?` for its values.
  std::vector<std::string> tables{};
  std::vector<std::string> inserted{};  ///< The columns of `write`, if it is an INSERT.
  std::string ledger{};                 ///< A name for a table of markers.
  std::string broker{};
  std::string mapper{};

  /// "batch_name", or "(user_id, day)"
  [[nodiscard]] std::string key_name() const;
  /// "user_id = ? AND day = ?"
  [[nodiscard]] std::string key_condition() const;
  /// "batchName"
  [[nodiscard]] std::string key_variable() const;
  /// "msgMapper.update"
  [[nodiscard]] std::string java_call() const;
  /// The opening of a consumer, down to the line that finds `messageKey`.
  [[nodiscard]] std::string java_listener() const;
  /// What the user knows as the id that a redelivery keeps.
  [[nodiscard]] std::string message_key_name() const;
};

Subject subject_of(const Deadlock& deadlock);
Subject subject_of(const Scenario& scenario);
Subject subject_of(const Finding& finding);

/// The name of the table of markers that goes with `table`.
std::string ledger_name(std::string_view table);

}  // namespace unknot::remedy
