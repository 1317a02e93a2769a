#pragma once

// The rounds on which drafts of a plan are compared, and what each draft costs.

#include <set>

#include "planning/guards.hpp"
#include "planning/sightings.hpp"

namespace unknot::planning {

struct Draft {
  Order order{};
  std::vector<Choice> choices{};
  Lineup lineup{};
  std::vector<Outcome> outcomes{};  ///< Of each round.

  struct Totals {
    double deadlocks = 0;  ///< By their weight.
    double time = 0;
    double edits = 0;
  };
  Totals totals{};

  [[nodiscard]] std::size_t deadlocks() const;
  /// How often each was seen, the most frequent first.
  [[nodiscard]] std::vector<std::pair<Knot, std::size_t>> knots() const;
};

/// Other choices for some kinds.
using Amendment = std::vector<std::pair<std::size_t, Choice>>;

/// What an amendment would make of a draft.
struct Patch {
  Amendment amendment{};
  Lineup lineup{};
  std::vector<std::pair<std::size_t, Outcome>> outcomes{};
  Draft::Totals totals{};

  void apply_to(Draft& draft) &&;
};

class Bench {
 public:
  Bench(const Mix& mix, const Measures& measures, const std::vector<Sighting>& sightings);

  /// The application as it is.
  [[nodiscard]] const Draft& original() const { return original_; }
  [[nodiscard]] const std::vector<Crossing>& crossings() const { return crossings_; }
  [[nodiscard]] const std::vector<Round>& rounds() const { return rounds_; }

  /// They are there for all drafts but the original.
  void add_indexes(const Edits& indexes);

  /// A kind to which its choice does not fit stays as it is.
  Draft draft_of(Order order, std::vector<Choice> choices);

  /// Nothing if it does not fit, changes nothing, or is sure to cost more than `limit`.
  std::optional<Patch> patch_for(const Draft& draft, Amendment amendment, double limit);

  /// Adds rounds for the cycles that the reasoner finds in `draft`, and that no round has come to.
  /// Other drafts are then out of date.
  void probe(Draft& draft);

  [[nodiscard]] const Version* version_of(std::size_t kind, const Choice& choice,
                                          const Order& order) {
    return judge_->version_of(kind, choice, order);
  }

  bool was_logged(const Knot& knot);
  /// Whether the original comes to a deadlock like it.
  [[nodiscard]] bool has_played(const Sighting& sighting) const;

  /// By how much the cost of `draft` may differ by chance, if `kinds` are played in another way.
  [[nodiscard]] double noise_in(const Draft& draft, const std::vector<std::size_t>& kinds) const;

  /// In deadlocks.
  [[nodiscard]] double cost_of(const Draft::Totals& totals) const;
  /// From now on an edit has to end only this share of the deadlocks that it had to.
  void cheapen_edits(double share) { price_of_an_edit_ *= share; }

  [[nodiscard]] bool is_large() const { return mix_.is_large(); }
  [[nodiscard]] std::size_t effort() const { return judge_->effort(); }

 private:
  void deal_rounds(const Measures& measures);
  void add(Round round);
  Outcome play(Judge& judge, std::size_t round, const Lineup& lineup);
  void emphasise();
  void complete(Draft& draft, Judge& judge);
  [[nodiscard]] bool keeps_its_guards(const Lineup& lineup) const;

  const Mix& mix_;
  const Measures& measures_;
  const std::vector<Sighting>& sightings_;
  Guards guards_;
  std::vector<Stage> stages_;
  Judge plain_;
  std::optional<Judge> indexed_;
  Judge* judge_ = &plain_;
  std::vector<Round> rounds_;
  std::vector<std::vector<std::size_t>> rounds_of_;  ///< By kind.
  std::set<std::pair<std::size_t, std::size_t>> duelled_;
  std::map<Knot, bool> logged_;
  double emphasis_ = 1;
  Draft original_;
  std::vector<Crossing> crossings_;  ///< Of that.
  Draft::Totals yardstick_;
  double price_of_an_edit_ = 0;
};

}  // namespace unknot::planning
