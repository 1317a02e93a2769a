#pragma once

// What the reasoner says of a scenario, before anything is run.

#include <map>

#include "remedy/steps.hpp"
#include "workload/simulation.hpp"

namespace unknot::remedy {

/// The item of the statement's own FROM clause that `access` is to; null for any other access.
const sql::TableRef* source_of(const locking::Plan& plan, const locking::Access& access);

struct Outlook {
  workload::Answer answer = workload::Answer::not_known;
  std::string doubt{};  ///< Why it is not known.

  /// Of a cycle that there is, or that there may be.
  bool has_witness = false;
  std::vector<const Table*> awaited{};
  std::vector<const Table*> reached{};  ///< All that the waiting statements lock.

  [[nodiscard]] bool is_a_cycle() const { return answer == workload::Answer::cycle; }
  [[nodiscard]] bool is_safe() const { return answer == workload::Answer::none; }
};

/// What each `collect` of a transaction has read so far.
using Lists = std::map<std::string, std::vector<sql::Row>>;

/// What the lock model is to run for `step`, on the rows of `simulation`.
std::vector<sql::Statement> statements_for(ParsedStep step, Lists& lists,
                                           const workload::Simulation& simulation);

class Prediction {
 public:
  Prediction(const Scenario& scenario, sql::Catalog catalog);
  explicit Prediction(const Scenario& scenario);
  Prediction(const Prediction&) = delete;
  Prediction& operator=(const Prediction&) = delete;

  [[nodiscard]] const sql::Catalog& catalog() const { return catalog_; }
  [[nodiscard]] locking::Plan plan(const ParsedStep& step) const;

  /// Whether `actors` can deadlock, on the scenario's rows.
  [[nodiscard]] Outlook outlook_for(const std::vector<Actor>& actors) const;

 private:
  [[nodiscard]] const workload::Simulation& simulation() const;
  [[nodiscard]] workload::Script script_of(const TransactionSteps& transaction) const;

  const Scenario& scenario_;
  sql::Catalog catalog_;
  locking::Session session_;
  mutable std::optional<workload::Simulation> simulation_;
};

/// Without its tables, which are the prediction's.
inline Outlook outlook_of(const Scenario& scenario) {
  const Outlook outlook = Prediction(scenario).outlook_for(scenario.actors);
  return {outlook.answer, outlook.doubt, outlook.has_witness};
}

}  // namespace unknot::remedy
