#include "waits/wait_finder.hpp"

#include <map>

#include "model/text.hpp"
#include "waits/from_logs.hpp"
#include "waits/snapshots.hpp"

namespace unknot::waits {

using namespace std::chrono_literals;

WaitFinder::WaitFinder(std::vector<Snapshot> snapshots, Servers& servers,
                       const locking::LockModel& model)
    : servers_(servers) {
  std::erase_if(snapshots, [](const Snapshot& snapshot) { return snapshot.sessions().empty(); });
  for (const Snapshot& snapshot : snapshots) servers.add(snapshot);
  std::map<Servers::Id, std::vector<Snapshot>> by_server;
  for (Snapshot& snapshot : snapshots) {
    const Servers::Id server = servers.of(snapshot.sessions()[0].source.file);
    by_server[server].push_back(std::move(snapshot));
  }
  for (auto& [server, own] : by_server) append(edges_, waits_in(std::move(own), model));
}

void WaitFinder::add(const linking::Activity& activity) {
  if (is_full() || activity.instances.empty()) return;
  const bool is_a_servers =
      !activity.transactions.empty() && is_server(activity.transactions[0].logger);
  const auto others = std::ranges::stable_partition(edges_, [&](const WaitEdge& edge) {
    return !is_a_servers ||
           servers_.may_be_one(activity.instances[0].files[0], edge.waiter.client.source.file);
  });
  std::vector<WaitEdge> set_aside(std::move_iterator(others.begin()),
                                  std::move_iterator(others.end()));
  edges_.erase(others.begin(), others.end());
  add_logged_waits(activity, edges_);
  append(edges_, std::move(set_aside));
}

void WaitFinder::leave_out(const Deadlock& deadlock) {
  for (const Party& party : deadlock.parties) {
    if (!party.link) continue;
    const AppTransaction& transaction = party.link->transaction;
    const AppStatement& blocked = transaction.statements[party.link->blocked];
    if (blocked.end - blocked.start < long_wait && blocked.returned) continue;
    deadlocked_lines_.emplace(blocked.source.file, blocked.source.line);
    if (deadlock.report.time && transaction.server_thread != 0)
      deadlocked_threads_.emplace(transaction.server_thread, deadlock.report.time->wall);
  }
}

bool WaitFinder::is_of_a_deadlock(const WaitEdge& edge) const {
  if (edge.in_snapshot || edge.waiter.timed_out == true) return false;
  for (const Source& line : edge.lines) {
    if (deadlocked_lines_.contains({line.file, line.line})) return true;
  }
  const std::uint64_t thread = edge.waiter.client.thread_id.value_or(0);
  const auto next =
      deadlocked_threads_.lower_bound({thread, edge.waiter.since.value_or(Micros{}) - 1s});
  return next != deadlocked_threads_.end() && next->first == thread && next->second <= edge.until();
}

std::vector<WaitTree> WaitFinder::finish() {
  std::erase_if(edges_, [this](const WaitEdge& edge) { return is_of_a_deadlock(edge); });
  std::map<Servers::Id, std::vector<WaitEdge>> by_server;
  for (WaitEdge& edge : edges_) {
    const Servers::Id server = servers_.of(edge.waiter.client.source.file);
    by_server[server].push_back(std::move(edge));
  }
  std::vector<WaitTree> trees;
  for (auto& [server, own] : by_server) append(trees, trees_of(std::move(own)));
  return trees;
}

std::vector<WaitGroup> groups_of(const std::vector<LockWait>& waits) {
  const auto worth_of = [&](std::size_t position) {
    const LockWait& wait = waits[position];
    return std::tuple(wait.blocker.still_open, wait.blocker.evidence != Basis::unknown,
                      wait.waiters.size());
  };
  std::map<std::string_view, std::size_t> positions;
  std::vector<WaitGroup> groups;
  for (std::size_t i = 0; i < waits.size(); ++i) {
    const auto [entry, is_new] = positions.try_emplace(waits[i].fingerprint, groups.size());
    if (is_new) groups.push_back({.example = i});
    WaitGroup& group = groups[entry->second];
    if (worth_of(i) >= worth_of(group.example)) group.example = i;
    ++group.count;
    if (!group.first_seen) group.first_seen = waits[i].first().since;
    group.last_seen = std::max(group.last_seen, waits[i].first().since);
    for (const Waiter& waiter : waits[i].waiters) {
      ++group.waiters;
      group.timeouts += waiter.timed_out == true ? 1 : 0;
      group.waited += waiter.waited.value_or(Micros{});
    }
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const WaitGroup& group) {
    return std::tuple(group.count, group.waiters, group.waited);
  });
  return groups;
}

}  // namespace unknot::waits
