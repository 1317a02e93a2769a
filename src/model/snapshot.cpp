#include "model/snapshot.hpp"

#include "model/text.hpp"

namespace unknot {
namespace {

template <typename Value>
void fill(Value& known, Value more) {
  if (known == Value{}) known = std::move(more);
}

int detail_of(const std::optional<Lock>& lock) {
  if (!lock) return 0;
  if (lock->records.empty()) return 1;
  return 2 + int{lock->key() != nullptr} + (lock->record()->fields.empty() ? 0 : 2);
}

void merge(ShownSession& known, ShownSession more) {
  fill(known.id.thread, more.id.thread);
  fill(known.id.instrumented, more.id.instrumented);
  fill(known.id.trx, std::move(more.id.trx));
  fill(known.user, std::move(more.user));
  fill(known.host, std::move(more.host));
  fill(known.database, std::move(more.database));
  if (known.idle != true && (known.statement.empty() || known.statement_cut) &&
      more.statement.size() > known.statement.size()) {
    known.statement = std::move(more.statement);
    known.statement_cut = more.statement_cut;
  }
  fill(known.idle, more.idle);
  known.in_transaction |= more.in_transaction;
  known.prepared |= more.prepared;
  known.waits_for_row |= more.waits_for_row;
  known.waits_for_metadata |= more.waits_for_metadata;
  for (const auto field : {&ShownSession::began, &ShownSession::open_for, &ShownSession::wait_began,
                           &ShownSession::waited, &ShownSession::in_state_for})
    fill(known.*field, more.*field);
  fill(known.rows_locked, more.rows_locked);
  fill(known.rows_changed, more.rows_changed);
  if (detail_of(more.waits_for) > detail_of(known.waits_for))
    known.waits_for = std::move(more.waits_for);
  append(known.holds, std::move(more.holds));
  append(known.blocked_by, std::move(more.blocked_by));
  for (const ListedMetadataLock& lock : more.metadata) add_once(known.metadata, lock);
}

}  // namespace

void Snapshot::add(ShownSession session) {
  const ShownSession* known = find(session.id);
  if (known == nullptr && sessions_.size() == max_sessions) {
    all_sessions = false;
    return;
  }
  const std::size_t position =
      known == nullptr ? sessions_.size() : static_cast<std::size_t>(known - sessions_.data());
  if (session.id.thread != 0) by_thread_.emplace(session.id.thread, position);
  if (session.id.instrumented != 0) by_instrumented_.emplace(session.id.instrumented, position);
  if (!session.id.trx.empty()) by_trx_.emplace(session.id.trx, position);
  if (known == nullptr) {
    sessions_.push_back(std::move(session));
  } else {
    merge(sessions_[position], std::move(session));
  }
}

const ShownSession* Snapshot::find(const SessionId& id) const {
  if (const auto found = by_thread_.find(id.thread); found != by_thread_.end())
    return &sessions_[found->second];
  if (const auto found = by_trx_.find(id.trx); found != by_trx_.end())
    return &sessions_[found->second];
  const auto found = by_instrumented_.find(id.instrumented);
  return found == by_instrumented_.end() ? nullptr : &sessions_[found->second];
}

bool Snapshot::has_waits() const {
  return std::ranges::any_of(sessions_, &ShownSession::waits);
}

}  // namespace unknot
