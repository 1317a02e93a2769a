#include "waits/trees.hpp"

#include <map>
#include <ranges>

#include "model/text.hpp"

namespace unknot::waits {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t none = SIZE_MAX;

std::string identity_key(const Client& client) {
  if (client.thread_id) return "thread " + std::to_string(*client.thread_id);
  if (!client.trx_id.empty()) return "trx " + client.trx_id;
  return client.trace.empty() ? "" : "trace " + client.trace;
}

/// Those whose blocker is unknown are put together by table.
std::string holder_of(const WaitEdge& edge) {
  if (edge.holder.evidence == Basis::unknown) return "table " + edge.waiter.table;
  const std::string name = identity_key(edge.holder.client);
  return name.empty() ? to_string(edge.holder.took_lock_source) : name;
}

/// `until` is on the clock of `a`.
bool overlap(const WaitEdge& a, Micros until, const WaitEdge& b) {
  if (!a.waiter.since || !b.waiter.since) return true;
  const Micros zone =
      a.clock == b.clock ? Micros{} : nearest_zone(*b.waiter.since - *a.waiter.since);
  const Micros margin = a.exact && b.exact ? Micros{} : 2s;
  return *b.waiter.since - zone <= until + margin && *a.waiter.since <= b.until() - zone + margin;
}

bool have_one_holder(const WaitEdge& first, Micros until, const WaitEdge& next) {
  const Blocker& a = first.holder;
  const Blocker& b = next.holder;
  if (!a.client.trx_id.empty() && !b.client.trx_id.empty())
    return a.client.trx_id == b.client.trx_id;
  return (a.took_lock_source.line != 0 && a.took_lock_source == b.took_lock_source) ||
         overlap(first, until, next);
}

/// Another server, or the same one after a restart, gives out the same thread ids.
bool may_be_one(const Client& a, const Client& b) {
  return a.trx_id.empty() || b.trx_id.empty() || a.trx_id == b.trx_id;
}

/// For each, the wait of its holder, if that is waiting too.
std::vector<std::size_t> parents_of(const std::vector<WaitEdge>& edges) {
  std::multimap<std::string, std::size_t> by_waiter;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    by_waiter.emplace(identity_key(edges[i].waiter.client), i);
    by_waiter.emplace(to_string(edges[i].waiter.client.source), i);
  }
  std::vector<std::size_t> parents(edges.size(), none);
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [first, last] = by_waiter.equal_range(holder_of(edges[i]));
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const WaitEdge& other = edges[entry.second];
      return entry.second != i && may_be_one(other.waiter.client, edges[i].holder.client) &&
             overlap(other, other.until(), edges[i]);
    });
    if (found != last && !edges[i].deadlock) parents[i] = found->second;
  }
  return parents;
}

/// With deadlock detection off, a cycle waits until it times out. It is cut where it was met.
void cut_cycles(std::vector<std::size_t>& parents) {
  std::vector<std::size_t> reached_from(parents.size(), none);
  for (std::size_t start = 0; start < parents.size(); ++start) {
    std::size_t at = start;
    for (; at != none && reached_from[at] == none; at = parents[at]) reached_from[at] = start;
    if (at != none && reached_from[at] == start) parents[at] = none;
  }
}

void add_depth_first(std::size_t root, const std::vector<WaitEdge>& edges,
                     const std::vector<std::vector<std::size_t>>& children, LockWait& wait) {
  std::vector<std::pair<std::size_t, std::optional<std::size_t>>> stack{{root, std::nullopt}};
  while (!stack.empty()) {
    const auto [at, behind] = stack.back();
    stack.pop_back();
    for (const std::size_t child : std::views::reverse(children[at]))
      stack.emplace_back(child, wait.waiters.size());
    wait.waiters.emplace_back(edges[at].waiter).behind = behind;
  }
}

auto worth_of(const Blocker& blocker) {
  return std::tuple(!blocker.took_lock.empty(), !blocker.client.trace.empty(),
                    blocker.evidence == Basis::logged, blocker.open_for, !blocker.others.empty());
}

}  // namespace

std::vector<WaitTree> trees_of(std::vector<WaitEdge> edges) {
  std::ranges::stable_sort(edges, {}, [](const WaitEdge& edge) {
    return std::tuple(edge.waiter.since, -edge.waiter.waited.value_or(Micros{}),
                      edge.waiter.client.thread_id);
  });
  std::vector<std::size_t> parents = parents_of(edges);
  cut_cycles(parents);
  std::vector<std::vector<std::size_t>> children(edges.size());
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (parents[i] != none) children[parents[i]].push_back(i);
  }
  struct Latest {
    std::size_t tree = 0;
    const WaitEdge* first = nullptr;
    Micros until{};
  };
  std::map<std::string, Latest> latest;
  std::vector<WaitTree> trees;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const WaitEdge& edge = edges[i];
    if (parents[i] != none) continue;
    Latest& known = latest[holder_of(edge)];
    if (known.first == nullptr || !have_one_holder(*known.first, known.until, edge)) {
      known = {trees.size(), &edge};
      trees.push_back({{.blocker = edge.holder}});
    }
    known.until = std::max(known.until, edge.until());
    WaitTree& tree = trees[known.tree];
    if (edge.deadlock ||
        (!tree.wait.deadlock && worth_of(edge.holder) > worth_of(tree.wait.blocker)))
      tree.wait.blocker = edge.holder;
    tree.wait.deadlock |= edge.deadlock;
    append(tree.errors, edge.errors);
    add_depth_first(i, edges, children, tree.wait);
  }
  return trees;
}

}  // namespace unknot::waits
