#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "linking/activity.hpp"
#include "linking/by_hash.hpp"
#include "model/report.hpp"
#include "sql/signature.hpp"

namespace unknot::linking {

/// A statement of an application transaction.
struct Place {
  std::size_t transaction = 0;
  std::size_t position = 0;

  auto operator<=>(const Place&) const = default;
};

/// A hot statement has the same list each time.
using Places = std::shared_ptr<const std::vector<Place>>;

/// Whether `sent` can be the statement that the report prints for `side`.
bool is_printed_for(const Transaction& side, std::string_view sent);

/// Finds where the application sent the statement that a report prints.
class StatementIndex {
 public:
  /// A statement is hot from so many places on.
  static constexpr std::size_t hot_places = 32;

  explicit StatementIndex(const Activity& activity);

  /// In the order of the logs. One whose text is not logged fits any.
  [[nodiscard]] Places find(const Transaction& printed) const;

  struct Frequency {
    std::size_t executions = 0;  ///< Of a statement, with any values,
    double share = 1;            ///< and the chance that one more has the same as this one.
  };
  [[nodiscard]] Frequency frequency_of(Place place) const;

 private:
  struct Executions {
    ByHash<Place> by_values;
    std::vector<Place> with_placeholders;
  };

  [[nodiscard]] std::vector<Place> find_text(std::string_view text, bool cut) const;
  [[nodiscard]] std::vector<Place> find_rewritten(const Transaction& printed) const;
  [[nodiscard]] std::vector<Place> find_triggering(const Transaction& printed) const;
  [[nodiscard]] const AppStatement& at(Place place) const {
    return activity_.transactions[place.transaction].statements[place.position];
  }
  void collect(const Executions& alike, const sql::Signature& wanted, bool cut,
               std::vector<Place>& found) const;

  const Activity& activity_;
  std::unordered_map<std::string, Executions> by_digest_;
  std::vector<Place> wildcards_;
  bool has_batches_ = false;
  mutable std::unordered_map<std::string, Places> hot_;  ///< By the printed text.
};

}  // namespace unknot::linking
