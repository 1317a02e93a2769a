#include "parsers/innodb/line_kind.hpp"

#include <array>

#include "io/needles.hpp"
#include "parsers/innodb/cursor.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

using Phrase = std::pair<std::string_view, LineKind>;

constexpr auto heading_phrases = std::to_array<Phrase>({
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
    {"Record lock, heap no", LineKind::record},
    {"mysql tables in use", LineKind::tables},
    {"MySQL thread id", LineKind::thread},
    {"MariaDB thread id", LineKind::thread},
    {"INNODB MONITOR OUTPUT", LineKind::status_start},
    {"END OF INNODB MONITOR OUTPUT", LineKind::status_end},
    {"transactions deadlock detected", LineKind::log_opener},
    {"LATEST DETECTED DEADLOCK", LineKind::status_opener},
    {"LOCK BLOCKING MySQL thread id", LineKind::remark},
    {"Transactions deadlock detected", LineKind::log_opener},
    {"TABLE LOCK table", LineKind::lock},
    {"Trx read view will not see", LineKind::remark},
    {"TOO DEEP OR LONG SEARCH", LineKind::too_deep},
});

constexpr auto section_titles = std::to_array<std::string_view>(
    {"TRANSACTIONS", "BACKGROUND THREAD", "SEMAPHORES", "LATEST FOREIGN KEY ERROR", "FILE I/O",
     "BUFFER POOL AND MEMORY", "ROW OPERATIONS"});

/// Moves past the first of `Phrases` that comes next, and gives its kind. It is no loop, so that
/// each phrase is compared as a constant.
template <const auto& Phrases, std::size_t From = 0>
std::optional<LineKind> take_any(Cursor& cursor) {
  if constexpr (From == Phrases.size()) {
    return std::nullopt;
  } else {
    if (cursor.take(Phrases[From].first)) return Phrases[From].second;
    return take_any<Phrases, From + 1>(cursor);
  }
}

/// A field starts with digits too: "0: len 4".
bool may_start_with_a_time(std::string_view text) {
  return text.size() > 2 && is_digit(text[0]) && text[1] != ':' && text[2] != ':';
}

bool is_filler(std::string_view text) {
  const auto fills = [](char c) {
    return c == '-' || c == '=' || c == '.' || c == '`' || c == ' ' || c == '\t';
  };
  return std::ranges::all_of(text, fills) || text == "\u2026";
}

/// After the time come a thread's number or handle, then tags: "9 [Note] [MY-012469] [InnoDB] ".
void take_log_prefix(Cursor& cursor, ClassifiedLine& line) {
  const auto is_handle = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || c == 'x'; };
  cursor.take_while(is_handle);
  const std::string_view tags = cursor.rest();
  line.logged = tags.starts_with("[Note]") || tags.starts_with("[Warning]") ||
                tags.starts_with("[System]") || tags.starts_with("[ERROR] [MY-") ||
                tags.starts_with("[ERROR] InnoDB");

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
  if (number && (*number > max_heading_number || !cursor.take(")"))) return false;
  const auto kind = take_any<heading_phrases>(cursor);
  if (!kind) return false;
  line.kind = *kind;
  line.number = static_cast<int>(number.value_or(0));
  line.body = cursor.rest();
  return true;
}

LineKind kind_after_a_number(Cursor cursor) {
  if (!cursor.take_number()) return LineKind::text;
  if (cursor.take(": len") || cursor.take(": SQL ")) return LineKind::field;
  return cursor.take("lock struct(s)") ? LineKind::counters : LineKind::text;
}

LineKind kind_by_shape(Cursor cursor) {
  if (cursor.rest().starts_with("TRANSACTION ") && contains(cursor.rest(), ",")) {
    return LineKind::transaction;
  }
  if (has(section_titles, cursor.rest())) return LineKind::other_section;
  cursor.take("LOCK WAIT");
  cursor.take("ROLLING BACK");
  cursor.take("COMMITTING");
  return kind_after_a_number(cursor);
}

/// The commonest lines are tried first.
void read_body(Cursor cursor, ClassifiedLine& line) {
  line.body = cursor.rest();
  if (line.body.starts_with('['))
    return;  // Most of an application's lines do, and none of InnoDB's.
  if (!cursor.done() && is_digit(line.body.front())) {
    line.kind = kind_after_a_number(cursor);
  } else if (const auto kind =
                 line.body.starts_with('*') ? std::nullopt : take_any<openings>(cursor)) {
    line.kind = *kind;
  } else if (!read_heading(cursor, line)) {
    line.kind = is_filler(line.body) ? LineKind::blank : kind_by_shape(cursor);
  }
}

}  // namespace

[[gnu::flatten]] ClassifiedLine classify(std::string_view line) {
  ClassifiedLine result;
  Cursor cursor(line);
  std::string_view text = cursor.rest();
  if (text.find_first_not_of('-') == std::string_view::npos) {
    result.kind = LineKind::blank;
    return result;
  }
  if (may_start_with_a_time(text)) {
    result.time = take_timestamp(text);
    cursor = Cursor(text);
  }
  if (result.time || text.starts_with("InnoDB:")) take_log_prefix(cursor, result);
  if (result.logged) cursor = Cursor(without_source_location(cursor.rest()));
  read_body(cursor, result);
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
