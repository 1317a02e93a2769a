#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lab/sandbox.hpp"
#include "model/verification.hpp"
#include "sql/tree.hpp"

namespace unknot::lab {

/// What the data should be: the results of handling each message once, one at a time.
class SerialResults {
 public:
  /// The first two of `serial_runs` are of one order, which shows the columns that differ anyway.
  /// `after_one` is the data after one message alone, since two transfers can undo each other.
  SerialResults(const Scenario& scenario, const TableContents& initial,
                const TableContents& after_one, const std::vector<TableContents>& serial_runs);

  [[nodiscard]] const std::vector<Table>& tables() const { return tables_; }

  /// What a comparison of this data cannot show, though the statements bear on it.
  [[nodiscard]] const std::vector<std::string>& blind_spots() const { return blind_spots_; }

  /// Whether there are writes, but none changes a row in any order.
  [[nodiscard]] bool is_idle() const { return is_idle_; }

  /// Empty if `found` is the result of some serial order. With `per_key`, each row may follow an
  /// order of its own, as it does when keys commit one by one.
  [[nodiscard]] std::vector<Miscount> compare(const TableContents& found, bool per_key) const;

 private:
  struct Entry {
    ResultRow row;
    int count = 0;
    bool operator==(const Entry&) const = default;
  };
  using Identity = std::pair<std::size_t, ResultRow>;  ///< A table, and a row's key.
  using Label = decltype(Miscount::row);
  using Entries = std::map<Identity, Entry>;

  void find_blind_spots(std::size_t table, const std::vector<sql::Statement>& statements,
                        bool unchanged);
  [[nodiscard]] Entries entries_of(const TableContents& snapshot) const;
  void describe(const Identity& identity, const Entry& expected, const Entry& found,
                std::vector<Miscount>& miscounts) const;
  [[nodiscard]] Label label(const Identity& identity, const ResultRow& row) const;

  std::vector<Table> tables_;
  std::set<std::pair<std::size_t, std::size_t>> ignored_;  ///< Table and column.
  std::set<std::string> searched_;  ///< The columns by which people know a row.
  std::vector<std::string> blind_spots_;
  bool is_idle_ = false;
  Entries initial_;
  std::vector<Entries> outcomes_;
};

}  // namespace unknot::lab
