#include "parsers/innodb/line_parsers.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/bytes.hpp"
#include "parsers/innodb/cursor.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_fields = 1024;   // InnoDB's own limit.
constexpr std::uint64_t delete_mark = 32;  // Among a record's info bits.

bool is_address(std::string_view word) {
  const bool dotted = !word.empty() && is_digit(word[0]) && std::ranges::count(word, '.') == 3;
  return dotted || (has_any<':'>(word) && std::ranges::count(word, ':') >= 2);
}

/// In backticks, in double quotes (ANSI_QUOTES), or bare where a paste has eaten the quotes.
/// Inside a name its quote is still doubled.
std::string_view take_name(Cursor& cursor) {
  const std::string_view text = cursor.rest();
  if (!text.starts_with('`') && !text.starts_with('"'))
    return cursor.take_while([](char c) { return c != '.' && !is_space(c); });
  const auto is_quote = [quote = static_cast<std::uint8_t>(text[0])](auto c) { return c == quote; };
  std::size_t end = find_byte(text, 1, is_quote);
  while (end + 1 < text.size() && text[end + 1] == text[0])
    end = find_byte(text, end + 2, is_quote);
  cursor.skip(end + 1);
  return text.substr(0, end);
}

/// Of what `take_name` gives.
void unquote(std::string_view name, std::string& plain) {
  const std::string_view quote =
      name.substr(0, name.starts_with('`') || name.starts_with('"') ? 1 : 0);
  name.remove_prefix(quote.size());
  if (!quote.empty() && has_any<'`', '"'>(name)) {
    plain = replace_all(name, concat({quote, quote}), quote);
  } else {
    plain = name;
  }
}

void read_id(std::string_view text, std::string& id) {
  if (has_only_digits(text)) {
    id = text;
  } else {
    id = squeezed(text);
  }
}

/// Old servers print a table as its file is named: "shop/orders#p#p1".
void split_file_name(Lock& lock) {
  std::string_view name = lock.table;
  if (const std::size_t slash = name.find('/'); !lock.schema && slash != std::string_view::npos) {
    lock.schema = name.substr(0, slash);
    name.remove_prefix(slash + 1);
  }
  const std::size_t mark = std::min(name.find("#p#"), name.find("#P#"));
  if (mark != std::string_view::npos) lock.partition = name.substr(mark + 3);
  lock.table = std::string(name.substr(0, mark));
}

void take_table(Cursor& cursor, Lock& lock) {
  std::string_view name = take_name(cursor);
  if (cursor.take(".")) unquote(std::exchange(name, take_name(cursor)), lock.schema.emplace());
  unquote(name, lock.table);
  if (has_any<'/', '#'>(lock.table)) split_file_name(lock);
  if (cursor.take("/*")) {  // The word before the name is translated, or missing.
    Cursor comment(cursor.take_through("*/").value_or(""));
    comment.take_while([](char c) { return c != '`' && c != '"'; });
    if (!comment.done()) unquote(take_name(comment), lock.partition.emplace());
  }
}

bool take_page_and_index(Cursor& cursor, Lock& lock) {
  const auto space = cursor.take_number_after("RECORD LOCKS space id");
  const auto page = cursor.take_number_after("page no");
  cursor.take_number_after("n bits");
  const auto index = cursor.take_through("index") ? cursor.take_through("of table") : std::nullopt;
  if (!space || !page || !index) return false;
  lock.space = *space;
  lock.page = *page;
  Cursor name(*index);
  unquote(index->starts_with('`') || index->starts_with('"') ? take_name(name) : *index,
          lock.index.emplace());
  return true;
}

std::optional<LockMode> take_mode(Cursor& cursor) {
  using enum LockMode;
  if (!cursor.take("_mode") && !cursor.take("mode")) return std::nullopt;
  if (cursor.take("X")) return exclusive;
  for (const LockMode mode : {shared, intention_shared, intention_exclusive, auto_inc}) {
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
void read_field(std::string_view text, Field& field) {
  Cursor cursor(text);
  field.null = cursor.take("SQL NULL");
  field.partial = !field.null;
  if (field.null || !cursor.take("len")) return;  // SQL DEFAULT
  cursor.take("=");
  const auto length = cursor.take_number();
  if (!cursor.take("; hex") && !cursor.take_through("hex")) return;
  cursor.take("=");
  field.size = static_cast<std::uint8_t>(from_hex(cursor.rest(), field.room));
  const bool cut_by_server = field.size == field.room.size() &&
                             (contains(text, "(total ") || contains(text, "(truncated)"));
  field.partial = cut_by_server || field.size != length;
}

std::size_t find_field(std::string_view text, std::uint64_t position) {
  return std::min(text.find(fmt::format(" {}: len", position)),
                  text.find(fmt::format(" {}: SQL ", position)));
}

}  // namespace

bool read_transaction_line(std::string_view line, Transaction& transaction) {
  Cursor cursor(line);
  cursor.take("TRANSACTION");
  const auto id = cursor.take_through(",");
  if (!id) return false;
  read_id(*id, transaction.trx_id.emplace());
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
  if (!cursor.take("MySQL thread id")) cursor.take_through("thread id");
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

LockLine read_lock_line(std::string_view line, Lock& lock) {
  Cursor cursor(line);
  const bool on_table = cursor.take("TABLE LOCK table");
  if (!on_table && !take_page_and_index(cursor, lock)) return LockLine::unreadable;
  take_table(cursor, lock);
  const auto owner = cursor.take_through("trx id") ? cursor.take_through("lock") : std::nullopt;
  const auto mode = take_mode(cursor);
  if (!owner || !mode) return LockLine::unreadable;
  read_id(*owner, lock.owner);
  lock.mode = *mode;
  lock.kind = on_table ? LockKind::table : take_kind(cursor);
  lock.waiting = cursor.take("waiting");
  if (cursor.take_number_after("lock hold time"))
    cursor.take_number_after("wait time before grant");
  // Half a qualifier leaves the kind unknown, and next-key would be a guess.
  const bool cut_in_kind = lock.kind == LockKind::next_key && !lock.waiting &&
                           (cursor.rest().starts_with('l') || cursor.rest().starts_with('i'));
  if (cut_in_kind) return LockLine::unreadable;
  return cursor.done() ? LockLine::whole : LockLine::runs_on;
}

bool read_record_line(std::string_view line, Source source, Lock& lock) {
  Cursor cursor(line);
  const auto heap_no = cursor.take_number_after("Record lock, heap no");
  if (!heap_no) return false;
  Record& record = lock.records.emplace_back();
  record.heap_no = static_cast<std::uint32_t>(*heap_no);
  record.source = source;
  if (cursor.done()) return true;  // InnoDB could not get the page.
  const std::uint64_t fields = cursor.take_number_after("PHYSICAL RECORD: n_fields").value_or(0);
  record.fields.reserve(std::min<std::uint64_t>(fields, 32));
  cursor.take("; compact format;");
  if (!cursor.take_through("info bits")) return false;
  record.deleted = (cursor.take_number().value_or(0) & delete_mark) != 0;
  return cursor.done();
}

bool read_field_line(std::string_view line, Record& record) {
  for (Cursor cursor(line); !cursor.done();) {
    const auto position = cursor.take_number();
    if (!position || *position >= max_fields || *position < record.fields.size()) return false;
    cursor.take(":");
    std::string_view text = cursor.rest();
    if (has_any<':'>(text)) text = text.substr(0, find_field(text, *position + 1));
    if (*position > record.fields.size()) record.fields.resize(*position, {.partial = true});
    read_field(text, record.fields.emplace_back());
    cursor.skip(text.size());
  }
  return trim(line).ends_with(';');
}

}  // namespace unknot::parsers
