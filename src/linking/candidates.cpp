#include "linking/candidates.hpp"

#include "model/text.hpp"
#include "sql/outline.hpp"

namespace unknot::linking {
namespace {

using namespace std::chrono_literals;
using locking::PlannedStatement;

/// A blocked INSERT has written its row already, unless it is the row itself that waits.
bool counts_own_row(const Transaction& side, const sql::Statement& blocked) {
  const bool past_the_row = side.waits_for && !side.waits_for->on_clustered_index() &&
                            side.waits_for->kind != LockKind::table;
  return past_the_row && (blocked.inserts() || side.operation == "updating or deleting");
}

/// Whether it makes one search, for one value of each column.
bool seeks_one_key(const PlannedStatement& statement) {
  const sql::Statement& tree = statement.tree();
  return sql::has_only_equalities(tree) &&
         sql::equalities_of(tree).size() == sql::where_columns_of(tree).size();
}

/// A statement that has only begun has changed nothing, so an earlier one must have.
bool has_done_too_little(std::span<const PlannedStatement> statements, const Transaction& side) {
  return side.undo_entries > 0 && side.operation == "starting index read" &&
         std::ranges::all_of(statements.first(statements.size() - 1),
                             [](const PlannedStatement& earlier) {
                               return earlier.tree().verb == sql::Verb::select;
                             }) &&
         seeks_one_key(statements.back());
}

}  // namespace

LogCandidate candidate_at(const Activity& activity, Place place, Span moment) {
  const AppTransaction& transaction = activity.transactions[place.transaction];
  const bool stopped = is_last(transaction, place.position) && transaction.ending != Ending::commit;
  return {
      .place = place, .moment = moment, .died = stopped && transaction.error, .stopped = stopped};
}

void weigh_undo(const Activity& activity, const Transaction& side, LogCandidate& candidate) {
  const AppTransaction& transaction = activity.transactions[candidate.place.transaction];
  if (transaction.only_error || !side.lock_structs) return;
  const std::vector<PlannedStatement>& statements = activity.planned(candidate.place.transaction);
  const std::size_t blocked = candidate.place.position;
  const auto rows_written = [&](std::size_t i) -> std::uint64_t {
    if (!statements[i].tree().writes() || transaction.statements[i].met_duplicate) return 0;
    return std::max<std::uint64_t>(statements[i].tree().rows.size(), 1);
  };
  std::uint64_t written = counts_own_row(side, statements[blocked].tree()) ? 1 : 0;
  for (std::size_t i = candidate.first; i < blocked; ++i) written += rows_written(i);

  // What ended before the transaction began, or is more than it wrote, was committed on its own.
  const Micros began =
      candidate.moment.from - std::chrono::seconds(side.active_seconds.value_or(3600) + 1);
  for (; candidate.first < blocked; ++candidate.first) {
    const bool too_early = transaction.statements[candidate.first].end < began - 1s;
    const bool too_many = written > side.undo_entries && !transaction.start_certain;
    if (!too_early && !too_many) break;
    written -= rows_written(candidate.first);
  }
  // Nothing says how far a statement had got, if it has many rows or no text.
  candidate.counted =
      !transaction.statements[blocked].sql.empty() && statements[blocked].tree().rows.size() < 2;
  candidate.counted_right = candidate.counted && written == side.undo_entries;
}

std::vector<PlannedStatement> statements_of(const Activity& activity,
                                            const LogCandidate& candidate) {
  std::vector<PlannedStatement> statements;
  if (const auto earlier = activity.transactions[candidate.place.transaction].resumes;
      earlier && candidate.resumed)
    statements = activity.planned(*earlier);
  const auto own = std::span(activity.planned(candidate.place.transaction))
                       .first(candidate.place.position + 1)
                       .subspan(candidate.first);
  statements.insert(statements.end(), own.begin(), own.end());
  return statements;
}

CandidateFinder::CandidateFinder(const Activity& activity, const StatementIndex& index,
                                 const Clocks& clocks)
    : activity_(activity), index_(index), clocks_(clocks) {
  for (const AppTransaction& transaction : activity.transactions) {
    if (!transaction.error) continue;
    digests_with_errors_.emplace(transaction.instance,
                                 sql::signature_of(transaction.statements.back().sql).digest);
  }
}

void CandidateFinder::learn_undo(const LogCandidate& sure) {
  if (!sure.counted) return;
  for (const std::string& digest : write_digests(sure)) {
    UndoRecord& record = undo_records_[digest];
    ++(sure.counted_right ? record.agreed : record.differed);
    record.differed_in_victim |= sure.died && !sure.counted_right;
  }
}

/// A victim with its error is beyond doubt; a few of the others may be chance matches.
CandidateFinder::Trust CandidateFinder::trust_in_undo(const LogCandidate& candidate) const {
  if (!candidate.counted || undo_records_.empty()) return Trust::none;
  Trust trust = Trust::full;
  for (const std::string& digest : write_digests(candidate)) {
    const auto found = undo_records_.find(digest);
    const UndoRecord record = found == undo_records_.end() ? UndoRecord{} : found->second;
    if (record.differed_in_victim || 4 * record.differed > record.agreed) return Trust::none;
    if (record.agreed < 4) trust = Trust::hint;
  }
  return trust;
}

std::vector<Place> CandidateFinder::near_in_time(const Report& report, const Places& places) const {
  if (places->size() < StatementIndex::hot_places || !report.time) return *places;
  const auto [known, is_new] = timetables_.try_emplace(places);
  for (const Place& place : is_new ? std::span(*places) : std::span<const Place>()) {
    const Span running = running_time(activity_, place);
    Timetable& table = known->second[activity_.transactions[place.transaction].instance];
    table.starts.emplace(running.from, place);
    table.longest = std::max(table.longest, running.to - running.from);
  }
  std::set<Place> near;
  for (const auto& [instance, table] : known->second) {
    for (const Span& moment : clocks_.moments(report, instance)) {
      for (auto start = table.starts.lower_bound(moment.from - table.longest);
           start != table.starts.end() && start->first <= moment.to; ++start)
        near.insert(start->second);
    }
  }
  if (places.use_count() == 2) timetables_.erase(known);  // The index has not kept this list.
  return {near.begin(), near.end()};
}

std::vector<LogCandidate> CandidateFinder::in_time(const Report& report,
                                                   const Transaction& side) const {
  std::vector<LogCandidate> candidates;
  for (const Place& place : near_in_time(report, index_.find(side))) {
    const AppTransaction& transaction = activity_.transactions[place.transaction];
    const Span moment =
        clocks_.moment(report, transaction.instance, running_time(activity_, place));
    // Only a statement that failed goes without its text.
    const bool failed =
        transaction.only_error || transaction.statements[place.position].sql.empty();
    if (moment.empty() || (failed && report.victim.value_or(side.number) != side.number)) continue;
    LogCandidate candidate = candidate_at(activity_, place, moment);
    candidate.shift = clocks_.shift(report, transaction.instance);
    weigh_undo(activity_, side, candidate);
    candidates.push_back(candidate);
  }
  return candidates;
}

std::vector<std::string> CandidateFinder::write_digests(const LogCandidate& candidate) const {
  std::vector<std::string> digests;
  const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
  for (std::size_t i = candidate.first; i <= candidate.place.position && !transaction.only_error;
       ++i) {
    if (!activity_.planned(candidate.place.transaction)[i].tree().writes()) continue;
    add_once(
        digests,
        activity_.planned(candidate.place.transaction)[i].statement.shared()->signature.digest);
  }
  return digests;
}

/// A statement that has run once has its locks, and cannot wait for them again.
bool CandidateFinder::repeats_itself(const LogCandidate& candidate) const {
  const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
  const PlannedStatement& blocked =
      activity_.planned(candidate.place.transaction)[candidate.place.position];
  if (!transaction.start_certain || !sql::has_only_equalities(blocked.tree()) ||
      blocked.statement.shared()->bindings.empty())
    return false;
  const auto earlier =
      std::span(transaction.statements).first(candidate.place.position).subspan(candidate.first);
  return std::ranges::find(earlier, transaction.statements[candidate.place.position].sql,
                           &AppStatement::sql) != earlier.end();
}

std::vector<LogCandidate> CandidateFinder::find(const Report& report,
                                                const Transaction& side) const {
  const std::optional<WantedLock> held = lock_awaited_of(activity_, report, side);
  const std::vector<WantedLock> known_held = locks_known_held(activity_, report, side);
  std::vector<LogCandidate> kept;
  for (LogCandidate candidate : in_time(report, side)) {
    const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
    const bool other_thread = candidate.died && transaction.error->server_thread &&
                              side.thread_id && transaction.error->server_thread != side.thread_id;
    std::vector<PlannedStatement> statements = statements_of(activity_, candidate);
    if (transaction.resumes && held && candidate.first == 0 &&
        !holding(statements, *held).statement) {
      LogCandidate longer = candidate;
      longer.resumed = true;
      longer.counted = longer.counted_right = false;
      if (holding(statements_of(activity_, longer), *held).certainty == Certainty::yes)
        statements = statements_of(activity_, candidate = longer);
    }
    const Trust trust = trust_in_undo(candidate);
    if (other_thread || (trust == Trust::full && !candidate.counted_right) ||
        !can_hold_all(statements, known_held) ||
        (transaction.start_certain && has_done_too_little(statements, side)) ||
        repeats_itself(candidate)) {
      continue;
    }
    if (held) candidate.holding = holding(statements, *held);
    candidate.undo_agrees = candidate.counted_right && trust != Trust::none;
    kept.push_back(candidate);
  }
  return kept;
}

bool CandidateFinder::would_log_error(const LogCandidate& candidate) const {
  const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
  return !transaction.thread.empty() &&
         digests_with_errors_.contains(
             {transaction.instance,
              sql::signature_of(transaction.statements[candidate.place.position].sql).digest});
}

}  // namespace unknot::linking
