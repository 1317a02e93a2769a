#pragma once

// The transactions that one piece of code sends, as a program.

#include "locking/model.hpp"
#include "model/activity.hpp"
#include "workload/relations.hpp"

namespace unknot::workload {

/// One value, wherever it occurs.
struct Parameter {
  std::string name{};  ///< After its column, and distinct within its form.
  Label label{};       ///< Of the first place where it is a value of some column.

  std::vector<std::size_t> reads{};        ///< The statements that may have told the code of it.
  std::optional<std::size_t> generator{};  ///< The INSERT from which the code learns it.
  bool is_new = false;                     ///< It is the key of a row that no other run has.
  bool picks_rows = false;                 ///< It is a key, or refers to one.
  bool is_constant = false;                ///< Enough runs show that it is the code's own.
};

/// For each parameter, as the log spells it.
using Values = std::vector<std::string>;

struct FormStatement {
  std::shared_ptr<const locking::Plan> plan{};  ///< With the values of some run.
  std::vector<std::string> pieces{};            ///< The text around its literals.
  std::vector<std::size_t> parameters{};        ///< Of each literal.
  AppStatement example{};

  [[nodiscard]] std::string with(const Values& values) const;
};

/// A kind with its loops and lists written out: the runs that differ in nothing but their literals.
struct Form {
  std::vector<FormStatement> statements{};
  std::vector<Parameter> parameters{};
  std::vector<Values> runs{};

  /// Whether runs that agree in `given` always agree in `other`. `evidence` of them have to repeat
  /// an earlier one's `given`.
  [[nodiscard]] bool determines(const std::vector<std::size_t>& given, std::size_t other,
                                std::size_t evidence = 0) const;
};

struct Kind {
  std::vector<Form> forms{};             ///< The most frequent is first.
  bool varies = false;                   ///< In the turns of a loop, or the length of a list.
  std::optional<Isolation> isolation{};  ///< If the log has set one.
  std::size_t count = 0;
  bool is_whole = true;  ///< Otherwise it was only seen to fail, and may have more statements.
  bool handles_messages = false;
  Framework framework = Framework::unknown;
};

}  // namespace unknot::workload
