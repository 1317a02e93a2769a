#include "parsers/innodb/line_kind.hpp"

#include <array>

#include "io/needles.hpp"
#include "parsers/innodb/cursor.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

using namespace std::string_view_literals;
using Phrase = std::pair<std::string_view, LineKind>;

constexpr auto headings = std::to_array<Phrase>({
    {"TRANSACTION:", LineKind::transaction_heading},
    {"HOLDS THE LOCK", LineKind::holds_heading},
    {"WAITING FOR THIS LOCK TO BE GRANTED", LineKind::waiting_heading},
    {"CONFLICTING WITH", LineKind::conflicting_heading},
    {"WE ROLL BACK TRANSACTION", LineKind::victim},
    {"Priority TRANSACTION:", LineKind::galera_heading},
    {"Victim TRANSACTION:", LineKind::galera_heading},
});

constexpr auto openings = std::to_array<Phrase>({
    {"RECORD LOCKS space id", LineKind::lock},
    {"TABLE LOCK table", LineKind::lock},
    {"Record lock, heap no", LineKind::record},
    {"mysql tables in use", LineKind::tables},
    {"MySQL thread id", LineKind::thread},
    {"MariaDB thread id", LineKind::thread},
    {"LOCK BLOCKING MySQL thread id", LineKind::remark},
    {"Trx read view will not see", LineKind::remark},
    {"LATEST DETECTED DEADLOCK", LineKind::status_opener},
    {"Transactions deadlock detected", LineKind::log_opener},
    {"transactions deadlock detected", LineKind::log_opener},
    {"TOO DEEP OR LONG SEARCH", LineKind::too_deep},
    {"INNODB MONITOR OUTPUT", LineKind::status_start},
    {"END OF INNODB MONITOR OUTPUT", LineKind::status_end},
});

constexpr auto section_titles = std::to_array<std::string_view>(
    {"TRANSACTIONS", "BACKGROUND THREAD", "SEMAPHORES", "LATEST FOREIGN KEY ERROR", "FILE I/O",
     "BUFFER POOL AND MEMORY", "ROW OPERATIONS"});

bool is_filler(std::string_view text) {
  return std::ranges::all_of(text,
                             [](char c) {
                               return c == '-' || c == '=' || c == '.' || c == '`' || c == ' ' ||
                                      c == '\t';
                             }) ||
         text == "\u2026";
}

/// After the time come a thread's number or handle, then tags: "9 [Note] [MY-012469] [InnoDB] ".
void take_log_prefix(Cursor& cursor, ClassifiedLine& line) {
  const auto is_handle = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || c == 'x'; };
  cursor.take_while(is_handle);
  for (const std::string_view level :
       {"[Note]"sv, "[Warning]"sv, "[System]"sv, "[ERROR] [MY-"sv, "[ERROR] InnoDB"sv}) {
    line.logged |= cursor.rest().starts_with(level);
  }
  while (line.logged && cursor.rest().starts_with('[') && cursor.take_through("]")) {
  }
  line.logged |= cursor.take("InnoDB:");
}

/// Debug builds and Aurora end each entry with " (lock0lock.cc:6496)".
std::string_view without_source_location(std::string_view text) {
  const std::size_t open = text.rfind('(');
  const bool located =
      text.ends_with(')') && open != std::string_view::npos && contains(text.substr(open), ".cc:");
  return located ? text.substr(0, open) : text;
}

bool read_heading(Cursor cursor, ClassifiedLine& line) {
  cursor.take_while([](char c) { return c == '*'; });
  const auto number = cursor.take_number_after("(");
  if (number && (*number > 10'000 || !cursor.take(")"))) return false;
  if (cursor.done() || !is_letter(cursor.rest().front())) return false;
  for (const auto& [phrase, kind] : headings) {
    if (!cursor.take(phrase)) continue;
    line.kind = kind;
    line.number = static_cast<int>(number.value_or(0));
    line.body = cursor.rest();
    return true;
  }
  return false;
}

LineKind kind_by_shape(Cursor cursor) {
  if (cursor.rest().starts_with("TRANSACTION ") && contains(cursor.rest(), ",")) {
    return LineKind::transaction;
  }
  if (!is_digit(cursor.rest().front())) {
    if (has(section_titles, cursor.rest())) return LineKind::other_section;
    for (const std::string_view state : {"LOCK WAIT"sv, "ROLLING BACK"sv, "COMMITTING"sv})
      cursor.take(state);
  }
  if (!cursor.take_number()) return LineKind::text;
  if (cursor.take("lock struct(s)")) return LineKind::counters;
  return cursor.take(": len") || cursor.take(": SQL ") ? LineKind::field : LineKind::text;
}

LineKind kind_of_body(Cursor cursor) {
  if (is_filler(cursor.rest())) return LineKind::blank;
  if (!is_letter(cursor.rest().front())) return kind_by_shape(cursor);
  for (const auto& [phrase, kind] : openings) {
    if (cursor.take(phrase)) return kind;
  }
  return kind_by_shape(cursor);
}

}  // namespace

ClassifiedLine classify(std::string_view line) {
  ClassifiedLine result;
  std::string_view text = trim(line);
  if (text.empty()) return {.kind = LineKind::blank};
  if (is_digit(text.front())) result.time = take_timestamp(text);
  Cursor cursor(text);
  if (result.time || text.starts_with("InnoDB:")) take_log_prefix(cursor, result);
  if (result.logged) cursor = Cursor(without_source_location(cursor.rest()));
  result.body = cursor.rest();
  if (read_heading(cursor, result)) return result;
  result.kind = kind_of_body(cursor);
  if (result.kind == LineKind::blank && result.time) result.kind = LineKind::time;
  if (result.kind == LineKind::text && result.time) result.kind = LineKind::dated_text;
  if (result.kind == LineKind::dated_text && result.logged) result.kind = LineKind::log_message;
  return result;
}

bool mentions_report(std::string_view text) {
  // Not inside a statement's string: that is someone's data.
  static const Regex phrase(R"((?i:\b(?:insert|replace|update)\b[^']*+'.*+(*SKIP)(*FAIL))|)"
                            R"([)*]\s*TRANSACTION:|DETECTED DEADLOCK|deadlock detected, dumping)"
                            R"(|(?<!-)TRANSACTION \w+, ACTIVE)");
  static const io::Needles words({"TRANSACTION", "DETECTED DEADLOCK", "deadlock detected"});
  return words.found_in(text) && phrase.found_in(text);
}

bool mentions_innodb(std::string_view text) {
  static const io::Needles phrases({"TRANSACTION", "THIS LOCK", "THE LOCK", "RECORD LOCKS",
                                    "TABLE LOCK", "heap no", "; hex", "thread id", "lock struct"});
  return phrases.found_in(text);
}

}  // namespace unknot::parsers
