#include "linking/chains.hpp"

namespace unknot::linking {
namespace {

using std::chrono::floor;
using std::chrono::seconds;

constexpr std::size_t max_links = 4;
constexpr std::size_t max_partial_chains = 1000;
constexpr seconds longest_wait{300};

}  // namespace

void ChainFinder::build_index() const {
  const Activity& activity = activity_;
  indexed_ = true;
  for (std::size_t id = 0; id < activity.transactions.size(); ++id) {
    const AppTransaction& transaction = activity.transactions[id];
    if (!activity.instances[transaction.instance].timed) continue;
    for (std::size_t position = 1; position < transaction.statements.size(); ++position) {
      const Span running = running_time(activity, {id, position});
      const seconds last = floor<seconds>(running.to);
      for (seconds at = std::max(floor<seconds>(running.from), last - longest_wait); at <= last;
           ++at) {
        by_second_[{transaction.instance, at}].push_back({id, position});
      }
    }
  }
}

std::vector<Place> ChainFinder::running_at(const Moment& moment) const {
  if (!indexed_) build_index();
  std::vector<Place> places;
  for (std::size_t instance = 0; instance < activity_.instances.size(); ++instance) {
    const Span when = moment(instance).widened(slack);
    if (when.empty()) continue;
    const auto end = by_second_.upper_bound({instance, floor<seconds>(when.to)});
    for (auto second = by_second_.lower_bound({instance, floor<seconds>(when.from)}); second != end;
         ++second) {
      for (const Place& place : second->second) {
        if (running_time(activity_, place).meets(when)) places.push_back(place);
      }
    }
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

std::optional<std::size_t> ChainFinder::statement_holding(Place waiting,
                                                          const WantedLock& row) const {
  const Holding held =
      holding(std::span(activity_.planned(waiting.transaction)).first(waiting.position + 1), row);
  return held.certainty >= Certainty::probably ? held.statement : std::nullopt;
}

std::vector<Chain> ChainFinder::find(Place start, const WantedLock& row, Place goal,
                                     const Moment& moment) const {
  const std::vector<Place> running = running_at(moment);
  const auto awaited = [&](Place place) {
    return wanted_by(activity_.planned(place.transaction)[place.position]);
  };
  std::vector<Chain> partial(1);
  std::vector<Chain> closed;
  for (std::size_t length = 1;
       length <= max_links && closed.empty() && partial.size() < max_partial_chains; ++length) {
    std::vector<Chain> longer;
    for (const Chain& chain : partial) {
      const WantedLock wanted = chain.links.empty() ? row : awaited(chain.links.back().waiting);
      for (const Place& place : running) {
        const auto is_it = [&](const ChainLink& link) {
          return link.waiting.transaction == place.transaction;
        };
        const bool used = place.transaction == start.transaction ||
                          place.transaction == goal.transaction ||
                          std::ranges::any_of(chain.links, is_it);
        const auto took_lock = used ? std::nullopt : statement_holding(place, wanted);
        if (!took_lock || !activity_.planned(place.transaction)[place.position].plan->locks())
          continue;
        Chain extended = chain;
        extended.links.push_back({place, *took_lock});
        const auto closing = statement_holding(goal, awaited(place));
        extended.closing_lock = closing.value_or(0);
        (closing ? closed : longer).push_back(std::move(extended));
      }
    }
    partial = std::move(longer);
  }
  return closed;
}

}  // namespace unknot::linking
