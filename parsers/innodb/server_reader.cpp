#include "parsers/innodb/server_reader.hpp"

#include <fmt/core.h>

#include "io/lines.hpp"
#include "model/text.hpp"
#include "parsers/innodb/repair.hpp"

namespace unknot::parsers {
namespace {

std::size_t count_true(std::initializer_list<bool> facts) {
  return static_cast<std::size_t>(std::ranges::count(facts, true));
}

std::size_t facts_in(const Lock& lock) {
  std::size_t facts = 3 + count_true({lock.kind != LockKind::next_key});
  for (const Record& record : lock.records) {
    facts += 1 + count_true({record.deleted}) +
             static_cast<std::size_t>(std::ranges::count(record.fields, false, &Field::partial));
  }
  return facts;
}

std::size_t facts_in(const Transaction& t) {
  std::size_t facts =
      count_true({t.trx_id.has_value(), t.thread_id.has_value(), t.query_id.has_value(),
                  t.statement.has_value(), t.lock_structs.has_value(), t.row_locks.has_value(),
                  t.undo_entries > 0, !t.user.empty()});
  for (const Lock& lock : t.holds) facts += facts_in(lock);
  return facts + (t.waits_for ? facts_in(*t.waits_for) : 0);
}

std::size_t facts_in(const std::vector<Transaction>& transactions) {
  std::size_t facts = 0;
  for (const Transaction& transaction : transactions) facts += facts_in(transaction);
  return facts;
}

bool has_facts(const Report& report) {
  return std::ranges::any_of(report.transactions,
                             [](const Transaction& t) { return t.trx_id || facts_in(t) > 0; });
}

std::vector<SavedLine> lines_of(const Passage& passage) {
  std::vector<SavedLine> lines;
  for (std::size_t i = 0; i < passage.lines.size(); ++i) {
    std::string_view line = passage.lines[i];
    lines.push_back({std::string(io::take_line(line)), passage.lines.source(i)});
  }
  return lines;
}

/// Its first line may be the one before it, which counts only if it gave the time.
std::string text_of(const Passage& passage) {
  std::string text;
  const std::vector<SavedLine> lines = lines_of(passage);
  for (const SavedLine& line : lines) {
    if (&line != lines.data() || line.source == passage.report.source ||
        classify(line.text).kind == LineKind::time)
      text.append(line.text).append("\n");
  }
  return text;
}

/// More facts are better; among equals, fewer passages with lines left over in the middle.
std::pair<std::size_t, int> merit_of(const std::vector<Passage>& reading) {
  std::pair<std::size_t, int> merit;
  for (const Passage& passage : reading) {
    const Report& report = passage.report;
    merit.first +=
        facts_in(report.transactions) +
        count_true({report.time.has_value(), report.victim.has_value(), passage.announced});
    merit.second -= int{passage.unread_in_middle};
  }
  return merit;
}

bool needs_repair(const Passage& passage) {
  const auto lacks_something = [](const Transaction& t) { return !t.statement || !t.waits_for; };
  return passage.first_unread || std::ranges::any_of(passage.report.transactions, lacks_something);
}

std::vector<Passage> read_plainly(const std::vector<SavedLine>& lines) {
  std::vector<Passage> passages;
  PassageReader reader([&](Passage& passage) { passages.push_back(passage); });
  for (const SavedLine& line : lines) reader.feed(classify(line.text), line.text, line.source);
  reader.finish();
  return passages;
}

/// A damaged opening line is read with the passage before it, and so stands alone.
bool opens(const Report& opening, const Report& body) {
  constexpr std::size_t nearby = 4;
  const bool same_time = !opening.time || !body.time ||
                         abs(opening.time->wall - body.time->wall) < std::chrono::seconds(1);
  return opening.transactions.empty() && !opening.victim && !body.transactions.empty() &&
         same_time && body.source.line <= opening.source.line + nearby;
}

std::vector<std::string> gaps_in(const Report& report) {
  std::vector<std::string> gaps;
  if (!report.time && report.has_headings) gaps.emplace_back("its time");
  if (report.transactions.empty()) gaps.emplace_back("its transactions");
  if (report.transactions.size() == 1 && !report.too_deep)
    gaps.emplace_back("the other transaction");
  for (const Transaction& t : report.transactions) {
    if (!t.statement) gaps.push_back(fmt::format("the statement of ({})", t.number));
    if (!t.waits_for) gaps.push_back(fmt::format("the lock that ({}) waits for", t.number));
  }
  if (report.victim_source.line == 0 && report.has_headings)
    gaps.emplace_back("the line that names the victim");
  return gaps;
}

}  // namespace

ServerReader::ServerReader(bool keep_text)
    : passages_([this](Passage& passage) { weigh(passage); }), keep_text_(keep_text) {}

bool ServerReader::feed(const ClassifiedLine& line, std::string_view text, Source source) {
  const LineKind kind = passages_.feed(line, text, source);
  switch (kind) {
    case LineKind::status_start:
      in_status_ = true;
      if (status_before_deadlock_.line == 0) status_before_deadlock_ = source;
      break;
    case LineKind::other_section:
      in_status_ = true;
      if (trim(text) == "TRANSACTIONS") status_before_deadlock_ = {};
      break;
    case LineKind::status_opener: status_before_deadlock_ = {}; break;
    case LineKind::status_end: in_status_ = false; break;
    case LineKind::log_message:
      if (first_log_entry_.line == 0) first_log_entry_ = source;
      break;
    case LineKind::lock:
    case LineKind::thread:
      if (!in_status_ && first_loose_line_.line == 0) first_loose_line_ = source;
      break;
    case LineKind::time: return passages_.in_passage();
    case LineKind::blank:
    case LineKind::dated_text:
    case LineKind::text: return false;
    default: break;
  }
  recognised_ |= kind == LineKind::status_start || kind == LineKind::status_end ||
                 kind == LineKind::log_message || kind == LineKind::lock;
  return true;
}

void ServerReader::flush() {
  passages_.finish();
  accept_headless(rings_.finish());
  give_out_opening();
}

void ServerReader::conclude() {
  if (found_any_ || incomplete_) return;

  if (status_before_deadlock_.line != 0 || first_loose_line_.line != 0) {
    incomplete_ = recognised_ = true;
    warn("fragment",
         "this is only part of the server's output, and a deadlock may be in the rest; capture all "
         "of SHOW ENGINE INNODB STATUS\\G",
         first_loose_line_.line != 0 ? first_loose_line_ : status_before_deadlock_);
  } else if (first_log_entry_.line != 0 && codes_warned_of_.empty()) {
    warn("no_reports_in_log",
         "this error log has no deadlock report; the server writes them only with "
         "innodb_print_all_deadlocks=ON",
         {first_log_entry_.file});
  }
}

void ServerReader::weigh(Passage& passage) {
  const Source start = passage.report.source;
  if (passage.too_long) {
    warn("past_limit",
         "this report is longer than 8 MiB or 500,000 lines; the rest of it was not read as part "
         "of it",
         start);
  }
  if (passage.too_long || !repairs || !needs_repair(passage)) {
    accept(passage);
    return;
  }
  std::vector<Passage> best{passage};
  for (const std::vector<SavedLine>& lines : repairs_of(lines_of(passage))) {
    std::vector<Passage> reading = read_plainly(lines);
    if (merit_of(reading) <= merit_of(best)) continue;
    best = std::move(reading);
    warn_once("repaired",
              "the report's lines were rewrapped or decorated; they were restored at "
              "InnoDB's own phrases",
              start);
  }
  for (Passage& part : best) accept(part);
}

void ServerReader::accept(Passage& passage) {
  Report& report = passage.report;
  if (!passage.announced && !has_facts(report)) {
    // Headings alone may be quoted anywhere, but they are never "no deadlocks".
    if (!report.has_headings) return;
    incomplete_ = recognised_ = true;
    warn("fragment", "a heading of a deadlock report stands here, but none of its lines",
         report.source);
    return;
  }
  recognised_ = true;
  if (passage.galera) {
    warn_once("galera_abort",
              "this is a Galera conflict between nodes, not an InnoDB deadlock, though clients get "
              "the same error; write each row through one node",
              report.source);
    return;
  }
  if (passage.unread_in_middle && passage.first_unread) {
    warn("unread_line",
         "this line of the report is damaged or foreign; what could be read was kept",
         *passage.first_unread);
  }
  if (keep_text_) report.text = text_of(passage);
  if (!report.has_headings && report.transactions.size() == 1) {
    accept_headless(rings_.add(std::move(report)));
    return;
  }
  accept_headless(rings_.finish());
  if (opening_ && opens(*opening_, report)) {
    if (opening_->time) report.time = opening_->time;
    opening_.reset();
  }
  give_out_opening();
  if (report.transactions.empty()) {
    opening_ = std::move(report);
  } else {
    give_out(std::move(report));
  }
}

void ServerReader::accept_headless(std::optional<Report> report) {
  if (!report) return;
  if (!report->transactions.front().waits_for) {
    incomplete_ = true;
    warn_once("fragment", "a transaction is printed here, but no lock that it waits for",
              report->source);
    return;
  }
  warn_once("no_headings",
            "the reports have no headings, so no time and no victim; on MySQL, SET GLOBAL "
            "log_error_verbosity = 3 logs them",
            report->source);
  report->from_error_log = true;
  give_out_opening();
  give_out(std::move(*report));
}

void ServerReader::give_out_opening() {
  if (opening_) give_out(std::move(*opening_));
  opening_.reset();
}

void ServerReader::give_out(Report&& report) {
  if (report.victim && !has_facts(report)) {
    warn_once("headings_only",
              "only the reports' headings are here; with the JSON log sink the rest goes to the "
              "plain error log or stderr, so pass that file too",
              report.source);
  } else if (const auto gaps = gaps_in(report); !gaps.empty()) {
    warn("incomplete_report", "the report lacks " + listed(gaps), report.source);
  }
  found_any_ = true;
  reports_.push_back(std::move(report));
}

void ServerReader::warn(std::string code, std::string text, Source source) {
  add_once(codes_warned_of_, code);
  warnings_.push_back({std::move(code), std::move(text), source});
}

void ServerReader::warn_once(std::string code, std::string text, Source source) {
  if (!has(codes_warned_of_, code)) warn(std::move(code), std::move(text), source);
}

}  // namespace unknot::parsers
