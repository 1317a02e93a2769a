#include "parsers/innodb/open_transactions.hpp"

#include "model/text.hpp"
#include "parsers/innodb/cursor.hpp"
#include "parsers/innodb/line_parsers.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t shortest_cut = 599;  // Some servers print 600 bytes of a statement,
constexpr std::size_t max_running_statement_bytes = 8192;  // and none more than about 3,000.
constexpr std::size_t max_records = 10'000;                // More than a page holds.

bool ends_the_section(std::string_view line) {
  return line == "FILE I/O" || line.starts_with("END OF INNODB") || line.starts_with("*** ") ||
         line == "LATEST DETECTED DEADLOCK";
}

}  // namespace

void OpenTransactions::feed(std::string_view text, Source source) {
  if (!snapshot_ && !text.ends_with("OUTPUT") && !text.starts_with("---TRANS")) return;
  std::string_view line = trim(text);
  if (ends_the_section(line) || line.ends_with("INNODB MONITOR OUTPUT")) {
    flush();
    time_ = take_timestamp(line);
    return;
  }
  if (line.starts_with("---TRANSACTION ")) begin_session(line, source);
  if (!snapshot_) return;
  if (line.starts_with("...") && contains(line, "truncated")) {
    snapshot_->all_sessions = false;
    end_session();
  }
  if (!session_ && line.starts_with("mysql tables in use") && !line.ends_with("locked 0"))
    snapshot_->has_lock_tables = true;
  if (!session_ || line.starts_with("---TRANSACTION ") || read_fact(line, *session_)) return;
  read_lock(line, source, *session_);
  in_statement_ &= !line.starts_with("-----") && !line.starts_with("Trx read view") &&
                   session_->statement.size() < max_running_statement_bytes;
  if (!in_statement_) return;
  if (session_->statement.empty()) session_->source = source;
  session_->statement.append(session_->statement.empty() ? "" : "\n").append(text);
}

void OpenTransactions::flush() {
  end_session();
  if (snapshot_ && !snapshot_->sessions().empty()) snapshots_.push_back(std::move(*snapshot_));
  snapshot_.reset();
}

void OpenTransactions::begin_session(std::string_view line, Source source) {
  end_session();
  if (!snapshot_) snapshot_.emplace(View::status, time_).has_lock_tables = false;
  Transaction read;
  read_transaction_line(line.substr(3), read);
  if (!read.active_seconds) return;
  session_ = {
      .id = {.trx = read.trx_id.value_or("")},
      .idle = trim(read.operation).empty(),
      .in_transaction = true,
      .prepared = contains(line, "(PREPARED)"),
      .open_for = std::chrono::seconds(std::min<std::uint64_t>(*read.active_seconds, 1U << 30U)),
      .rows_locked = 0,
      .rows_changed = 0,
      .source = source};
  // MariaDB prints an address for one that has written nothing.
  if (session_->id.trx.starts_with('(')) session_->id.trx.clear();
}

void OpenTransactions::end_session() {
  in_statement_ = false;
  lock_ = nullptr;
  if (!session_ || !snapshot_) return;
  session_->statement_cut = session_->statement.size() >= shortest_cut;
  session_->statement = std::string(trim(session_->statement));
  if (!session_->statement.empty()) session_->idle = false;
  snapshot_->add(std::move(*session_));
  session_.reset();
}

bool OpenTransactions::read_fact(std::string_view line, ShownSession& session) {
  Transaction read;
  if (line.starts_with("------- TRX HAS BEEN WAITING")) {
    Cursor cursor(line);
    const auto amount = static_cast<std::int64_t>(
        cursor.take_number_after("------- TRX HAS BEEN WAITING").value_or(0) % (1ULL << 42U));
    session.waited = cursor.take("SEC") ? std::chrono::seconds(amount) : Micros(amount);
    session.waits_for_row = true;
    in_statement_ = false;
  } else if (line.ends_with("SUPPRESSING FURTHER PRINTS")) {
    if (snapshot_) snapshot_->all_locks = false;
  } else if (session.id.thread != 0) {
    return false;
  } else if (contains(line, " lock struct(s)")) {
    read_counters_line(line, read);
    session.rows_locked = read.row_locks;
    session.rows_changed = read.undo_entries;
  } else if (contains(line, " thread id ")) {
    read_thread_line(line, read);
    session.id.thread = read.thread_id.value_or(0);
    session.user = read.user;
    session.host = read.ip.empty() ? read.host : read.ip;
    session.waits_for_metadata = line.ends_with("Waiting for table metadata lock");
    in_statement_ = true;
  } else {
    return line.starts_with("mysql tables in use");
  }
  return true;
}

void OpenTransactions::read_lock(std::string_view line, Source source, ShownSession& session) {
  if (line.starts_with("RECORD LOCKS") || line.starts_with("TABLE LOCK")) {
    Lock lock{.source = source};
    in_statement_ = false;
    lock_ = nullptr;
    if (read_lock_line(line, lock) == LockLine::unreadable) return;
    lock_ = lock.waiting ? &session.waits_for.emplace(std::move(lock))
                         : &session.holds.emplace_back(std::move(lock));
  } else if (lock_ != nullptr && line.starts_with("Record lock")) {
    if (lock_->records.size() < max_records) read_record_line(line, source, *lock_);
  } else if (lock_ != nullptr && !lock_->records.empty() && !line.empty() && is_digit(line[0])) {
    read_field_line(line, lock_->records.back());
  }
}

}  // namespace unknot::parsers
