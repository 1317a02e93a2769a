#pragma once

// Steps as people read them: with the schema's names, and parameters in place of values.

#include <map>

#include "remedy/steps.hpp"

namespace unknot::remedy {

struct ListedLine {
  Step step{};
  std::string named{};  ///< With `:sku` for a value. A step that is no SQL is described in words.
  std::string plain{};  ///< With `?`.
  std::string list{};   ///< The parameter that a `collect` fills.
  bool inferred = false;

  [[nodiscard]] bool is_sql() const {
    return step.kind <= StepKind::collect || step.kind == StepKind::commit ||
           step.kind == StepKind::rollback;
  }
};

/// Gives a value the same name each time.
class Lister {
 public:
  explicit Lister(const Scenario& scenario);

  /// The BEGIN is a line too.
  std::vector<ListedLine> lines_of(const TransactionSteps& transaction);

 private:
  ListedLine line_of(const Step& step);
  void name_values(sql::Statement& statement);
  void name_operands(sql::Expression& parent);
  void name_value(sql::Expression& value, std::string_view column);

  sql::Catalog catalog_;
  std::vector<std::string> modelled_;
  std::map<std::string, std::vector<std::string>> values_;  ///< By the stem of their names.
};

}  // namespace unknot::remedy
