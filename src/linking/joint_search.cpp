#include "linking/joint_search.hpp"

#include <array>

namespace unknot::linking {
namespace {

using CandidatesBySide = std::vector<std::vector<LogCandidate>>;

class JointSearch {
 public:
  JointSearch(const Activity& activity, const CandidatesBySide& sides)
      : activity_(activity), sides_(sides) {}

  std::vector<SideMatch> run() {
    extend();
    if (steps_ <= max_steps) return best_;
    std::vector<SideMatch> undecided;
    for (const auto& candidates : sides_) undecided.push_back({candidates, true});
    return undecided;
  }

 private:
  static constexpr std::size_t max_steps = 200'000;
  /// Compared in order: a victim with its error, sides matched, all undo counts, keys held.
  using Merit = std::array<int, 4>;

  [[nodiscard]] bool fits(const LogCandidate& candidate) const {
    return std::ranges::all_of(chosen_, [&](const LogCandidate* other) {
      if (other == nullptr) return true;
      const bool one_clock = activity_.transactions[other->place.transaction].instance ==
                             activity_.transactions[candidate.place.transaction].instance;
      return other->place.transaction != candidate.place.transaction &&
             (!one_clock || candidate.moment.meets(other->moment));
    });
  }

  void extend() {
    if (++steps_ > max_steps) return;
    if (chosen_.size() == sides_.size()) {
      record();
      return;
    }
    const std::vector<LogCandidate>& candidates = sides_[chosen_.size()];
    for (std::size_t i = 0; i <= candidates.size(); ++i) {
      const LogCandidate* next = i < candidates.size() ? &candidates[i] : nullptr;
      if (next != nullptr && !fits(*next)) continue;
      chosen_.push_back(next);
      extend();
      chosen_.pop_back();
    }
  }

  void record() {
    Merit merit{};
    for (const LogCandidate* candidate : chosen_) {
      if (candidate == nullptr) continue;
      merit[0] |= int{candidate->died};
      merit[1] += 1;
      merit[3] += int{candidate->holding.certainty >= Certainty::probably};
    }
    merit[2] = int{std::ranges::all_of(
        chosen_, [](const LogCandidate* side) { return side == nullptr || side->undo_agrees; })};
    if (merit < best_merit_) return;
    if (merit > best_merit_) best_.assign(sides_.size(), {});
    best_merit_ = merit;
    for (std::size_t side = 0; side < chosen_.size(); ++side) {
      std::vector<LogCandidate>& kept = best_[side].candidates;
      best_[side].optional |= chosen_[side] == nullptr;
      if (chosen_[side] != nullptr &&
          std::ranges::find(kept, chosen_[side]->place, &LogCandidate::place) == kept.end()) {
        kept.push_back(*chosen_[side]);
      }
    }
  }

  const Activity& activity_;
  const CandidatesBySide& sides_;
  std::vector<const LogCandidate*> chosen_;
  Merit best_merit_{-1};
  std::vector<SideMatch> best_;
  std::size_t steps_ = 0;
};

}  // namespace

bool SideMatch::decided() const {
  return !optional && !candidates.empty() &&
         std::ranges::all_of(candidates, [this](const LogCandidate& candidate) {
           return candidate.place.transaction == candidates.front().place.transaction;
         });
}

std::vector<SideMatch> match_jointly(const Activity& activity, const CandidatesBySide& sides) {
  return JointSearch(activity, sides).run();
}

}  // namespace unknot::linking
