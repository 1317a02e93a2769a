#pragma once

// The transactions that one piece of code sends, as a program.

#include "locking/model.hpp"
#include "model/activity.hpp"

namespace unknot::workload {

/// One value, wherever it occurs.
struct Parameter {
  enum class Origin : std::uint8_t {
    given,      ///< The code has it from elsewhere.
    generated,  ///< It is the AUTO_INCREMENT number of the row that `statement` inserts.
    read,       ///< `statement` selects it.
  };

  std::string name{};  ///< After its column, and distinct within the kind.
  Origin origin = Origin::given;
  std::size_t statement = 0;
  bool varies = false;    ///< Otherwise all the examples have one value for it.
  bool has_many = false;  ///< In one transaction: a value for each turn of a loop, or a list.
};

struct CallSite {
  std::string file{};
  std::size_t line = 0;
  std::string function{};
};

struct KindStatement {
  std::shared_ptr<const locking::Plan> plan{};  ///< With its bound tree.
  /// For each literal of that, in the order of `sql::walk`. A list counts as its first item.
  std::vector<std::size_t> parameters{};
  Evidence evidence = Evidence::logged;
  Source source{};                     ///< In the first example.
  std::vector<CallSite> call_sites{};  ///< The innermost first.
};

/// Statements that came several times in a row. One loop may be inside another.
struct Loop {
  std::size_t first = 0;
  std::size_t size = 1;
  std::size_t fewest_turns = 1;
  std::size_t most_turns = 1;

  bool operator==(const Loop&) const = default;
};

struct Kind {
  std::vector<KindStatement> statements{};  ///< Those of a loop once.
  std::vector<Loop> loops{};
  std::vector<Parameter> parameters{};
  std::optional<Isolation> isolation{};  ///< If the log has set one.
  std::size_t count = 0;
  std::vector<AppTransaction> examples{};
};

}  // namespace unknot::workload
