#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/linking/rows.hpp"
#include "model/deadlock.hpp"

namespace unknot::analysis {

/// A party to the deadlock, with the report's view and the application's side by side.
struct Side {
  int number = 0;
  std::string name{};                    ///< "T1"
  const Transaction* printed = nullptr;  ///< Null if it is hidden.
  const Link* link = nullptr;
  const Lock* awaited = nullptr;
  std::string label{};  ///< Of what it waits for; empty if the report does not say.
  std::optional<Row> row{};
  sql::Statement statement{};                ///< The one that waits.
  std::vector<sql::Statement> statements{};  ///< All that its link has.
};

/// The sides of a deadlock, and names for what they wait for.
struct Cast {
  explicit Cast(const Deadlock& source);

  [[nodiscard]] const Side* side(int number) const;
  /// The label of the awaited row that `statement` names, if any.
  [[nodiscard]] std::string label_for(const sql::Statement& statement) const;
  [[nodiscard]] std::vector<std::string> labels() const;
  /// The awaited tables, each once.
  [[nodiscard]] std::vector<std::string> tables() const;

  const Deadlock& deadlock;
  std::vector<Side> sides;
  std::vector<Target> targets;
};

}  // namespace unknot::analysis
