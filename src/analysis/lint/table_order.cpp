#include <ranges>

#include "analysis/lint/findings.hpp"
#include "analysis/lint/lock_order.hpp"

namespace unknot::analysis::lint {
namespace {

using TableEdge = TableOrder::Edge;
using Ring = std::vector<const TableEdge*>;
using Tables = std::pair<std::uint64_t, std::uint64_t>;

const std::string& table_held(const TableEdge* edge) {
  return edge->witness.steps.front().table;
}

bool is_plain(const RowAccess& lock) {
  return lock.target->spelled_out && !lock.target->may_be_new;
}

class CycleFinder {
 public:
  CycleFinder(const std::vector<TableEdge>& edges, const Guards& guards) : guards_(guards) {
    for (const TableEdge& edge : edges) between_[{edge.from, edge.to}].push_back(&edge);
  }

  /// A longer cycle counts only if it would be left once the shorter ones are mended.
  std::vector<Cycle> find() {
    std::vector<Cycle> cycles;
    std::vector<Tables> explained;
    for (const auto& [tables, edges] : between_) {
      const auto back = between_.find({tables.second, tables.first});
      if (back == between_.end() || table_held(edges[0]) > table_held(back->second[0])) continue;
      if (auto cycle = cycle_of_two(edges, back->second)) {
        cycles.push_back(std::move(*cycle));
        explained.insert(explained.end(), {tables, back->first});
      }
    }
    for (const Tables& tables : explained) between_.erase(tables);
    drop_dead_ends();
    for (const Ring& ring : longer_rings()) add_ring(cycles.emplace_back(), ring);
    return cycles;
  }

 private:
  /// Whether the transaction of `waiter` can be kept waiting by that of `holder`.
  [[nodiscard]] bool can_wait(const TableEdge& waiter, const TableEdge& holder) const {
    GuardTables common = waiter.guards;
    std::erase_if(common, [&](std::uint64_t guard) { return !has(holder.guards, guard); });
    return (waiter.wanted == Use::exclusive || holder.held == Use::exclusive) &&
           !guards_.protect(common, waiter.to);
  }

  static void add_ring(Cycle& cycle, const Ring& ring) {
    Meeting meeting;
    for (const TableEdge* edge : ring) meeting.insert(edge->path);
    cycle.meetings.insert(meeting);
    const bool indirect = std::ranges::any_of(ring, &TableEdge::indirect);
    if (!indirect) cycle.direct_meetings.insert(meeting);
    cycle.indirect = cycle.direct_meetings.empty();
    if (!cycle.tables.empty()) return;
    for (const TableEdge* edge : ring) {
      cycle.tables.push_back(table_held(edge));
      cycle.witnesses.push_back(edge->witness);
      cycle.count += edge->count;
      cycle.transaction = std::max(cycle.transaction, edge->transaction);
    }
  }

  [[nodiscard]] std::optional<Cycle> cycle_of_two(const Ring& forth, const Ring& back) const {
    constexpr std::size_t max_meetings = 256;
    Cycle cycle;
    Ring involved;
    for (const TableEdge* a : forth) {
      for (const TableEdge* b : back) {
        if (cycle.meetings.size() == max_meetings || !can_wait(*a, *b) || !can_wait(*b, *a))
          continue;
        add_ring(cycle, {a, b});
        add_once(involved, a);
        add_once(involved, b);
      }
    }
    if (involved.empty()) return std::nullopt;
    for (const TableEdge* edge : std::span(involved).subspan(2)) {
      cycle.count += edge->count;
      if (cycle.witnesses.size() <= max_witnesses) cycle.witnesses.push_back(edge->witness);
    }
    return cycle;
  }

  /// Where there is no cycle this leaves nothing to search.
  void drop_dead_ends() {
    for (bool dropped = true; dropped;) {
      std::set<std::uint64_t> held;
      std::set<std::uint64_t> wanted;
      for (const Tables& tables : between_ | std::views::keys) {
        held.insert(tables.first);
        wanted.insert(tables.second);
      }
      dropped = std::erase_if(between_, [&](const auto& entry) {
                  return !wanted.contains(entry.first.first) || !held.contains(entry.first.second);
                }) > 0;
    }
  }

  std::vector<Ring> longer_rings() {
    Ring starts;
    for (const Ring& edges : between_ | std::views::values) append(starts, edges);
    std::ranges::stable_sort(starts, {}, [](const TableEdge* edge) {
      return std::tie(table_held(edge), edge->witness.steps.back().table);
    });
    std::vector<Ring> rings;
    for (const TableEdge* start : starts) {
      if (!between_.contains({start->from, start->to})) continue;
      const Ring ring = shortest_ring(*start);
      for (const TableEdge* edge : ring) between_.erase({edge->from, edge->to});
      if (!ring.empty()) rings.push_back(ring);
    }
    return rings;
  }

  [[nodiscard]] Ring shortest_ring(const TableEdge& start) const {
    std::map<std::uint64_t, const TableEdge*> reached_by{{start.to, &start}};
    for (std::deque<const TableEdge*> queue{&start}; !queue.empty(); queue.pop_front()) {
      const TableEdge& waiter = *queue.front();
      for (const TableEdge* next : edges_from(waiter.to)) {
        const bool closes = next->to == start.from;
        if (!can_wait(waiter, *next) || (closes && !can_wait(*next, start))) continue;
        if (!closes) {
          if (reached_by.emplace(next->to, next).second) queue.push_back(next);
          continue;
        }
        Ring ring{next};
        while (ring.back() != &start) ring.push_back(reached_by.at(ring.back()->from));
        return {ring.rbegin(), ring.rend()};
      }
    }
    return {};
  }

  [[nodiscard]] Ring edges_from(std::uint64_t table) const {
    Ring edges;
    for (auto at = between_.lower_bound({table, 0});
         at != between_.end() && at->first.first == table; ++at)
      append(edges, at->second);
    return edges;
  }

  const Guards& guards_;
  std::map<Tables, Ring> between_;
};

}  // namespace

bool TableOrder::add(const Footprint& footprint) {
  std::array<const RowAccess*, max_tables> locks{};  // The strongest so far on each table.
  std::size_t count = 0;
  for (const RowAccess& access : footprint.accesses()) {
    if (!access.contends()) continue;
    const std::span held(locks.data(), count);
    const auto own = std::ranges::find(held, access.table(), &RowAccess::table);
    if (own != held.end() && (*own)->use() >= access.use()) continue;
    for (const RowAccess* earlier : held) {
      if (earlier->table() != access.table() && access.waits() &&
          !add_edge(footprint, *earlier, access))
        return false;
    }
    if (own == held.end() && count == max_tables) return false;
    (own != held.end() ? *own : locks.at(count++)) = &access;
  }
  return true;
}

bool TableOrder::add_edge(const Footprint& footprint, const RowAccess& held,
                          const RowAccess& wanted) {
  std::uint64_t identity = footprint.path();
  for (const RowAccess* access : {&held, &wanted})
    identity = quick_hash("", identity ^ access->table()) + static_cast<unsigned>(access->use());
  for (const RowAccess* guard : footprint.guards())
    identity = quick_hash("", identity ^ guard->table());
  auto known = positions_.find(identity);
  if (known == positions_.end()) {
    if (edges_.size() == max_edges) return false;
    known = positions_.emplace(identity, edges_.size()).first;
    edges_.push_back({held.table(), wanted.table(), held.use(), wanted.use(),
                      guards_before(footprint, wanted), footprint.path(),
                      edge_witness(footprint, held, wanted), footprint.transaction().bounds,
                      held.statement == wanted.statement || !is_plain(held) || !is_plain(wanted)});
  }
  ++edges_[known->second].count;
  return true;
}

std::vector<Cycle> TableOrder::cycles(const Guards& guards) const {
  return CycleFinder(edges_, guards).find();
}

}  // namespace unknot::analysis::lint
