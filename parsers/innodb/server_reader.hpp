#pragma once

#include <utility>
#include <vector>

#include "model/report.hpp"
#include "parsers/innodb/passage_reader.hpp"
#include "parsers/innodb/ring_joiner.hpp"

namespace unknot::parsers {

/// Reads status output and error logs: decides which passages are deadlocks, repairs those that
/// need it, and says what is missing from them.
class ServerReader {
 public:
  explicit ServerReader(bool keep_text);
  ServerReader(const ServerReader&) = delete;
  ServerReader& operator=(const ServerReader&) = delete;
  ~ServerReader() = default;

  /// Returns whether the line is the server's.
  bool feed(const ClassifiedLine& line, std::string_view text, Source source);
  /// As for a PassageReader; but until there is a report, each line bears on the verdict.
  std::size_t read_on(std::string_view& lines, Source& source) {
    return found_any_ ? passages_.read_on(lines, source) : 0;
  }
  /// Whether the last line was inside a status dump, most of which we have no use for.
  [[nodiscard]] bool in_status() const { return in_status_; }
  [[nodiscard]] bool in_report() const { return passages_.awaits_victim(); }
  [[nodiscard]] bool is_idle() const { return !passages_.in_passage(); }

  /// Tells it of the last of some lines that it was not fed, since they are an application's.
  void pass_over(std::string_view text, Source source) { passages_.pass_over(text, source); }

  /// Ends the report in progress.
  void flush();

  /// Says what it means if there was no report.
  void conclude();

  std::vector<Report> take_reports() { return std::exchange(reports_, {}); }
  std::vector<Warning> take_warnings() { return std::exchange(warnings_, {}); }

  /// Whether it is a server's output, with or without a deadlock.
  [[nodiscard]] bool recognised() const { return recognised_; }

  /// Whether a deadlock may have been lost from it.
  [[nodiscard]] bool incomplete() const { return incomplete_; }

  bool repairs = true;

 private:
  void weigh(Passage& passage);
  void accept(Passage& passage);
  void accept_headless(std::optional<Report> report);
  void give_out_opening();
  void give_out(Report&& report);
  void warn(std::string code, std::string text, Source source);
  void warn_once(std::string code, std::string text, Source source);

  PassageReader passages_;
  RingJoiner rings_;
  std::optional<Report> opening_;  ///< A first line, which the next passage may belong to.
  std::vector<Report> reports_;
  std::vector<Warning> warnings_;
  std::vector<std::string> codes_warned_of_;
  bool keep_text_;
  bool found_any_ = false;
  bool recognised_ = false;
  bool incomplete_ = false;
  bool in_status_ = false;
  Source status_before_deadlock_;  ///< A status that has not yet reached its deadlock section.
  Source first_log_entry_;
  Source first_loose_line_;  ///< A lock or a thread outside any report or status.
};

}  // namespace unknot::parsers
