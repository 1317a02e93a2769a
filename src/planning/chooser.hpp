#pragma once

// The search for the cheapest draft. It starts from a few orders of the tables, has each kind keep
// one, takes out the edits that end nothing, and adds others for the deadlocks that are left.

#include "planning/bench.hpp"
#include "planning/ordering.hpp"

namespace unknot::planning {

class Chooser {
 public:
  Chooser(const Mix& mix, const Measures& measures, const std::vector<Sighting>& sightings,
          Bench& bench);

  [[nodiscard]] const Edits& indexes() const { return indexes_; }

  Draft choose();

  /// Whether it waits under the lock of a root. Made-up rows are no true tree or family, so what
  /// the model finds there is no reason for another edit.
  [[nodiscard]] bool is_governed(const Waiter& waiter) const;

  /// The tables in which it is to lock a root.
  [[nodiscard]] Tables roots_of(std::size_t kind) const;

  /// Drafts to try instead of `draft`, with which a server still rolled back runs of `victims`.
  std::vector<Draft> alternatives_to(const Draft& draft, const std::vector<std::size_t>& victims);

 private:
  void find_trouble();
  void find_indexes();
  void pin_cures();
  void pin(std::size_t kind, const Table* table);

  [[nodiscard]] Tables leaders() const;
  Draft start_with(const Table* leader, bool with_order);
  [[nodiscard]] bool fits(std::size_t kind, const Choice& choice, const Order& order) const;
  void comply(std::size_t kind, const Order& order, Choice& choice);

  /// If it `is_strict`, an edit stays only if it does more than chance could.
  bool prune(Draft& draft, bool is_strict = false);
  [[nodiscard]] std::vector<Choice> lighter_than(std::size_t kind, const Draft& draft) const;
  std::optional<Patch> cure_for(const Knot& knot, const Draft& draft, std::set<Lineup>& tried);
  bool mend(Draft& draft);
  [[nodiscard]] std::vector<Amendment> amendments_for(const Knot& knot, const Draft& draft) const;
  void tolerate(std::size_t kind, const Choice& choice, Draft& draft);
  void heed(const Sighting& sighting, Draft& draft);
  void improve(Draft& draft);
  void allow(std::size_t effort) { effort_limit_ = bench_.effort() + effort; }
  [[nodiscard]] bool has_effort() const { return bench_.effort() < effort_limit_; }

  const Mix& mix_;
  const Measures& measures_;
  const std::vector<Sighting>& sightings_;
  Bench& bench_;
  Ordering ordering_;
  std::map<const Table*, double> trouble_;  ///< How many wait there.
  std::vector<bool> is_troubled_;           ///< By kind.
  Edits indexes_;
  std::vector<Choice> pinned_;  ///< What a tree, a list or a tally needs, whatever a mix shows.
  Tables pinned_tables_;
  std::vector<Draft> runners_up_;
  std::size_t effort_limit_ = 0;
};

}  // namespace unknot::planning
