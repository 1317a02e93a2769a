#include "analysis/linking/candidates.hpp"

#include "analysis/cycle/graph.hpp"

namespace unknot::analysis {
namespace {

using namespace std::chrono_literals;

std::uint64_t rows_written(const sql::Statement& statement) {
  return statement.writes() ? std::max<std::uint64_t>(statement.rows.size(), 1) : 0;
}

/// A blocked INSERT has written its row already, unless it is the row itself that waits.
bool counts_own_row(const Transaction& side, const sql::Statement& blocked) {
  const bool past_the_row = side.waits_for && !side.waits_for->on_clustered_index() &&
                            side.waits_for->kind != LockKind::table;
  return past_the_row && (blocked.inserts() || side.operation == "updating or deleting");
}

}  // namespace

std::optional<Row> row_held_by(const Report& report, const Transaction& side) {
  for (const Transaction& waiter : report.transactions) {
    if (next_in_ring(report, waiter) != &side || !waiter.waits_for) continue;
    Row row = row_of(*waiter.waits_for, sql::parse_statement(waiter.statement.value_or("")));
    const Lock* blocker = blocking_lock(waiter, side);
    row.shared_by_holder =
        blocker != nullptr ? blocker->mode == LockMode::shared : same_awaited_target(waiter, side);
    return row;
  }
  return std::nullopt;
}

CandidateFinder::CandidateFinder(const Activity& activity, const std::vector<Deadlock>& deadlocks,
                                 const StatementIndex& index, const Clocks& clocks)
    : activity_(activity), index_(index), clocks_(clocks) {
  for (const AppTransaction& transaction : activity.transactions) {
    if (!transaction.error) continue;
    shapes_with_errors_.emplace(transaction.instance,
                                sql::signature_of(transaction.statements.back().sql).shape);
  }
  for (const Deadlock& deadlock : deadlocks) {
    const Transaction* victim = deadlock.report.find(deadlock.report.victim.value_or(0));
    if (victim == nullptr || !deadlock.report.time) continue;
    std::vector<Candidate> sure = in_time(deadlock.report, *victim);
    std::erase_if(sure, [](const Candidate& candidate) { return !candidate.died; });
    if (sure.size() != 1) continue;
    for (std::string& shape : write_shapes(sure[0])) {
      (sure[0].undo_agrees ? one_row_shapes_ : suspect_shapes_).insert(std::move(shape));
    }
  }
}

std::vector<Candidate> CandidateFinder::in_time(const Report& report,
                                                const Transaction& side) const {
  std::vector<Candidate> candidates;
  for (const Place& place : index_.find(side)) {
    const AppTransaction& transaction = activity_.transactions[place.transaction];
    Candidate candidate{
        .place = place,
        .moment = clocks_.moment(report, transaction.instance, running_time(activity_, place))};
    if (candidate.moment.empty()) continue;
    candidate.stopped =
        is_last(transaction, place.position) && transaction.ending != Ending::commit;
    candidate.died = candidate.stopped && transaction.error;
    if (transaction.only_error && report.victim.value_or(side.number) != side.number) continue;
    weigh_undo(side, candidate);
    candidates.push_back(candidate);
  }
  return candidates;
}

void CandidateFinder::weigh_undo(const Transaction& side, Candidate& candidate) const {
  const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
  if (transaction.only_error || !side.lock_structs) return;
  const std::vector<sql::Statement>& statements = activity_.parsed(candidate.place.transaction);
  const std::size_t blocked = candidate.place.position;
  std::uint64_t written = counts_own_row(side, statements[blocked]) ? 1 : 0;
  for (std::size_t i = 0; i < blocked; ++i) written += rows_written(statements[i]);

  // What ended before the transaction began, or is more than it wrote, was committed on its own.
  const Micros began =
      candidate.moment.from - std::chrono::seconds(side.active_seconds.value_or(3600) + 1);
  for (; candidate.first < blocked; ++candidate.first) {
    const bool too_early = transaction.statements[candidate.first].end < began - 1s;
    const bool too_many = written > side.undo_entries && !transaction.start_certain;
    if (!too_early && !too_many) break;
    written -= rows_written(statements[candidate.first]);
  }
  candidate.undo_agrees = written == side.undo_entries;
}

std::vector<std::string> CandidateFinder::write_shapes(const Candidate& candidate) const {
  std::vector<std::string> shapes;
  const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
  for (std::size_t i = candidate.first; i <= candidate.place.position && !transaction.only_error;
       ++i) {
    if (!activity_.parsed(candidate.place.transaction)[i].writes()) continue;
    shapes.push_back(sql::signature_of(transaction.statements[i].sql).shape);
  }
  return shapes;
}

/// A statement that has run once has its locks, and cannot wait for them again.
bool CandidateFinder::repeats_itself(const Candidate& candidate) const {
  const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
  const sql::Statement& blocked =
      activity_.parsed(candidate.place.transaction)[candidate.place.position];
  if (!transaction.start_certain || !blocked.only_equalities || blocked.bindings().empty())
    return false;
  const auto earlier =
      std::span(transaction.statements).first(candidate.place.position).subspan(candidate.first);
  return std::ranges::find(earlier, transaction.statements[candidate.place.position].sql,
                           &AppStatement::sql) != earlier.end();
}

std::vector<Candidate> CandidateFinder::find(const Report& report, const Transaction& side) const {
  const std::optional<Row> held = row_held_by(report, side);
  // In the old layout a hidden third transaction may hold what the second waits for.
  const bool must_hold = report.layout != Layout::last_hop || side.number != 1;
  std::vector<Candidate> kept;
  for (Candidate candidate : in_time(report, side)) {
    const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
    const auto thread =
        candidate.died && transaction.error ? transaction.error->server_thread : std::nullopt;
    if (thread && side.thread_id && thread != side.thread_id) continue;
    if (held) {
      const std::span statements(activity_.parsed(candidate.place.transaction));
      candidate.holding =
          holding(statements.first(candidate.place.position + 1).subspan(candidate.first), *held);
      if (candidate.holding.statement) *candidate.holding.statement += candidate.first;
    }
    const std::vector<std::string> shapes = write_shapes(candidate);
    const bool suspect = std::ranges::any_of(
        shapes, [&](const auto& shape) { return suspect_shapes_.contains(shape); });
    const bool countable = !suspect && !shapes.empty() && side.lock_structs &&
                           std::ranges::all_of(shapes, [&](const auto& shape) {
                             return one_row_shapes_.contains(shape);
                           });
    if ((countable && !candidate.undo_agrees) ||
        (must_hold && candidate.holding.reach == Reach::no) || repeats_itself(candidate)) {
      continue;
    }
    candidate.undo_agrees &= !suspect;
    kept.push_back(candidate);
  }
  return kept;
}

bool CandidateFinder::would_log_error(const Candidate& candidate) const {
  const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
  return !transaction.thread.empty() &&
         shapes_with_errors_.contains(
             {transaction.instance,
              sql::signature_of(transaction.statements[candidate.place.position].sql).shape});
}

}  // namespace unknot::analysis
