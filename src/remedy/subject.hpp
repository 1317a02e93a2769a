#pragma once

// What a remedy is given: an example of each kind of transaction, bound and planned once.

#include "remedy/prediction.hpp"
#include "workload/relations.hpp"

namespace unknot::remedy {

/// Why a remedy cannot be applied.
struct DoesNotFit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Literal {
  sql::Value value{};
  workload::Label label{};

  [[nodiscard]] bool is_same_as(const Literal& other) const {
    return label.domain == other.label.domain && canonical(value) == canonical(other.value);
  }
};

/// Those that are a value of some column, in a tree that is bound.
std::vector<Literal> literals_of(const sql::Statement& tree, const sql::Catalog& catalog);

struct PlannedStep : ParsedStep {
  PlannedStep(Step from, const Prediction& prediction);

  /// Whether it locks or inserts rows of that table, by its own text or otherwise.
  [[nodiscard]] bool locks_in(const Table* definition) const;

  [[nodiscard]] bool has_literal(const Literal& literal) const;

  locking::Plan plan;
  std::vector<Literal> literals;
  std::vector<std::size_t> by_value;  ///< Their positions, sorted by their values.
  std::string digest;
  bool is_run = true;  ///< Otherwise it is a read that plays no part in a test.
};

/// Where the code has a value from.
struct ValueOrigin {
  std::vector<std::size_t> reads{};
  std::optional<std::size_t> insert{};
};

/// Two keys of different tables may well be equal, so a value is known by its column first.
class ValueOrigins {
 public:
  void add(const Literal& literal, const ValueOrigin& origin);
  /// One that is not there is given.
  [[nodiscard]] ValueOrigin of(const Literal& literal) const;

 private:
  std::map<std::string, std::vector<std::pair<workload::Domain, ValueOrigin>>, std::less<>>
      by_value_;
};

/// One transaction of an actor. The last step is its commit, or what follows that.
struct Example {
  std::size_t actor = 0;
  std::size_t transaction = 0;
  std::vector<PlannedStep> steps{};
  std::optional<ValueOrigins> origins{};  ///< If many runs of its code have shown them.

  /// The last read before `position` of the row that the step there names.
  [[nodiscard]] std::optional<std::size_t> read_before(std::size_t position) const;
};

using Tables = std::vector<const Table*>;

class Subject {
 public:
  /// The actors of `bystanders` are the other kinds that use the same tables.
  Subject(Scenario scenario, Scenario bystanders = {});
  /// For runs of a workload, each with its `origins`. They are bound to the workload's tables.
  Subject(Scenario scenario, std::vector<ValueOrigins> origins, sql::Catalog catalog);

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const Scenario& bystanders() const { return bystanders_; }
  [[nodiscard]] const Prediction& prediction() const { return prediction_; }
  [[nodiscard]] const sql::Catalog& catalog() const { return prediction_.catalog(); }

  [[nodiscard]] const std::vector<Example>& examples() const { return examples_; }
  /// Those, and then the bystanders'.
  [[nodiscard]] std::vector<const Example*> everyone() const;
  [[nodiscard]] bool anyone(const std::function<bool(const PlannedStep&)>& does) const;

  /// Of the scenario as it is.
  [[nodiscard]] const Outlook& outlook() const;

  /// Whether more than one actor locks or inserts rows of `table`.
  [[nodiscard]] bool is_contested(const Table* table) const { return has(contested_, table); }
  /// Where they wait for each other or, if that is not known, where they may.
  [[nodiscard]] Tables awaited() const;

  /// The reads from which the code of `example` may have learnt a value. It knows the value only
  /// when they have all run.
  [[nodiscard]] std::vector<std::size_t> sources_of(const Literal& literal,
                                                    const Example& example) const;
  /// The INSERT whose new row may have that number.
  [[nodiscard]] std::optional<std::size_t> generator_of(const Literal& literal,
                                                        const Example& example) const;
  /// The place in `example` from which all the values of `step` are known.
  [[nodiscard]] std::size_t first_place_for(const PlannedStep& step, const Example& example) const;

 private:
  void find_contested();

  Scenario scenario_;
  Scenario bystanders_;
  Prediction prediction_;
  std::vector<Example> examples_;
  std::vector<Example> others_;
  Tables contested_;
  mutable std::optional<Outlook> outlook_;
};

}  // namespace unknot::remedy
