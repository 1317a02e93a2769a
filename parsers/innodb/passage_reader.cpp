#include "parsers/innodb/passage_reader.hpp"

#include <utility>

#include "io/lines.hpp"
#include "model/text.hpp"
#include "parsers/innodb/line_parsers.hpp"
#include "parsers/regex.hpp"
#include "sql/literals.hpp"
#include "sql/prepared.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_printed_statement_bytes = 8192;  // Servers print about 3,000 at most.
constexpr std::size_t max_foreign_lines = 200;
constexpr std::size_t max_passage_lines = 500'000;
constexpr std::size_t max_passage_bytes = std::size_t{8} * 1024 * 1024;

bool is_heading(LineKind kind) {
  return kind >= LineKind::transaction_heading && kind <= LineKind::victim;
}

bool starts_report(LineKind kind) {
  return kind == LineKind::status_opener || kind == LineKind::log_opener ||
         kind == LineKind::too_deep || kind == LineKind::transaction || is_heading(kind);
}

/// Whether a statement has taken in a line of the report, whose line break was lost.
bool has_swallowed_a_line(std::string_view statement) {
  const auto says = [&](std::string_view word) { return contains(statement, word); };
  return (says("TRANSACTION") || says("LOCKS") || says("GRANTED")) && mentions_innodb(statement) &&
         std::ranges::any_of(sql::tokenize(statement), [](const sql::Token& token) {
           return token.text == "TRANSACTION" || token.text == "LOCKS" || token.text == "GRANTED";
         });
}

[[gnu::noinline]] bool ends_with_the_victim(std::string_view text) {
  static const Regex last_words(R"(ROLL BACK TRANSACTION \(\d+\)\W*$)");
  return last_words.found_in(text);
}

/// Whether no envelope and no other reader would take it. A shipper's time has a zone.
bool is_of_a_report(const ClassifiedLine& line, std::string_view text, bool in_statement) {
  if (text.empty() || line.is_only_in_reports()) return true;
  if (line.logged) return false;
  if (line.kind == LineKind::time) return !line.time->zone;
  if (line.kind == LineKind::blank) return text.find_first_not_of('-') == std::string_view::npos;
  return in_statement && line.kind == LineKind::text && sql::starts_with_a_usual_verb(text);
}

bool ends_statement(LineKind kind) {
  return kind != LineKind::text && kind != LineKind::blank;
}

}  // namespace

LineKind PassageReader::feed(const ClassifiedLine& line, std::string_view text, Source source) {
  const LineKind kind = step(line, text, source);
  if (!to_replay_.empty()) replay();
  return kind;
}

[[gnu::flatten]] std::size_t PassageReader::read_on(std::string_view& lines, Source& source) {
  std::size_t written = 0;
  for (std::string_view rest = lines; !rest.empty() && awaits_victim(); lines = rest) {
    const std::string_view text = io::take_line(rest);
    const ClassifiedLine line = classify(text);
    if (!is_of_a_report(line, text, thread_line_size_.has_value())) break;
    feed(line, text, source);
    ++source.line;
    written += text.empty() ? 0 : 1;
  }
  return written;
}

void PassageReader::finish() {
  while (thread_line_size_) {
    end_statement(first_heading_in_statement());
    replay();
  }
  close();
}

void PassageReader::pass_over(std::string_view text, Source source) {
  previous_.text = text.substr(0, 256);
  previous_.source = source;
}

LineKind PassageReader::step(const ClassifiedLine& line, std::string_view text, Source source) {
  if (thread_line_size_) {
    if (!ends_statement(line.kind) || sql::ends_unclosed(statement_lines_.text())) {
      read_statement(line, text, source);
      return thread_line_size_ ? LineKind::remark : line.kind;
    }
    end_statement(statement_lines_.size(), Quotes::closed);
  }
  if (draft_ && draft_->ends_before(line)) close();
  if (!draft_) return read_outside(line, text, source);
  read_inside(line, text, source);
  return line.kind;
}

[[gnu::noinline]] LineKind PassageReader::read_outside(const ClassifiedLine& line,
                                                       std::string_view text, Source source) {
  // A foreign key error prints a transaction too.
  const bool other_error =
      line.kind == LineKind::transaction && trim(previous_.text).ends_with("Transaction:");
  if (other_error || !(starts_report(line.kind) || mentions_report(text))) {
    if (line.kind != LineKind::blank) pass_over(text, source);
    return line.kind;
  }
  // The line before may be the report's time, even where only a repair can tell.
  const ClassifiedLine before = classify(previous_.text);
  const bool has_own_time =
      line.kind == LineKind::status_opener || line.kind == LineKind::log_opener;
  draft_.emplace(source,
                 before.kind == LineKind::time && !has_own_time ? before.time : std::nullopt);
  if (!has_own_time && !previous_.text.empty())
    passage_.lines.add(previous_.text, previous_.source);
  previous_.text.clear();
  read_inside(line, text, source);
  return line.kind;
}

void PassageReader::read_inside(const ClassifiedLine& line, std::string_view text, Source source) {
  if (!draft_) return;
  passage_.lines.add(text, source);
  const bool understood = add_to_draft(line, source);
  const bool foreign = line.kind >= LineKind::log_message && !mentions_innodb(text);
  foreign_lines_ = foreign ? foreign_lines_ + 1 : 0;
  if (line.kind == LineKind::thread) {
    thread_line_size_ = line.body.size();
  } else if (draft_->has_victim_line() || (!understood && ends_with_the_victim(text)) ||
             foreign_lines_ > max_foreign_lines) {
    close();
  } else if (passage_.lines.size() > max_passage_lines ||
             passage_.lines.text().size() > max_passage_bytes) {
    passage_.too_long = true;
    close();
  }
}

bool PassageReader::add_to_draft(const ClassifiedLine& line, Source source) {
  const bool understood = draft_ && draft_->add(line, source);
  if (!understood && !passage_.first_unread) passage_.first_unread = source;
  passage_.unread_in_middle |= understood && line.kind < LineKind::log_message &&
                               line.kind != LineKind::blank && passage_.first_unread;
  return understood;
}

/// A string in a statement can imitate any heading, and a statement that the server cut can end
/// inside a string. So inside quotes the only thing believed is a lock with this transaction's id.
[[gnu::noinline]] void PassageReader::read_statement(const ClassifiedLine& line,
                                                     std::string_view text, Source source) {
  std::size_t end = statement_lines_.size();
  statement_lines_.add(text, source);
  if (line.kind == LineKind::lock && is_own_lock(line.body)) {
    const auto is_framing = [](LineKind kind) { return kind <= LineKind::victim; };
    while (end > 0 && is_framing(classify(statement_lines_[end - 1]).kind)) --end;
    end_statement(end);
  } else if (statement_lines_.text_of_first(end).size() > max_printed_statement_bytes) {
    end_statement(first_heading_in_statement());
  }
}

bool PassageReader::is_own_lock(std::string_view line) const {
  Lock lock;
  return read_lock_line(line, lock) != LockLine::unreadable && draft_ && draft_->owns(lock);
}

/// The lines after the first `line_count` were not part of the statement after all.
[[gnu::noinline]] void PassageReader::end_statement(std::size_t line_count, Quotes quotes) {
  std::size_t written = line_count;
  while (written > 0 && classify(statement_lines_[written - 1]).kind == LineKind::blank) --written;
  const std::string_view statement = trim(statement_lines_.text_of_first(written));
  if (!passage_.first_unread && has_swallowed_a_line(statement))
    passage_.first_unread = statement_lines_.source(0);
  const bool is_unclosed = quotes != Quotes::closed && sql::ends_unclosed(statement);
  if (draft_) draft_->set_statement(statement, thread_line_size_.value_or(0), is_unclosed);
  for (std::size_t i = 0; i < line_count; ++i)
    passage_.lines.add(statement_lines_[i], statement_lines_.source(i));
  for (std::size_t i = statement_lines_.size(); i-- > line_count;)
    to_replay_.push_front({std::string(statement_lines_[i]), statement_lines_.source(i)});

  statement_lines_.clear();
  thread_line_size_.reset();
}

std::size_t PassageReader::first_heading_in_statement() const {
  std::size_t heading = 0;
  while (heading < statement_lines_.size() &&
         !ends_statement(classify(statement_lines_[heading]).kind))
    ++heading;
  return heading;
}

[[gnu::noinline]] void PassageReader::replay() {
  while (!to_replay_.empty()) {
    const SavedLine line = std::move(to_replay_.front());
    to_replay_.pop_front();
    step(classify(line.text), line.text, line.source);
  }
}

[[gnu::noinline]] void PassageReader::close() {
  if (!draft_) return;
  passage_.announced = draft_->announced();
  passage_.galera = draft_->is_galera();
  passage_.report = draft_->finish();
  draft_.reset();
  foreign_lines_ = 0;
  sink_(passage_);
  passage_.lines.clear();  // Its memory serves the next.
  passage_ = {.lines = std::move(passage_.lines)};
}

}  // namespace unknot::parsers
