#include "parsers/innodb/line_parsers.hpp"

#include <fmt/core.h>

#include <utility>

#include "parsers/innodb/cursor.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_fields = 1024;  // InnoDB's own limit.

bool is_address(std::string_view word) {
  const bool dotted = std::ranges::count(word, '.') == 3 && is_digit(word.front());
  return dotted || std::ranges::count(word, ':') >= 2;
}

/// In backticks, in double quotes (ANSI_QUOTES), or bare where a paste has eaten the quotes.
std::string take_name(Cursor& cursor) {
  const std::string_view text = cursor.rest();
  if (!text.starts_with('`') && !text.starts_with('"')) {
    return std::string(cursor.take_while([](char c) { return c != '.' && !is_space(c); }));
  }
  std::size_t end = std::min(text.find(text[0], 1), text.size());
  std::string name(text.substr(1, end - 1));
  while (end + 1 < text.size() &&
         text[end + 1] == text[0]) {  // Inside a name, the quote is doubled.
    const std::size_t start = end + 1;
    end = std::min(text.find(text[0], start + 1), text.size());
    name += text.substr(start, end - start);
  }
  cursor.skip(end + 1);
  return name;
}

void take_table(Cursor& cursor, Lock& lock) {
  lock.table = take_name(cursor);
  if (cursor.take(".")) {
    lock.schema = std::move(lock.table);
    lock.table = take_name(cursor);
  } else if (const std::size_t slash = lock.table.find('/'); slash != std::string::npos) {
    lock.schema = lock.table.substr(0, slash);
    lock.table.erase(0, slash + 1);
  }
  if (const std::size_t mark = std::min(lock.table.find("#p#"), lock.table.find("#P#"));
      mark != std::string::npos) {
    lock.partition = lock.table.substr(mark + 3);
    lock.table.erase(mark);
  }
  if (cursor.take("/*")) {  // The word before the name is translated, or missing.
    Cursor comment(cursor.take_through("*/").value_or(""));
    comment.take_while([](char c) { return c != '`' && c != '"'; });
    if (!comment.done()) lock.partition = take_name(comment);
  }
}

bool take_page_and_index(Cursor& cursor, Lock& lock) {
  const auto space = cursor.take_number_after("RECORD LOCKS space id");
  const auto page = cursor.take_number_after("page no");
  const auto index = cursor.take_through("index") ? cursor.take_through("of table") : std::nullopt;
  if (!space || !page || !index) return false;
  lock.space = *space;
  lock.page = *page;
  Cursor name(*index);
  lock.index =
      index->starts_with('`') || index->starts_with('"') ? take_name(name) : std::string(*index);
  return true;
}

std::optional<LockMode> take_mode(Cursor& cursor) {
  using enum LockMode;
  if (!cursor.take("_mode") && !cursor.take("mode")) return std::nullopt;
  for (const LockMode mode : {intention_shared, intention_exclusive, auto_inc, shared, exclusive}) {
    if (cursor.take(name_of(mode))) return mode;
  }
  return std::nullopt;
}

LockKind take_kind(Cursor& cursor) {
  if (cursor.take("locks rec but not gap")) return LockKind::record;
  const bool gap = cursor.take("locks gap before rec");
  if (cursor.take("insert intention")) return LockKind::insert_intention;
  return gap ? LockKind::gap : LockKind::next_key;
}

/// `text` follows "N:". Only the hex can be trusted: asc blanks what is not ASCII.
Field read_field(std::string_view text) {
  Cursor cursor(text);
  if (cursor.take("SQL NULL")) return {.null = true};
  if (!cursor.take("len")) return {.partial = true};  // SQL DEFAULT
  cursor.take("=");
  const auto length = cursor.take_number();
  if (!cursor.take_through("hex")) return {.partial = true};
  cursor.take("=");
  Field field{.bytes = from_hex(cursor.rest())};
  const bool cut_by_server =
      field.bytes.size() >= 30 && (contains(text, "(total ") || contains(text, "(truncated)"));
  field.partial = cut_by_server || field.bytes.size() != length;
  return field;
}

std::size_t find_field(std::string_view text, std::uint64_t position) {
  if (!contains(text, ":")) return std::string_view::npos;
  return std::min(text.find(fmt::format(" {}: len", position)),
                  text.find(fmt::format(" {}: SQL ", position)));
}

}  // namespace

bool read_transaction_line(std::string_view line, Transaction& transaction) {
  Cursor cursor(line);
  cursor.take("TRANSACTION");
  const auto id = cursor.take_through(",");
  if (!id) return false;
  transaction.trx_id = squeezed(*id);
  if (!cursor.take("ACTIVE")) return false;
  cursor.take("(PREPARED)");
  const auto seconds = cursor.take_number();
  if (!cursor.take_through("sec")) return false;
  transaction.active_seconds = seconds;
  if (cursor.take_through("OS thread id")) cursor.take_number();
  transaction.operation = cursor.rest().substr(0, cursor.rest().find(','));
  return !contains(cursor.rest(), "mysql tables");
}

bool read_tables_line(std::string_view line, Transaction& transaction) {
  Cursor cursor(line);
  transaction.tables_in_use = cursor.take_number_after("mysql tables in use").value_or(0);
  return cursor.take_number_after(", locked") && cursor.done();
}

bool read_counters_line(std::string_view line, Transaction& transaction) {
  Cursor cursor(line);
  cursor.take_while([](char c) { return !is_digit(c); });
  transaction.lock_structs = cursor.take_number();
  if (!cursor.take_number_after("lock struct(s), heap size")) return false;
  Cursor rows = cursor;
  if (const auto count = rows.take_number_after(","); count && rows.take("row lock(s)")) {
    transaction.row_locks = count;
    cursor = rows;
  }
  cursor.take(", holds adaptive hash latch");
  transaction.undo_entries = cursor.take_number_after(", undo log entries").value_or(0);
  return cursor.done();
}

bool read_thread_line(std::string_view line, Transaction& transaction) {
  Cursor cursor(line);
  cursor.take_through("thread id");
  const auto thread_id = cursor.take_number();
  if (!cursor.take(",")) return false;
  transaction.thread_id = thread_id;
  if (!cursor.take_through("query id")) return false;
  transaction.query_id = cursor.take_number();
  std::string_view word = cursor.take_word();
  if (!is_address(word)) transaction.host = std::exchange(word, cursor.take_word());
  if (is_address(word)) transaction.ip = std::exchange(word, cursor.take_word());
  transaction.user = word;
  return !word.empty();
}

bool read_lock_line(std::string_view line, std::optional<Lock>& lock) {
  Cursor cursor(line);
  Lock read;
  const bool on_table = cursor.take("TABLE LOCK table");
  if (!on_table && !take_page_and_index(cursor, read)) return false;
  take_table(cursor, read);
  const auto owner = cursor.take_through("trx id") ? cursor.take_through("lock") : std::nullopt;
  const auto mode = take_mode(cursor);
  if (!owner || !mode) return false;
  read.owner = squeezed(*owner);
  read.mode = *mode;
  read.kind = on_table ? LockKind::table : take_kind(cursor);
  read.waiting = cursor.take("waiting");
  if (cursor.take_number_after("lock hold time"))
    cursor.take_number_after("wait time before grant");
  // Half a qualifier leaves the kind unknown, and next-key would be a guess.
  const bool cut_in_kind = read.kind == LockKind::next_key && !read.waiting &&
                           (cursor.rest().starts_with('l') || cursor.rest().starts_with('i'));
  if (!cut_in_kind) lock = std::move(read);
  return cursor.done();
}

bool read_record_line(std::string_view line, Source source, Lock& lock) {
  Cursor cursor(line);
  const auto heap_no = cursor.take_number_after("Record lock, heap no");
  if (!heap_no) return false;
  lock.records.push_back({.heap_no = static_cast<std::uint32_t>(*heap_no), .source = source});
  if (cursor.done()) return true;  // InnoDB could not get the page.
  lock.records.back().fields.reserve(std::min<std::uint64_t>(
      cursor.take_number_after("PHYSICAL RECORD: n_fields").value_or(0), 32));
  if (!cursor.take_through("info bits")) return false;
  constexpr std::uint64_t delete_mark = 32;
  lock.records.back().deleted = (cursor.take_number().value_or(0) & delete_mark) != 0;
  return cursor.done();
}

bool read_field_line(std::string_view line, Record& record) {
  for (Cursor cursor(line); !cursor.done();) {
    const auto position = cursor.take_number();
    if (!position || *position >= max_fields || *position < record.fields.size()) return false;
    cursor.take(":");
    const std::string_view text = cursor.rest().substr(0, find_field(cursor.rest(), *position + 1));
    if (*position > record.fields.size()) record.fields.resize(*position, {.partial = true});
    record.fields.push_back(read_field(text));
    cursor.skip(text.size());
  }
  return trim(line).ends_with(';');
}

}  // namespace unknot::parsers
