#include "parsers/innodb/draft.hpp"

#include "parsers/innodb/cursor.hpp"
#include "parsers/innodb/line_parsers.hpp"

namespace unknot::parsers {
namespace {

/// MariaDB prints an address for a transaction that has only read, and 0 on its locks.
bool has_id(const Transaction& transaction, const std::string& id) {
  return transaction.trx_id == id ||
         (id == "0" && transaction.trx_id && transaction.trx_id->starts_with('('));
}

/// Servers cut a statement without saying so, at one of three sizes, less a split character.
bool is_cut(std::string_view statement, std::size_t thread_line_size) {
  const auto just_under = [](std::size_t size, std::size_t limit) {
    return size <= limit + 1 && size + 4 >= limit;
  };
  const std::size_t with_thread_line = statement.size() + thread_line_size + 1;
  return just_under(with_thread_line, 1023) || just_under(with_thread_line, 3071) ||
         just_under(statement.size(), 3000);
}

}  // namespace

Draft::Draft(Source source, std::optional<Timestamp> time)
    : report_{.time = time, .source = source} {
  report_.transactions.reserve(2);
  locks_.reserve(4);
}

bool Draft::add(const ClassifiedLine& line, Source source) {
  // Other threads write in between.
  if (line.kind == LineKind::log_message) return !mentions_report(line.body);
  if (line.kind == LineKind::text || line.kind == LineKind::dated_text) {
    in_lock_ &= !contains(line.body, " id ");  // The records that follow may be another lock's.
    if (section_ == Section::holds && (contains(line.body, "...") || contains(line.body, "…")))
      current(0, source).holds_abridged = true;
    return false;
  }
  if (!report_.time && (line.logged || report_.transactions.empty())) report_.time = line.time;
  report_.from_error_log |= line.logged;
  announced_ |= line.logged;
  switch (line.kind) {
    case LineKind::too_deep: report_.too_deep = true; [[fallthrough]];
    case LineKind::status_opener:
    case LineKind::log_opener:
      announced_ = report_.has_headings = true;
      return !mentions_innodb(line.body) || line.kind == LineKind::too_deep;
    case LineKind::galera_heading: galera_ = true; [[fallthrough]];
    case LineKind::transaction_heading:
      report_.has_headings = true;
      open_transaction(line.number, source);
      return line.body.empty();
    case LineKind::holds_heading: return open_section(Section::holds, line, source);
    case LineKind::waiting_heading: return open_section(Section::waiting, line, source);
    case LineKind::conflicting_heading: return open_section(Section::conflicting, line, source);
    case LineKind::victim: return add_victim(line.body, source);
    case LineKind::transaction:
      if (current(0, source).trx_id) open_transaction(0, source);
      return read_transaction_line(line.body, current(0, source));
    case LineKind::tables: return read_tables_line(line.body, current(0, source));
    case LineKind::counters: return read_counters_line(line.body, current(0, source));
    case LineKind::thread:
      if (current(0, source).thread_id) open_transaction(0, source);
      report_.mariadb |= line.body.starts_with("MariaDB");
      return read_thread_line(line.body, current(0, source));
    case LineKind::lock: return add_lock(line.body, source);
    case LineKind::record: return in_lock_ && add_record(line.body, source);
    case LineKind::field:
      return in_lock_ && !locks_.back().lock.records.empty() &&
             read_field_line(line.body, locks_.back().lock.records.back());
    default: return true;
  }
}

void Draft::set_statement(std::string_view text, std::size_t thread_line_size, bool ends_unclosed) {
  if (text.empty()) return;
  report_.transactions.back().statement_cut = ends_unclosed || is_cut(text, thread_line_size);
  report_.transactions.back().statement.emplace(text);
}

bool Draft::ends_before(const ClassifiedLine& line) const {
  const bool started = !report_.transactions.empty();
  switch (line.kind) {
    case LineKind::status_start:
    case LineKind::status_end:
    case LineKind::other_section:
    case LineKind::status_opener:
    case LineKind::log_opener: return true;
    case LineKind::too_deep: return started;
    case LineKind::galera_heading: return started && !galera_;
    case LineKind::transaction_heading:
      return started &&
             (galera_ || (line.number > 0 && line.number <= report_.transactions.back().number));
    case LineKind::transaction: return started && !report_.has_headings;
    default: return false;
  }
}

bool Draft::owns(const Lock& lock) const {
  return !report_.transactions.empty() && has_id(report_.transactions.back(), lock.owner);
}

Report Draft::finish() {
  for (PrintedLock& printed : locks_) hand_over(printed);
  report_.layout = layout();
  return std::move(report_);
}

/// Opens one if the paste lost the line that should have.
Transaction& Draft::current(int number, Source source) {
  if (report_.transactions.empty() || number > report_.transactions.back().number) {
    open_transaction(number, source);
  }
  return report_.transactions.back();
}

void Draft::open_transaction(int number, Source source) {
  const int next = report_.transactions.empty() ? 1 : report_.transactions.back().number + 1;
  Transaction& opened = report_.transactions.emplace_back();
  opened.number = number > 0 ? number : next;
  opened.source = source;
  section_ = Section::none;
  in_lock_ = false;
}

bool Draft::open_section(Section section, const ClassifiedLine& line, Source source) {
  current(line.number, source);
  report_.has_headings = true;
  unnumbered_wait_ |= section == Section::waiting && line.number == 0;
  section_ = section;
  in_lock_ = false;
  return !contains(line.body, "LOCKS") && !contains(line.body, "TABLE LOCK");
}

bool Draft::add_lock(std::string_view line, Source source) {
  const LockLine read = read_lock_line(line, locks_.emplace_back().lock);
  in_lock_ = read != LockLine::unreadable && place_last_lock(source);
  if (!in_lock_) locks_.pop_back();
  return in_lock_ && read == LockLine::whole;
}

/// An awaited lock ends in "waiting". Without it the line is cut, perhaps before its kind, and the
/// lock has no place.
bool Draft::place_last_lock(Source source) {
  PrintedLock& printed = locks_.back();
  Lock& lock = printed.lock;
  if (section_ == Section::waiting && !lock.waiting && !galera_ &&
      (lock.kind == LockKind::next_key || lock.kind == LockKind::gap))
    return false;
  lock.source = source;
  Transaction& transaction = current(0, source);
  if (!transaction.trx_id && section_ != Section::conflicting) transaction.trx_id = lock.owner;
  printed.section = section_;
  printed.under = report_.transactions.size() - 1;
  if (section_ == Section::waiting) section_ = Section::none;  // There is only ever one.
  return true;
}

/// A lock lists its records in order. One that is out of order is of a lock whose line was lost.
bool Draft::add_record(std::string_view line, Source source) {
  Lock& lock = locks_.back().lock;
  const bool whole = read_record_line(line, source, lock);
  const std::size_t count = lock.records.size();
  in_lock_ = count < 2 || lock.records[count - 2].heap_no < lock.records[count - 1].heap_no;
  if (!in_lock_) lock.records.pop_back();
  return whole && in_lock_;
}

bool Draft::add_victim(std::string_view text, Source source) {
  Cursor cursor(text);
  if (const auto number = cursor.take_number_after("("); number && cursor.take(")")) {
    // TOO DEEP prints one transaction and calls it (2); old MariaDB can print (0).
    if (report_.too_deep) {
      report_.victim = 1;
    } else if (*number > 0 && *number <= max_heading_number) {
      report_.victim = static_cast<int>(*number);
    }
  } else {
    const auto named =
        std::ranges::find(report_.transactions, std::string(text), &Transaction::trx_id);
    if (named == report_.transactions.end()) return false;
    report_.victim = named->number;
  }
  report_.victim_source = source;
  report_.has_headings = true;
  return !mentions_innodb(cursor.rest());
}

void Draft::hand_over(PrintedLock& printed) {
  auto& transactions = report_.transactions;
  Transaction& under = transactions[printed.under];
  if (printed.section == Section::waiting ||
      (printed.lock.waiting && printed.section != Section::conflicting)) {
    under.blocks_from_queue |= printed.section == Section::holds || under.waits_for.has_value();
    printed.lock.waiting = true;
    under.waits_for = std::move(printed.lock);
    return;
  }
  // CONFLICTING WITH lists everyone's locks. Several readers share the id 0: try the blocker first.
  const std::size_t first = printed.under + (printed.section == Section::conflicting ? 1 : 0);
  for (std::size_t step = 0; step < transactions.size(); ++step) {
    Transaction& owner = transactions[(first + step) % transactions.size()];
    if (printed.section != Section::holds && !has_id(owner, printed.lock.owner)) continue;
    const bool listed_twice = std::ranges::any_of(owner.holds, [&](const Lock& held) {
      return held.mode == printed.lock.mode && held.kind == printed.lock.kind &&
             same_target(printed.lock, held);
    });
    if (!listed_twice && !printed.lock.waiting) owner.holds.push_back(std::move(printed.lock));
    return;
  }
  report_.outsiders.push_back(std::move(printed.lock));
}

Layout Draft::layout() const {
  if (report_.transactions.size() < 2) return Layout::unknown;
  const Transaction& first = report_.transactions.front();
  const bool shows_its_lock = !first.holds.empty() || first.blocks_from_queue;
  if (unnumbered_wait_ || shows_its_lock || report_.transactions.size() > 2)
    return Layout::whole_cycle;
  return first.waits_for ? Layout::last_hop : Layout::unknown;
}

}  // namespace unknot::parsers
