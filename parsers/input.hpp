#pragma once

// The parsers' front door: one input, of any kind, to reports and events.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/app_log.hpp"
#include "model/report.hpp"
#include "model/snapshot.hpp"
#include "parsers/applog/format.hpp"

namespace unknot::parsers {

enum class Content {
  empty,
  unrecognised,
  idle_application,  ///< An application's log, with no statement, message or deadlock in it.
  useful,
};

/// What has been read since it was last taken.
struct Parsed {
  std::vector<Report> reports{};
  std::vector<AppLog> logs{};
  std::vector<Warning> warnings{};
  std::vector<Snapshot> snapshots{};
};

struct InputVerdict {
  std::string_view name{};
  Content content = Content::empty;
  std::string problem{};  ///< For the first three kinds of content: the cause, and what to do.
  std::string quote{};    ///< The line that shows the problem.
  bool from_server = false;
  bool only_statements = false;  ///< It is a server's log of statements, which shows no deadlock.
  bool only_views = false;       ///< Or views of its sessions.
  bool incomplete = false;       ///< A deadlock may have been lost from it.
};

struct Input : InputVerdict, Parsed {};

/// What the parsers have made of a line, the least first.
enum class Account {
  none,
  servers,  ///< It is one of a server's own.
  data,     ///< Whatever it says of deadlocks is part of a report or of a statement.
  error,    ///< Its record has a victim's error.
};

/// Kinds of content are told apart line by line, since a pipe may carry several files.
class InputReader {
 public:
  /// With `keep_text`, each report carries its own lines.
  InputReader(std::string_view name, const Rules& rules, bool keep_text = false);
  InputReader(const InputReader&) = delete;
  InputReader& operator=(const InputReader&) = delete;
  ~InputReader();

  /// Throws InputError.
  void feed(std::string_view text, std::size_t number);

  /// The same for each of some whole lines, but faster. Returns how many they are.
  std::size_t feed_lines(std::string_view lines, std::size_t first_number);

  /// Ends the record and the report in progress, since the writer has fallen silent.
  void pause();

  /// Whether a report has begun whose last line is still to come.
  [[nodiscard]] bool in_report() const;

  /// Whether the last line is of an application's record.
  [[nodiscard]] bool in_record() const;

  /// From now on `note` is told of each line of a server's, and of the first line of each record.
  void keep_accounts(std::function<void(std::size_t line, Account)> note);

  /// From now on `feed_lines` may give `sink` the reports that `take` would have given first. One
  /// that is stored at once is still in the processor's cache, and leaves its memory to the next.
  void pass_reports_to(std::function<void(const Report&)> sink);

  /// Whether it has rows that a survey cannot place, so that none of it may be passed over.
  [[nodiscard]] bool needs_every_line() const;

  /// On its own clock, for an application's log.
  [[nodiscard]] std::optional<Micros> first_time() const;

  /// For a caller that has no use for reports: none that is damaged or cut off is then repaired.
  void skim_reports();

  Parsed take();

  /// On the lines so far.
  [[nodiscard]] InputVerdict verdict() const;

  /// The last of it, with the verdict. Throws InputError if a log went on in another form.
  Input finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Puts `part` at the end of the log that it goes on from, or else after all of them.
void join_part(std::vector<AppLog>& logs, AppLog part);

Input read_string(std::string_view text, std::string_view name,
                  const Rules& rules = builtin_rules(), bool keep_text = false);

}  // namespace unknot::parsers
