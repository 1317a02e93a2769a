#include "app/taken_locks.hpp"

#include "cycle/keys.hpp"
#include "model/text.hpp"
#include "parsers/input.hpp"
#include "story/wording.hpp"

namespace unknot::app {
namespace {

bool is_alike(const auto& a, const TakenLock& b) {
  return a.table == b.table && a.index == b.index && a.mode == b.mode && a.kind == b.kind;
}

/// The end of a page has no record, so a next-key lock there is a gap lock.
bool is_predicted(const TakenLock& taken, const std::vector<ListedLock>& expected) {
  TakenLock with_record = taken;
  if (has(taken.keys, TakenLock::end_of_page)) with_record.kind = LockKind::next_key;
  return std::ranges::any_of(expected, [&](const ListedLock& lock) {
    return is_alike(lock, taken) || is_alike(lock, with_record);
  });
}

/// As performance_schema has it: the values of a secondary entry end in the primary key.
std::string key_text(const Record& record, const Lock& lock) {
  if (record.heap_no == Record::supremum) return std::string(TakenLock::end_of_page);
  if (!record.key) return "";
  std::vector<KeyPart> parts = record.key->parts;
  if (!lock.on_clustered_index() && !record.writer()) append(parts, record.key->rest);
  for (KeyPart& part : parts) part.column.clear();
  return story::describe_key(parts);
}

}  // namespace

void LockRecorder::begin(Isolation isolation) {
  probe_.begin(isolation);
  held_.clear();
}

ServerRun LockRecorder::run(const std::string& statement, const std::vector<ListedLock>& expected) {
  lab::LocksHeld now = probe_.run(statement);
  append(now.listed, locks_in(now.status));
  ServerRun result{.error = std::move(now.error)};
  for (TakenLock& lock : now.listed) {
    if (!held_.emplace(lock.table, lock.index, lock.mode, lock.kind, lock.keys).second) continue;
    lock.predicted = is_predicted(lock, expected);
    const auto group = std::ranges::find_if(result.locks, [&](const TakenLock& other) {
      return is_alike(other, lock) && other.predicted == lock.predicted;
    });
    if (group == result.locks.end()) {
      result.locks.push_back(std::move(lock));
    } else {
      append(group->keys, lock.keys);
    }
  }
  return result;
}

std::vector<TakenLock> LockRecorder::locks_in(const std::string& status) {
  Report report{.transactions = {{}}};
  for (const Snapshot& snapshot : parsers::read_string(status, "status").snapshots) {
    missed_some_ |= !snapshot.all_locks;
    for (const ShownSession& session : snapshot.sessions())
      append(report.transactions[0].holds, session.holds);
  }
  cycle::decode_keys(report, catalog_);
  std::vector<TakenLock> taken;
  for (const Lock& lock : report.transactions[0].holds) {
    if (lock.table == lab::LockProbe::own_table) continue;
    if (lock.kind == LockKind::table) taken.push_back({lock.table, "", lock.mode, lock.kind});
    for (const Record& record : lock.records) {
      const bool at_end = record.heap_no == Record::supremum && lock.kind == LockKind::next_key;
      taken.push_back({lock.table,
                       lock.index.value_or(""),
                       lock.mode,
                       at_end ? LockKind::gap : lock.kind,
                       {key_text(record, lock)}});
    }
  }
  return taken;
}

}  // namespace unknot::app
