#include <ranges>

#include "lint/findings.hpp"
#include "lint/lock_order.hpp"
#include "model/family.hpp"
#include "workload/reasoning/cycles.hpp"

namespace unknot::lint {
namespace {

using workload::Position;
using TableEdge = TableOrder::Edge;
using Ring = std::vector<const TableEdge*>;
using TablePair = std::pair<std::uint64_t, std::uint64_t>;

const std::string& table_held(const TableEdge* edge) {
  return edge->witness.steps.front().table;
}

bool is_plain(const RowAccess& lock) {
  return lock.target->spelled_out && !lock.target->may_be_new;
}

/// Any row of a table may be the one that another wants, unless their guards keep them apart.
class TableRings {
 public:
  /// By name, so that the order of the log does not decide which ring is found.
  TableRings(const std::vector<TableEdge>& edges, const Guards& guards) : guards_(guards) {
    for (const TableEdge& edge : edges) edges_.push_back(&edge);
    std::ranges::stable_sort(edges_, {}, [](const TableEdge* edge) {
      return std::pair(family_name(table_held(edge)),
                       family_name(edge->witness.steps.back().table));
    });
  }

  /// A longer cycle counts only if it would be left once the shorter ones are mended.
  CycleList find() {
    CycleList list;
    std::map<TablePair, Crossings> crossings;
    list.is_all = workload::for_each_crossing(lockers(), rules(), [&](Position a, Position b) {
      if (a.locker < b.locker)
        add_crossing(crossings[tables_of(edges_[a.locker])], edges_[a.locker], edges_[b.locker]);
    });
    std::set<TablePair> explained;
    for (auto& [tables, own] : crossings) {
      list.found.push_back(finished(std::move(own)));
      explained.insert({tables, {tables.second, tables.first}});
    }
    drop_repeats();
    std::erase_if(edges_,
                  [&](const TableEdge* edge) { return explained.contains(tables_of(edge)); });
    add_rings(list);
    return list;
  }

 private:
  /// Between two tables.
  struct Crossings {
    Cycle cycle{};
    Ring involved{};
  };

  static TablePair tables_of(const TableEdge* edge) { return {edge->from, edge->to}; }

  using EdgesByTable = std::multimap<std::uint64_t, const TableEdge*>;

  static void forget(TablePair tables, EdgesByTable& from) {
    for (auto [at, end] = from.equal_range(tables.first); at != end;)
      at = at->second->to == tables.second ? from.erase(at) : std::next(at);
  }

  /// The shortest; empty if there is none.
  [[nodiscard]] Ring ring_from(const TableEdge* start, const EdgesByTable& from) const {
    const auto waits_for = [this](const TableEdge* a, const TableEdge* b) {
      return workload::must_wait({.type = lock_for(a->wanted)}, {.type = lock_for(b->held)}) &&
             can_meet(a, b);
    };
    const auto [own, own_end] = from.equal_range(start->from);
    if (std::none_of(own, own_end, [&](const auto& entry) { return entry.second == start; }))
      return {};
    std::map<const TableEdge*, const TableEdge*> reached_from;
    std::set<std::tuple<std::uint64_t, Use, GuardTables>> tried;
    Ring queue{start};
    for (std::size_t i = 0; i < queue.size(); ++i) {
      if (!tried.emplace(queue[i]->to, queue[i]->wanted, queue[i]->guards).second) continue;
      for (auto [at, end] = from.equal_range(queue[i]->to); at != end; ++at) {
        if (!waits_for(queue[i], at->second) || !reached_from.emplace(at->second, queue[i]).second)
          continue;
        queue.push_back(at->second);
        if (at->second != start) continue;
        Ring ring{queue[i]};
        while (ring.back() != start) ring.push_back(reached_from.at(ring.back()));
        std::ranges::reverse(ring);
        return ring;
      }
    }
    return {};
  }

  [[nodiscard]] bool can_meet(const TableEdge* waiter, const TableEdge* holder) const {
    GuardTables common = waiter->guards;
    std::erase_if(common, [&](std::uint64_t guard) { return !has(holder->guards, guard); });
    return !guards_.protect(common, waiter->wanted_family);
  }

  [[nodiscard]] std::vector<workload::Locker> lockers() const {
    std::vector<workload::Locker> all;
    all.reserve(edges_.size());
    for (const TableEdge* edge : edges_) {
      all.push_back(
          {{{.space = edge->from, .type = lock_for(edge->held), .waits = false, .certain = false},
            {.space = edge->to, .type = lock_for(edge->wanted), .certain = false}}});
    }
    return all;
  }

  [[nodiscard]] workload::SearchRules rules() const {
    return {.can_meet = [this](Position waiter, Position holder) {
      return can_meet(edges_[waiter.locker], edges_[holder.locker]);
    }};
  }

  /// A tangle has thousands, and one order ends them all: each table starts one at most.
  void add_rings(CycleList& list) const {
    EdgesByTable from;
    for (const TableEdge* edge : edges_) from.emplace(edge->from, edge);
    std::set<std::uint64_t> in_a_ring;
    for (const TableEdge* start : edges_) {
      if (in_a_ring.contains(start->from)) continue;
      const Ring ring = ring_from(start, from);
      for (const TableEdge* edge : ring) {
        forget(tables_of(edge), from);
        in_a_ring.insert(edge->from);
      }
      if (!ring.empty()) add_ring(list.found.emplace_back(), ring);
    }
  }

  /// For a ring, one code path of each edge will do.
  void drop_repeats() {
    std::set<std::tuple<TablePair, Use, Use, GuardTables>> seen;
    std::erase_if(edges_, [&](const TableEdge* edge) {
      return !seen.emplace(tables_of(edge), edge->held, edge->wanted, edge->guards).second;
    });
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

  static void add_crossing(Crossings& crossings, const TableEdge* a, const TableEdge* b) {
    constexpr std::size_t max_meetings = 4096;
    if (crossings.cycle.meetings.size() == max_meetings) return;
    add_ring(crossings.cycle, {a, b});
    add_once(crossings.involved, a);
    add_once(crossings.involved, b);
  }

  static Cycle finished(Crossings crossings) {
    Cycle& cycle = crossings.cycle;
    for (const TableEdge* edge : std::span(crossings.involved).subspan(2)) {
      cycle.count += edge->count;
      if (cycle.witnesses.size() <= max_witnesses) cycle.witnesses.push_back(edge->witness);
    }
    return std::move(cycle);
  }

  const Guards& guards_;
  Ring edges_;
};

}  // namespace

bool TableOrder::add(const Footprint& footprint) {
  std::array<const RowAccess*, max_tables> locks;  // The strongest so far on each table.
  std::size_t count = 0;
  // Even where no transaction is known, one statement holds its first table as it asks for the
  // next.
  const bool is_transaction = footprint.bounds() != Basis::unknown;
  for (const RowAccess& access : footprint.accesses()) {
    if (!access.contends() || (!is_transaction && !access.target->access.is_in_text())) continue;
    if (!is_transaction && count > 0 && locks[0]->statement != access.statement) count = 0;
    const std::span held(locks.data(), count);
    const auto own = std::ranges::find(held, access.target->shard_id, [](const RowAccess* lock) {
      return lock->target->shard_id;
    });
    if (own != held.end() && (*own)->use() >= access.use()) continue;
    for (const RowAccess* earlier : held) {
      if (earlier->target->shard_id != access.target->shard_id && access.waits() &&
          !rules_out(*earlier, access) && !add_edge(footprint, *earlier, access))
        return false;
    }
    if (own == held.end() && count == max_tables) return false;
    (own != held.end() ? *own : locks.at(count++)) = &access;
  }
  return true;
}

bool TableOrder::add_edge(const Footprint& footprint, const RowAccess& held,
                          const RowAccess& wanted) {
  const auto id_of = [&](const RowAccess& access) {
    return held.table() == wanted.table() ? access.target->shard_id : access.table();
  };
  std::uint64_t identity = 0;
  for (const RowAccess* access : {&held, &wanted})
    identity = quick_hash("", identity ^ id_of(*access)) + static_cast<unsigned>(access->use());
  for (const RowAccess* guard : footprint.guards())
    identity = quick_hash("", identity ^ guard->table());
  std::vector<std::size_t>& alike = alike_[identity];
  auto known = std::ranges::find(alike, footprint.path(),
                                 [this](std::size_t edge) { return edges_[edge].path; });
  if (known == alike.end() && alike.size() == max_paths_of_an_edge) --known;
  if (known == alike.end()) {
    if (edges_.size() == max_edges) return false;
    known = alike.insert(known, edges_.size());
    edges_.push_back({id_of(held), id_of(wanted), wanted.table(), held.use(), wanted.use(),
                      guards_before(footprint, wanted), footprint.path(),
                      edge_witness(footprint, held, wanted),
                      held.statement == wanted.statement ? Basis::logged : footprint.bounds(),
                      held.statement == wanted.statement || !is_plain(held) || !is_plain(wanted)});
  }
  ++edges_[*known].count;
  return true;
}

CycleList TableOrder::cycles(const Guards& guards) const {
  return TableRings(edges_, guards).find();
}

}  // namespace unknot::lint
