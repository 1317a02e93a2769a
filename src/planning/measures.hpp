#pragma once

// What a plan can ask of one kind of transaction, and the edits that this comes to.

#include <set>

#include "planning/mix.hpp"
#include "remedy/catalogue.hpp"
#include "remedy/remedies/lock_first.hpp"

namespace unknot::planning {

using remedy::Edits;
using remedy::Tables;

/// Which rows of a table a transaction locks before it goes on to any later table.
enum class Reach : std::uint8_t {
  named,   ///< Those that it comes to, and whose keys its statements have.
  found,   ///< Those that a read finds, too.
  owner,   ///< Exclusively, the parents that its statements name.
  owners,  ///< And the parents of the other rows that it locks.
  root,    ///< That of its tree, or its family.
};

struct Choice {
  std::map<const Table*, Reach> locks{};
  Tables sorted{};  ///< It takes their rows in ascending order.
  bool skips = false;
  bool inserts_first = false;
  bool splits = false;
  bool reads_committed = false;

  auto operator<=>(const Choice&) const = default;
};

/// The place of each table in the order of locks. One that is not there is never waited for.
using Order = std::map<const Table*, double>;

class Measures {
 public:
  explicit Measures(const Mix& mix);

  /// The same measures, for the examples of a subject that is bound to the mix's tables.
  [[nodiscard]] Measures on(const remedy::Subject& subject) const;

  /// For one example. Throws remedy::DoesNotFit.
  [[nodiscard]] Edits edits_for(std::size_t example, const Choice& choice,
                                const Order& order) const;

  [[nodiscard]] remedy::WantedLock wanted(std::size_t example, const Table& table,
                                          Reach reach) const;
  [[nodiscard]] Edits sorts(std::size_t example, const Table& table) const;

  /// Throws remedy::DoesNotFit if some code goes on with the row that such a check has found.
  [[nodiscard]] Edits unchecked_inserts(std::size_t example) const;

  /// The split of a kind that tallies the keys of a message; null for any other.
  [[nodiscard]] const remedy::Fix* split_of(std::size_t kind) const;

  /// Whether another transaction can add a row to what a read has found.
  [[nodiscard]] bool may_go_stale(const locking::Plan& lookup) const;

  /// Those that somebody writes and somebody locks.
  [[nodiscard]] const Tables& contested() const { return contested_; }
  [[nodiscard]] const Tables& parents_of(const Table* table) const { return parents_.at(table); }
  /// The parent by which somebody shifts a list in `table`; null if nobody does.
  [[nodiscard]] const Table* owner_of_list(const Table* table) const;
  [[nodiscard]] const Table* family_of(const Table* table) const { return families_.at(table); }
  /// Whether each transaction that changes a tree of `nodes` can tell which, in time.
  [[nodiscard]] bool knows_its_tree(const Table& nodes) const;

 private:
  [[nodiscard]] const remedy::Example& example_at(std::size_t number) const {
    return subject_->examples()[number];
  }
  void note(const remedy::PlannedStep& step, Tables& written, Tables& locked);
  void note_parents(std::size_t shown);
  [[nodiscard]] remedy::WantedLock root_for(std::size_t example, const Table& table) const;
  [[nodiscard]] Edits lock(std::size_t example, const remedy::WantedLock& wanted,
                           const Order& order, std::size_t& floor) const;

  const Mix& mix_;
  const remedy::Subject* subject_;
  Tables contested_;
  Tables singletons_;  ///< To lock their one row would be a global lock.
  std::set<std::pair<const Table*, std::string>> changing_;  ///< Columns; "" for new rows.
  std::map<const Table*, Tables> parents_;
  std::map<const Table*, Tables> children_;  ///< Those that are contested.
  std::map<const Table*, const Table*> families_;
  std::map<const Table*, const Table*> list_owners_;
  mutable std::map<const Table*, bool> known_trees_;
  mutable std::map<std::size_t, std::optional<remedy::Fix>> splits_;
};

}  // namespace unknot::planning
