#include "app/inputs/corpus.hpp"

#include <fmt/core.h>

#include <utility>

#include "app/inputs/offsets.hpp"
#include "lab/sandbox.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "reading/safety_net.hpp"
#include "reading/windows.hpp"
#include "remedy/advisor.hpp"
#include "remedy/problems.hpp"

namespace unknot::app {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1024} * 1024;

double share(std::uint64_t part, std::uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max({part, whole, std::uint64_t{1}}));
}

/// A report or a record may begin in the block before the one that shows it, and end in the next.
bool is_near(std::size_t block, std::size_t blocks, const auto& shows) {
  return shows(block) || (block > 0 && shows(block - 1)) ||
         (block + 1 < blocks && shows(block + 1));
}

/// Of one log's files, each goes on from the one that began before it. One with no time may have
/// only the end of a report.
void mend_rotations(std::deque<reading::Survey>& surveys, const parsers::Rules& rules) {
  std::map<std::string, std::vector<reading::Survey*>> families;
  for (reading::Survey& survey : surveys)
    families[linking::family_of(survey.name())].push_back(&survey);
  for (const auto& [name, members] : families) {
    if (members.size() == 1) continue;
    std::multimap<Micros, reading::Survey*> files;
    for (reading::Survey* survey : members) {
      const std::optional<Micros> start = survey->start(rules);
      if (start || survey->name() == name) files.emplace(start.value_or(Micros::max()), survey);
    }
    reading::Survey* previous = nullptr;
    for (const auto& [start, file] : files) {
      if (previous != nullptr) previous->take_over_start_of(*file, rules);
      previous = file;
    }
  }
}

/// From the start of each one's oldest transaction, until its waits have timed out.
std::vector<Span> spans_of_waits(const std::vector<Snapshot>& snapshots) {
  using namespace std::chrono_literals;
  std::vector<Span> spans;
  for (const Snapshot& snapshot : snapshots) {
    if (!snapshot.time || !snapshot.has_waits()) continue;
    const Micros time = snapshot.time->wall;
    Micros oldest = time;
    for (const ShownSession& session : snapshot.sessions())
      oldest = std::min(oldest, session.began.value_or(time - session.open_for.value_or(0s)));
    spans.push_back({std::max<Micros>(oldest, time - 1h) - 2s, time + 1min});
  }
  return spans;
}

std::string_view what_it_tells(parsers::Sign::Kind kind) {
  switch (kind) {
    case parsers::Sign::Kind::error:
      return "this line tells of a deadlock, in a form from which unknot could not read it; pass "
             "the "
             "server's error log, or describe the line with --log-format";
    case parsers::Sign::Kind::report:
      return "this line is of an InnoDB deadlock report that could not be read; pass the report as "
             "the server wrote it";
    case parsers::Sign::Kind::packed:
      return "packed data begins here, which may hold a deadlock; unpack it, and pass each file by "
             "itself";
    default:
      return "text in UTF-16 speaks of a deadlock here; pass that part as a file of its own, with "
             "--encoding UTF-16LE";
  }
}

}  // namespace

Corpus::Corpus(Intake& intake, bool keep_text, Budget budget)
    : intake_(intake),
      keep_text_(keep_text),
      budget_(budget),
      spool_(intake.options.max_spool_mib * mebibyte),
      reports_(intake.options.max_spool_mib * mebibyte),
      index_(intake.rules) {
  const std::uint64_t expected = intake.known_bytes();
  std::uint64_t weight = 0;
  for (const InputPath& path : intake.logs) {
    const auto progress = [&](std::uint64_t bytes) {
      bytes_ += bytes;
      bar_.show(fmt::format("surveying, {} MiB", bytes_ / mebibyte),
                bytes_ <= expected ? share(bytes_, expected) : 0);
    };
    for (const reading::Block& block :
         surveys_
             .emplace_back(path.name, intake.options.encoding_of(path.name), intake.rules, spool_,
                           progress, budget.block_bytes)
             .blocks()) {
      weight += block.has_report ? 0 : weight_of(block);
    }
  }
  mend_rotations(surveys_, intake.rules);
  for (std::size_t i = 0; i < surveys_.size(); ++i)
    read(intake.logs[i], surveys_[i], weight <= budget.weight);
}

/// It parses the reports, and at least as much of the rest as it takes to tell what that is.
void Corpus::read(const InputPath& path, reading::Survey& survey, bool every_block) {
  const std::vector<reading::Block>& blocks = survey.blocks();
  parsers::InputReader reader(survey.name(), intake_.rules, keep_text_);
  reader.pass_reports_to([this](const Report& report) { add(report); });
  std::vector<bool> may_have_events(blocks.size(), true);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    bytes_read_ += blocks[i].size;
    const auto has_report = [&](std::size_t block) { return blocks[block].has_report; };
    if (!every_block && !is_near(i, blocks.size(), has_report) && !blocks[i].has_oddity &&
        !reader.needs_every_line() && reader.verdict().content == parsers::Content::useful) {
      has_unread_ |= blocks[i].time.has_value();
      continue;
    }
    survey.feed(blocks[i], reader);
    if (i + 1 == blocks.size()) reader.pause();
    may_have_events[i] = take(reader.take());
    bar_.show("reading reports", share(bytes_read_, bytes_));
  }
  parsers::Input last = reader.finish();
  if (last.content == parsers::Content::empty && survey.gave_lines_away()) return;
  if (!intake_.judge(path, last)) return;
  const bool of_the_server = last.only_statements;
  take(std::move(last));
  if (!has(may_have_events, true)) return;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto has_events = [&](std::size_t block) { return bool(may_have_events[block]); };
    if (blocks[i].has_report && !is_near(i, blocks.size(), has_events)) continue;
    survey.look_closer(i);
    positions.push_back(i);
  }
  index_.add(survey, positions, of_the_server);
}

void Corpus::add(const Report& report) {
  if (!lab::is_test_schema(report.database())) {
    reports_.add(report);
  } else if (!std::exchange(has_replays_, true)) {
    intake_.warn({{"own_replays",
                   "the deadlocks that `unknot verify` caused in its own test schema are left out",
                   report.source}});
  }
}

void Corpus::add(AppLog history) {
  constexpr std::size_t max_statements = 200'000;
  if ((history_events_ += history.events.size()) > max_statements) {
    throw InputError(fmt::format("{}: it has more than {} statements of history; export fewer",
                                 history.file, max_statements));
  }
  parsers::join_part(histories_, std::move(history));
}

/// One with no waits only says who else was there, so a log that is full of them loses nothing.
void Corpus::add(Snapshot snapshot) {
  constexpr std::size_t max_sessions = Snapshot::max_sessions;
  const bool has_waits = snapshot.has_waits();
  if (sessions_ >= (has_waits ? max_sessions : max_sessions / 5)) return;
  sessions_ += snapshot.sessions().size();
  if (has_waits && sessions_ >= max_sessions) {
    intake_.warn({{"past_limit",
                   "past a limit: the snapshots show 25,000 sessions, so later ones were not read "
                   "for lock waits",
                   snapshot.sessions().back().source}});
  }
  snapshots_.push_back(std::move(snapshot));
}

bool Corpus::take(parsers::Parsed parsed) {
  bool has_events = false;
  for (const Report& report : parsed.reports) add(report);
  intake_.warn(std::move(parsed.warnings));
  for (Snapshot& snapshot : parsed.snapshots) add(std::move(snapshot));
  for (AppLog& log : parsed.logs) {
    if (log.is_timeless()) {
      add(std::move(log));
      continue;
    }
    logs_given_ = std::max(logs_given_, story::logs_given(log));
    has_events = true;
  }
  return has_events;
}

Analysis Corpus::analyze(analysis::Settings options, analysis::Listener listener) {
  const remedy::Sources sources{.catalog = intake_.catalog, .server = options.server};
  const bool redacts = options.redactor != nullptr;
  Analysis analysis = find_deadlocks(std::move(options), std::move(listener));
  const auto planner = planner_of(analysis, sources, redacts);
  remedy::advise(analysis, sources, planning::parts_of_plan(planner));
  const auto is_planned = [](const Group& group) { return group.remedies.front().is_planned; };
  if (std::ranges::any_of(analysis.groups, is_planned)) {
    analysis.plan = planner->write(planner->choose(), redacts);
    intake_.locator.locate(analysis.plan);
  }
  analysis.problems = remedy::problems_of(analysis);
  for (Group& group : analysis.groups) intake_.locator.locate(group.remedies);
  return analysis;
}

Analysis Corpus::find_deadlocks(analysis::Settings options, analysis::Listener listener) {
  reports_.conclude();
  options.catalog = intake_.catalog;
  options.locator = &intake_.locator;
  options.logs = logs_given_ == story::LogsGiven::none && has_unread_
                     ? story::LogsGiven::of_applications
                     : logs_given_;
  options.histories = std::move(histories_);
  reading::Windows windows{budget_.weight};
  // Without logs to match, small batches stay in the processor's cache.
  if (index_.segments.empty() && history_events_ == 0) windows.reports_in_a_batch = 32;
  if (options.with_waits) {
    windows.waits = spans_of_waits(snapshots_);
    options.snapshots = std::move(snapshots_);
  }
  const std::optional<Micros> max_skew = options.max_skew;
  const bool redacts = options.redactor != nullptr;
  std::vector<Warning> warnings = intake_.conclude();
  analysis::Analyzer analyzer(std::move(options), std::move(listener));
  const auto progress = [this](std::size_t done) {
    bar_.show("analysing", share(done, reports_.size()));
  };
  if (!windows.fits_whole(index_)) find_offsets(index_, reports_, max_skew, budget_.weight);
  append(warnings,
         reading::read_in_windows(index_, reports_, windows,
                                  std::bind_front(&analysis::Analyzer::add, &analyzer), progress));
  bar_.wipe();
  Analysis analysis = analyzer.finish();
  analysis.inputs = intake_.files;
  analysis.incomplete = intake_.incomplete;
  if (intake_.only_statements && !analysis.found_any()) {
    analysis.incomplete = analysis.only_statements = true;
    warnings.push_back(
        {"no_reports",
         "a server's logs of statements do not show whether there was a deadlock; pass its "
         "error log, or the output of SHOW ENGINE INNODB STATUS, too"});
  }
  analysis.only_views = intake_.only_views;
  analysis.has_server_output = intake_.has_server_output;
  append(warnings, std::move(analysis.warnings));
  analysis.warnings = std::move(warnings);
  if (redacts) redaction::redact(analysis.warnings);
  return analysis;
}

std::shared_ptr<planning::Planner> Corpus::planner_of(Analysis& analysis,
                                                      const remedy::Sources& sources,
                                                      bool redacts) const {
  if (analysis.groups.empty() || index_.segments.empty()) return {};
  std::optional<workload::Census> census(std::in_place, sources.catalog, sources.server);
  const auto is_too_large = [&] { return is_too_large_for_parts(bytes_, *census); };
  read_statements(*census, is_too_large);
  if (is_too_large()) census.reset();
  return planner_for(census, analysis, sources, redacts, analysis.groups.size(), analysis.warnings);
}

void Corpus::read_statements(workload::Census& census,
                             const std::function<bool()>& is_enough) const {
  ProgressBar bar;
  std::uint64_t done = 0;
  const auto add = [&](AppLog log) {
    intake_.locator.learn(log);
    census.add(std::move(log));
  };
  for (const reading::Survey& survey : surveys_) {
    if (!has(intake_.files, survey.name())) continue;
    parsers::InputReader reader(survey.name(), intake_.rules, false);
    reader.pass_reports_to([](const Report& /*report*/) {});
    for (const reading::Block& block : survey.blocks()) {
      if (is_enough()) return;
      survey.feed(block, reader);
      for (AppLog& log : reader.take().logs) add(std::move(log));
      bar.show("reading statements", share(done += block.size, bytes_));
    }
    for (AppLog& log : reader.finish().logs) add(std::move(log));
    census.end_file();
  }
}

void Corpus::audit(Analysis& analysis) const {
  for (const reading::Survey& survey : surveys_) {
    const std::optional<parsers::Sign> sign = reading::first_unread_sign(survey, intake_.rules);
    if (!sign) continue;
    analysis.warnings.push_back(
        {"unread_deadlock", std::string(what_it_tells(sign->kind)), sign->source});
    analysis.incomplete = true;
    analysis.has_unread_victim |= sign->kind == parsers::Sign::Kind::error;
  }
}

}  // namespace unknot::app
