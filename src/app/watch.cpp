#include <fmt/core.h>

#include <filesystem>
#include <list>
#include <thread>

#include "app/commands.hpp"
#include "app/console.hpp"
#include "app/inputs/corpus.hpp"
#include "app/settings.hpp"
#include "app/watching/poller.hpp"
#include "app/watching/recent.hpp"
#include "app/watching/wait_news.hpp"
#include "io/follower.hpp"
#include "io/output.hpp"
#include "io/stream.hpp"
#include "lab/interrupt.hpp"
#include "model/text.hpp"
#include "reading/unique_reports.hpp"
#include "remedy/wait_advice.hpp"

namespace unknot::app {
namespace {

using namespace std::chrono_literals;
using Clock = Recent::Clock;

constexpr auto tick = 20ms;
constexpr auto record_patience = 400ms;  // Nothing marks the end of a record but the next one,
constexpr auto report_patience = 5s;     // while a report's last line does.
constexpr auto wait_for_application = 900ms;
constexpr auto gathering = 300ms;  // So that a storm does not take a turn for each deadlock.
constexpr auto wait_for_server = 5s;
constexpr std::size_t max_waiting = 500;

struct Tail {
  Tail(const InputPath& input, const Intake& intake)
      : path(input),
        follower(input.name, intake.options.encoding_of(input.name)),
        reader(io::display_name(input.name), intake.rules) {}

  InputPath path;
  io::Follower follower;
  parsers::InputReader reader;
  io::LineHandler feed = [this](std::string_view text, std::size_t number) {
    reader.feed(text, number);
  };
  std::optional<Clock::time_point> written;  ///< When, if a record may still be open.
  bool judged = false;
};

void tell_of(const UnreportedVictim& victim) {
  tell(fmt::format("warning: {}: {} was a deadlock's victim, but no report of that was seen{}{}",
                   to_string(victim.source),
                   victim.trace.empty() ? "a transaction" : "trace " + victim.trace,
                   victim.statement.empty() ? "" : ": ", shortened(victim.statement, 200)));
}

bool is_a_file(const InputPath& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path.name, ignored);
}

class Watcher {
 public:
  Watcher(const Options& options, const std::optional<lab::MysqlAddress>& server)
      : intake_(options, !server),
        settings_(analysis_options_from(options.input, intake_.names())),
        format_(format_named(options.output.format == "json" ? "ndjson" : options.output.format)),
        style_(style_for(options, intake_.names())),
        output_(options.output.path, io::Output::Mode::append),
        min_wait_(
            std::chrono::round<Micros>(std::chrono::duration<double>(options.min_wait_seconds))) {
    settings_.catalog = intake_.catalog;
    settings_.locator = &intake_.locator;
    settings_.live = true;
    if (options.output.redact) settings_.redactor = &redactor_;
    std::error_code error;
    printed_ = std::filesystem::file_size(options.output.path, error) > 0 && !error
                   ? 1
                   : 0;  // It has its headings.
    if (!std::ranges::all_of(intake_.logs, &InputPath::named))
      tell("warning: of a folder, only the names that it has now are followed");
    const bool has_backlog =
        options.from_start && !intake_.logs.empty() && std::ranges::all_of(intake_.logs, is_a_file);
    std::vector<std::string> names;
    for (const InputPath& path : intake_.logs) {
      Tail& tail = tails_.emplace_back(path, intake_);
      names.push_back(io::display_name(path.name));
      if (!options.from_start || has_backlog) catch_up(tail);
    }
    if (server) {
      style_.server = name_of(*server, settings_.redactor);
      poller_.emplace(*server, style_.server,
                      std::chrono::duration<double>(options.interval_seconds), options.from_start);
      names.push_back(style_.server);
    }
    if (names.empty()) intake_.conclude();
    warn(intake_.schema_warnings);
    lab::defer_interrupts();
    tell(fmt::format("watching {}; Ctrl-C ends it", listed(names)));
    if (has_backlog) report_backlog(options);
  }

  void run() {
    const auto has_ended = [](const Tail& tail) { return tail.follower.ended(); };
    while (!lab::interrupted() && !output_.abandoned() &&
           (poller_ || !std::ranges::all_of(tails_, has_ended))) {
      bool busy = false;
      for (Tail& tail : tails_) busy |= read(tail);
      if (poller_) take(poller_->poll(settings_.catalog));
      if (!waiting_.empty() && recent_.is_filling_up()) report(Clock::time_point::max());
      if ((!waiting_.empty() && Clock::now() >= waiting_.front() + gathering) ||
          (!errors_.empty() && Clock::now() >= errors_.front().first + gathering)) {
        report(Clock::now());
      }
      if (logged_wait_ && Clock::now() >= *logged_wait_ + wait_for_application) report_waits({});

      if (!busy) std::this_thread::sleep_for(tick);
    }
    finish();
  }

 private:
  /// What is there already is not news, but a transaction that deadlocks next may have begun in it.
  void catch_up(Tail& tail) {
    constexpr std::size_t bytes = std::size_t{2} * 1024 * 1024;
    tail.follower.catch_up(bytes, tail.feed);
    if (!tail.reader.in_report()) tail.reader.pause();
    parsers::Parsed old = tail.reader.take();
    for (const Report& report : old.reports) recent_.add(report);
    for (AppLog& log : old.logs) recent_.add(std::move(log));
    judge(tail);
  }

  /// What the files hold already may be far more than is remembered, so it is read as `analyze`
  /// reads it. A file that is of no use so far may yet become so.
  void report_backlog(const Options& options) {
    Intake past(options, false);
    for (InputPath& path : past.logs) path.named = false;
    Corpus corpus(past, false);
    if (past.files.empty()) return;
    analysis::Settings settings = settings_;
    settings.with_waits = true;
    Analysis analysis = corpus.find_deadlocks(std::move(settings), [&](const Deadlock& deadlock) {
      recent_.add(deadlock.report);
      output_.write(format_.deadlock(deadlock, printed_++, style_));
    });
    print(std::move(analysis.lock_waits));
    std::erase_if(analysis.warnings, [](const Warning& warning) {
      return warning.code == "skipped_file" || warning.code == "no_reports";
    });
    warn(std::move(analysis.warnings));
    for (const VictimGroup& group : analysis.unreported_victims)
      std::ranges::for_each(group.victims, tell_of);
  }

  bool read(Tail& tail) {
    const bool busy = tail.follower.poll(tail.feed);
    if (tail.follower.take_loss()) {
      tell(fmt::format(
          "warning: {}: it was rotated while the output was not being read, so deadlocks "
          "from that time may be missing; run analyze on the rotated files",
          tail.path.name));
    }
    if (busy) tail.written = Clock::now();
    if (!tail.written) return false;
    if (Clock::now() - *tail.written >=
        (tail.reader.in_report() ? report_patience : record_patience)) {
      tail.reader.pause();
      tail.written.reset();
      judge(tail);
    }
    take(tail.reader.take());
    return busy;
  }

  /// Silence must not pass for "no deadlocks". But the next line may be one that we know.
  void judge(Tail& tail) {
    const parsers::InputVerdict verdict = tail.reader.verdict();
    if (tail.judged || verdict.content != parsers::Content::unrecognised) return;
    tail.judged = true;
    warn({{"", "so far " + verdict.problem, {verdict.name}, verdict.quote}});
  }

  void note_trouble(const Event& event) {
    constexpr std::size_t max_errors = 10'000;
    if (event.error && event.logger != Logger::history && errors_.size() < max_errors)
      errors_.emplace_back(Clock::now() + wait_for_server, event.source);
    if (!logged_wait_ && (event.kind == EventKind::timeout || event.elapsed >= min_wait_ + 1ms))
      logged_wait_ = Clock::now();
  }

  void take(parsers::Parsed parsed) {
    for (AppLog& log : parsed.logs) {
      for (const Event& event : log.events) note_trouble(event);
      recent_.add(std::move(log));
    }
    if (!parsed.snapshots.empty() && wait_news_.has_news(parsed.snapshots))
      report_waits(std::move(parsed.snapshots));
    for (const Report& found : parsed.reports) {
      if (lab::is_test_schema(found.database())) continue;
      if (waiting_.size() == max_waiting) report(Clock::time_point::max());
      const bool may_be_matched = tails_.size() + (poller_ ? 1 : 0) > 1 || recent_.has_logs();
      if (recent_.add(found))
        waiting_.push_back(Clock::now() + (may_be_matched ? wait_for_application : 0ms));
    }

    warn(std::move(parsed.warnings));
  }

  /// Prints the reports that are due by `now`. The others only lend their evidence.
  void report(Clock::time_point now) {
    const std::vector<Report> reports = recent_.reports(waiting_.size());
    const auto due = std::ranges::upper_bound(waiting_, now);
    const std::span news = std::span(reports)
                               .last(waiting_.size())
                               .first(static_cast<std::size_t>(due - waiting_.begin()));
    waiting_.erase(waiting_.begin(), due);

    analysis::Settings settings = settings_;
    settings.is_news = [&](const Report& report) {
      return std::ranges::any_of(news, std::bind_front(reading::same_deadlock, std::cref(report)));
    };
    analysis::Analyzer analyzer(std::move(settings), [this](const Deadlock& deadlock) {
      output_.write(format_.deadlock(deadlock, printed_++, style_));
    });
    std::vector<Report> copies = reports;
    analyzer.add(copies, recent_.logs());
    Analysis analysis = analyzer.finish();
    output_.flush();
    warn(std::move(analysis.warnings));
    tell_of_victims(analysis.unreported_victims);
    redactor_.forget_old();
  }

  void report_waits(std::vector<Snapshot> snapshots) {
    std::vector<AppLog> logs = recent_.logs();
    if (snapshots.empty()) logged_wait_.reset();
    if (poller_ && !snapshots.empty())
      append(logs, poller_->history_for(snapshots, settings_.catalog));
    analysis::Settings settings = settings_;
    settings.with_waits = true;
    settings.snapshots = std::move(snapshots);
    analysis::Analyzer analyzer(std::move(settings));
    std::vector<Report> reports = recent_.reports(0);
    analyzer.add(reports, std::move(logs));
    print(analyzer.finish().lock_waits);
  }

  void print(std::vector<LockWait> waits) {
    const locking::LockModel model(settings_.catalog, settings_.server);
    for (LockWait& wait : waits) {
      if (!wait_news_.is_news(wait)) continue;
      if (!shows_waits(format_, style_)) {
        tell(
            fmt::format("warning: {}; --waits adds lock waits to {}", wait.headline, format_.name));
        continue;
      }
      wait.remedies = remedy::advise(wait, model);
      if (format_.name == "tsv" && printed_++ == 0) output_.write(format_.analysis({}, style_));
      output_.write(format_.lock_wait(wait, style_));
    }
    output_.flush();
  }

  void tell_of_victims(const std::vector<VictimGroup>& groups) {
    for (; !errors_.empty() && errors_.front().first <= Clock::now(); errors_.pop_front()) {
      for (const VictimGroup& group : groups) {
        const auto victim =
            std::ranges::find(group.victims, errors_.front().second, &UnreportedVictim::source);
        if (victim == group.victims.end() || (victim->time && recent_.had_report_at(*victim->time)))
          continue;
        tell_of(*victim);
      }
    }
  }

  /// Each kind once, since the run has no end.
  void warn(std::vector<Warning> warnings) {
    std::erase_if(warnings, [this](const Warning& warning) {
      return !warning.code.empty() && !warned_of_.insert(warning.code).second;
    });
    if (settings_.redactor != nullptr) redaction::redact(warnings);
    tell_warnings(warnings);
  }

  void finish() {
    for (Tail& tail : tails_) {
      while (!output_.abandoned() && tail.path.name != "-" && tail.follower.poll(tail.feed))
        take(tail.reader.take());
      parsers::Input last = tail.reader.finish();
      if (tail.follower.ended()) intake_.judge(tail.path, last);
      take(std::move(last));
    }
    for (auto& error : errors_) error.first = {};
    report(Clock::time_point::max());
    if (logged_wait_) report_waits({});
    if (!lab::interrupted() && !output_.abandoned()) intake_.conclude();
    output_.finish();
  }

  Intake intake_;
  analysis::Settings settings_;
  redaction::Redactor redactor_;
  const reports::Format& format_;
  reports::Style style_;
  io::Output output_;
  Micros min_wait_;
  WaitNews wait_news_{min_wait_};
  std::optional<Clock::time_point> logged_wait_;  ///< When a log last showed one.
  std::list<Tail> tails_;
  std::optional<Poller> poller_;
  Recent recent_;
  std::deque<Clock::time_point> waiting_;  ///< For the latest reports: when each is to be printed.
  std::deque<std::pair<Clock::time_point, Source>>
      errors_;  ///< And when to stop waiting for their reports.
  std::size_t printed_ = 0;
  std::set<std::string> warned_of_;
};

}  // namespace

bool watch(const Options& options) {
  Watcher(options, mysql_from(options.server)).run();
  return true;
}

}  // namespace unknot::app
