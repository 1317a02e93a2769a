#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/app_log.hpp"
#include "parsers/applog/record_cutter.hpp"
#include "parsers/applog/rule_search.hpp"

namespace unknot::parsers {

struct ParsedRecord {
  std::vector<Event> events{};  ///< Without their times, which need the whole log's clock.
  std::string_view sql_time{};  ///< p6spy's own.
  std::string completes{};  ///< The statement, logged before, to which its event gives the values.
  bool matched = false;     ///< A rule took it, even if that gave no event.
  std::optional<Findings> lesson{};  ///< What a stencil of it would have to give.
  std::optional<Event>
      news_of_the_last{};  ///< On the statement that its thread and trace logged last.
};

/// Applies the rules to each record.
class RecordParser {
 public:
  explicit RecordParser(const Rules& rules) : rules_(rules), search_(rules) {}

  /// Valid until the next call.
  ParsedRecord& parse(const LogRecord& record);

 private:
  /// A thread writes several lines for each trace, so most prefixes have been seen.
  struct KnownPrefix {
    std::string prefix{};
    std::size_t start = 0;
    Context context{};
  };

  /// A statement whose values are logged after it.
  struct Pending {
    std::string text{};
    std::size_t parameters = 0;
    std::vector<std::string> literals{};
    std::size_t bound = 0;
  };

  void apply_rules(const LogRecord& record);
  void add_event(const LogRecord& record, const Rule& rule, const Match& match,
                 const Context& context);
  void add_error(const LogRecord& record, const std::optional<Match>& first, bool holds_sql);
  void add_timeout(const LogRecord& record, std::size_t message_start, bool holds_sql);
  std::shared_ptr<const CallSite> site_of_mapper(std::string_view prefix);
  void add_news_of_the_last(const LogRecord& record);
  Context context_of(const LogRecord& record, std::size_t message_start);
  void add_trailing_context(const LogRecord& record, Event& event) const;

  /// False if it makes no event after all.
  bool complete(const Rule& rule, const Match& match, Event& event);
  bool complete_sql(const Match& match, Event& event);
  bool complete_sending(const Match& match, Event& event);
  bool complete_bind(const Match& match, Event& event);
  void claim_bare_statement(const Event& event);
  Pending& prepare(const Event& event, std::string_view text);
  [[nodiscard]] VictimError read_error(const LogRecord& record, std::size_t from) const;

  const Rules& rules_;
  RuleSearch search_;
  ParsedRecord parsed_;
  std::vector<KnownPrefix> prefixes_;                                 ///< By hash.
  std::map<std::uint64_t, std::shared_ptr<const CallSite>> mappers_;  ///< By their loggers.
  std::map<std::string, Pending> pending_;  ///< By thread, or else by trace.
  std::deque<std::string> unclaimed_;       ///< Those that have neither.
};

}  // namespace unknot::parsers
