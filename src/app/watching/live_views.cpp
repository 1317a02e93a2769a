#include "app/watching/live_views.hpp"

#include <set>

#include "model/text.hpp"
#include "parsers/input.hpp"

namespace unknot::app {

std::vector<Snapshot> snapshots_with(std::vector<Snapshot> of_status, lab::Observer& observer) {
  const std::string views =
      observer.views_of_waits(std::ranges::any_of(of_status, &Snapshot::has_waits));
  append(of_status, parsers::read_string(views, "views").snapshots);
  return std::ranges::any_of(of_status, &Snapshot::has_waits) ? of_status : std::vector<Snapshot>();
}

Report as_report(const std::vector<Snapshot>& snapshots) {
  constexpr std::size_t max_threads = 1000;
  Report report;
  std::set<std::uint64_t> threads;
  for (const Snapshot& snapshot : snapshots) {
    for (const ShownSession& session : snapshot.sessions()) {
      if (session.waits_for && !session.waits_for->table.empty())
        report.transactions.push_back({.waits_for = session.waits_for});
      const bool may_block =
          !session.waits() && (session.in_transaction || !session.metadata.empty());
      if (may_block && session.id.thread != 0 && threads.size() < max_threads &&
          threads.insert(session.id.thread).second)
        report.transactions.push_back({.thread_id = session.id.thread});
    }
  }
  return report;
}

}  // namespace unknot::app
