#include "waits/pairing.hpp"

#include <set>

#include "model/text.hpp"

namespace unknot::waits {
namespace {

using namespace std::chrono_literals;

constexpr Micros max_skew = 2s;
constexpr Micros same_moment = 25ms;
constexpr std::size_t max_compared = 256;

/// Django logs no text for a statement that fails.
bool can_be(const Client& client, const AppStatement& statement) {
  return client.statement.empty() || statement.sql.empty() || client.statement == statement.sql ||
         sql::same_statement(sql::signature_of(client.statement, client.statement_cut),
                             client.statement_cut, sql::signature_of(statement.sql));
}

std::optional<Sent> on_its_thread(const linking::Activity& activity, const HolderFinder& holders,
                                  const Waiter& waiter) {
  std::optional<Sent> best;
  Micros longest = Micros::min();
  for (const AppTransaction* transaction : holders.on_thread(waiter.client.thread_id.value_or(0))) {
    const bool by_time = waiter.since && activity.instances[transaction->instance].dated;
    for (std::size_t i = 0; i < transaction->statements.size(); ++i) {
      const AppStatement& statement = transaction->statements[i];
      if (by_time && apart_but_for_zone(statement.start, *waiter.since) > max_skew) continue;
      const Micros lasted = holders.end_of(statement) - statement.start;
      const bool is_long_enough =
          !statement.returned || lasted + 1s >= waiter.waited.value_or(Micros{});
      if (lasted < longest || !is_long_enough || !can_be(waiter.client, statement)) continue;
      best = {transaction, i};
      longest = lasted;
    }
  }
  return best;
}

/// Pairs what is left by time, where the two clocks differ by a zone and a little skew.
class TimePairer {
 public:
  TimePairer(const std::vector<WaitEdge>& edges, std::vector<std::size_t> open,
             std::vector<Sent> slow)
      : edges_(edges), open_(std::move(open)), slow_(std::move(slow)) {
    std::ranges::stable_sort(slow_, {}, &Sent::start);
    std::ranges::stable_sort(open_, {}, [this](std::size_t edge) { return since(edge); });
  }

  void add_pairs(std::vector<Pair>& pairs) {
    elect_zone();
    std::erase_if(open_, [&](std::size_t edge) {
      const std::vector<Sent> near =
          edges_[edge].exact ? fitting(edge, same_moment) : std::vector<Sent>();
      if (near.size() == 1) pairs.push_back({edge, *taken_.insert(near[0]).first});
      return near.size() == 1;
    });
    // Those that ran the same statement are paired in the order of their arrival.
    for (std::size_t i = 0; i < open_.size(); ++i) {
      const std::vector<Sent> near = fitting(open_[i], max_skew);
      if (near.empty()) continue;
      const auto rest = std::span(open_).subspan(i, std::min(open_.size() - i, max_compared));
      const auto alike = std::ranges::count_if(rest, [&](std::size_t other) {
        return since(other) - since(open_[i]) <= max_skew &&
               edges_[other].waiter.client.statement == edges_[open_[i]].waiter.client.statement;
      });
      pairs.push_back({open_[i], *taken_.insert(near[0]).first, alike == std::ssize(near)});
    }
  }

 private:
  [[nodiscard]] Micros since(std::size_t edge) const {
    return edges_[edge].waiter.since.value_or(Micros{});
  }

  /// An error that was logged alone shows only when its wait ended.
  [[nodiscard]] bool fits(std::size_t edge, const Sent& sent, Micros zone, Micros margin) const {
    const Micros start = since(edge) + zone;
    const AppStatement& statement = sent.statement();
    const bool in_time =
        sent.transaction->only_error
            ? statement.end >= edges_[edge].until() + zone - margin && statement.end <= start + 1min
            : abs(statement.start - start) <= margin;
    return in_time && can_be(edges_[edge].waiter.client, statement);
  }

  void elect_zone() {
    std::map<Micros, std::size_t> votes;
    for (std::size_t i = 0; i < open_.size(); i += (open_.size() / 32) + 1) {
      std::set<Micros> zones;
      for (const Sent& sent : slow_) {
        const Micros zone = nearest_zone(sent.start() - since(open_[i]));
        if (abs(zone) <= 26h && !zones.contains(zone) && fits(open_[i], sent, zone, max_skew))
          ++votes[*zones.insert(zone).first];
      }
    }
    if (votes.empty()) return;
    zone_ = std::ranges::max_element(votes, {}, [](const auto& vote) {
              return std::pair(vote.second, -abs(vote.first));
            })->first;
  }

  [[nodiscard]] std::vector<Sent> fitting(std::size_t edge, Micros margin) const {
    std::vector<Sent> found;
    const Micros start = since(edge) + zone_;
    for (auto sent = std::ranges::lower_bound(slow_, start - margin, {}, &Sent::start);
         sent != slow_.end() && sent->start() <= start + 1min && found.size() < max_compared;
         ++sent) {
      if (!taken_.contains(*sent) && fits(edge, *sent, zone_, margin)) found.push_back(*sent);
    }
    return found;
  }

  const std::vector<WaitEdge>& edges_;
  std::vector<std::size_t> open_;
  std::vector<Sent> slow_;
  std::set<Sent> taken_;
  Micros zone_{};
};

}  // namespace

std::vector<Pair> pair_waiters(const linking::Activity& activity, const HolderFinder& holders,
                               const std::vector<WaitEdge>& edges, const std::vector<Sent>& slow) {
  // Windows on a large log overlap, so a line can come again.
  std::map<std::pair<std::string_view, std::size_t>, Sent> by_line;
  for (const Sent& sent : slow)
    by_line.emplace(std::pair(sent.statement().source.file, sent.statement().source.line), sent);
  const auto is_read_here = [&](std::string_view file) {
    return std::ranges::any_of(activity.instances, [&](const linking::Instance& instance) {
      return has(instance.files, file);
    });
  };
  std::vector<Pair> pairs;
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    for (const Source& line : edges[i].lines) {
      if (const auto again = by_line.extract({line.file, line.line}))
        pairs.push_back({i, again.mapped()});
    }
    if (std::ranges::any_of(edges[i].logs, is_read_here)) continue;
    if (const auto sent = on_its_thread(activity, holders, edges[i].waiter)) {
      pairs.push_back({i, *sent});
    } else if (edges[i].waiter.since) {
      open.push_back(i);
    }
  }
  std::vector<Sent> left;
  for (const auto& [line, sent] : by_line) {
    if (sent.transaction->server_thread == 0) left.push_back(sent);
  }
  TimePairer(edges, std::move(open), std::move(left)).add_pairs(pairs);
  return pairs;
}

const AppTransaction* logged_again(const linking::Activity& activity, const std::string& statement,
                                   Micros time) {
  std::multimap<Micros, const AppTransaction*> near;
  for (const AppTransaction& transaction : activity.transactions) {
    if (transaction.server_thread != 0) continue;
    for (const AppStatement& sent : transaction.statements) {
      const Micros apart = apart_but_for_zone(sent.start, time);
      if (apart <= max_skew && !sent.sql.empty() && can_be({.statement = statement}, sent))
        near.emplace(apart, &transaction);
    }
  }
  if (near.empty()) return nullptr;
  const bool stands_out = near.size() == 1 || (near.begin()->first <= same_moment &&
                                               std::next(near.begin())->first > same_moment);
  return stands_out ? near.begin()->second : nullptr;
}

}  // namespace unknot::waits
