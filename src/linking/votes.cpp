#include "linking/votes.hpp"

#include <algorithm>
#include <optional>

namespace unknot::linking {
namespace {

/// Counts the voters that have any vote open.
class Tally {
 public:
  void change(std::size_t voter, bool closes) {
    if (voter >= open_.size()) open_.resize(voter + 1);
    if (closes) {
      voters_ -= --open_[voter] == 0 ? 1 : 0;
    } else {
      voters_ += open_[voter]++ == 0 ? 1 : 0;
    }
  }
  [[nodiscard]] std::size_t voters() const { return voters_; }

 private:
  std::vector<std::uint32_t> open_;
  std::size_t voters_ = 0;
};

struct VoteEdge {
  Micros at;
  bool closes;
  std::uint32_t vote;

  auto operator<=>(const VoteEdge&) const = default;
};

}  // namespace

std::vector<Peak> peaks_of(const std::vector<Vote>& votes) {
  std::vector<VoteEdge> boundaries;
  for (std::uint32_t i = 0; i < votes.size(); ++i) {
    if (votes[i].offsets.empty()) continue;
    boundaries.push_back({votes[i].offsets.from, false, i});
    boundaries.push_back({votes[i].offsets.to, true, i});
  }
  std::ranges::stable_sort(boundaries);
  Tally sides;
  Tally transactions;
  const auto support = [&] { return std::min(sides.voters(), transactions.voters()); };
  std::vector<Peak> peaks;
  std::optional<Micros> risen_at;
  for (const auto& [at, closes, vote] : boundaries) {
    const std::size_t before = support();
    sides.change(votes[vote].side, closes);
    transactions.change(votes[vote].transaction, closes);
    if (support() > before) risen_at = at;
    if (support() >= before || !risen_at) continue;
    peaks.push_back({{*risen_at, at}, before});
    risen_at.reset();
  }
  std::ranges::stable_sort(peaks, std::greater{}, &Peak::support);
  return peaks;
}

}  // namespace unknot::linking
