#include "app/reproducer.hpp"

#include <fmt/core.h>

#include "analysis/analyze.hpp"
#include "lab/installed.hpp"
#include "locking/coverage.hpp"
#include "parsers/input.hpp"
#include "remedy/scenario_file.hpp"
#include "remedy/steps.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "story/wording.hpp"

namespace unknot::app {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds time_limit{30};
constexpr std::size_t max_runs = 600;
constexpr std::size_t max_tries_for_other_histories = 40;

/// What our own parser makes of the server's report, if that is about our schema.
std::optional<Deadlock> deadlock_in(const std::string& status, const std::string& database) {
  Analysis found = analysis::analyze(parsers::read_string(status, "status", {}).reports, {}, {});
  if (found.groups.empty()) return std::nullopt;
  const auto is_ours = [&](const Transaction& t) {
    return t.waits_for && equal_ignoring_case(t.waits_for->schema.value_or(""), database);
  };
  if (!std::ranges::all_of(found.groups[0].example.report.transactions, is_ours))
    return std::nullopt;
  return std::move(found.groups[0].example);
}

bool is_as_expected(const Deadlock& found, const Scenario& scenario) {
  if (scenario.pattern == Pattern::unknown) return true;
  // Only the application's log tells these two apart, and the replay has none.
  const auto blocks_an_insert = [](Pattern pattern) {
    return pattern == Pattern::gap_insert || pattern == Pattern::duplicate_key;
  };
  const bool same_pattern = found.pattern == scenario.pattern ||
                            (!found.doubt.empty() && blocks_an_insert(found.pattern) &&
                             blocks_an_insert(scenario.pattern));
  return same_pattern && std::ranges::includes(awaited_indexes(found.report), scenario.indexes);
}

void note_failure(const lab::Unrunnable& error, const lab::Lab& lab, Verification& verification) {
  constexpr int syntax_error = 1064;
  constexpr std::size_t max_listed = 5;
  if (verification.attempts.size() < max_listed)
    add_once(verification.attempts, describe(error, lab));
  if (error.server_code == syntax_error)
    add_once(verification.missing,
             "this server does not know the syntax; start your own kind with --mysqld");
}

void accept(Scenario scenario, const lab::Run& run, Verification& verification) {
  scenario.schedule = run.schedule;
  scenario.gate_opens = run.gate_opens;
  verification = {.scenario = std::move(scenario),
                  .occurrences = verification.occurrences,
                  .reproduced = true,
                  .reproduction = run.until_deadlock()};
}

/// A scenario that somebody wrote, or a finding's: its own schedule, and then any other.
void reproduce_as_given(const Scenario& scenario, lab::Lab& lab, Verification& verification) {
  std::optional<Deadlock> seen;
  const auto is_it = [&](const lab::Run& result) {
    seen = deadlock_in(result.status, lab.database());
    return result.status.empty() ? scenario.pattern == Pattern::unknown
                                 : seen && is_as_expected(*seen, scenario);
  };
  try {
    std::optional<lab::Run> run = lab.provoke(scenario, false, is_it);
    if (!run) run = lab.provoke(scenario, true, is_it);
    if (run) return accept(scenario, *run, verification);
    verification.attempts.push_back(fmt::format(
        "at {}, in the given order and in the other interleavings: {}", name_of(scenario.isolation),
        seen ? fmt::format("a different deadlock ({} on {})", name_of(seen->pattern),
                           listed(awaited_indexes(seen->report)))
             : "no deadlock"));
  } catch (const lab::Unrunnable& error) {
    note_failure(error, lab, verification);
  }
}

/// A statement and the lock that it waits for, without what differs between any two runs.
struct AwaitedLock {
  AwaitedLock(const Transaction& side, const sql::Catalog& catalog)
      : transaction(&side),
        lock(&side.waits_for.value()),
        statement(sql::bind(sql::parse_statement(side.text(), side.statement_cut), catalog).tree) {}

  [[nodiscard]] bool is_at_the_place_of(const AwaitedLock& other) const {
    return statement.verb == other.statement.verb &&
           equal_ignoring_case(lock->table, other.lock->table) &&
           equal_ignoring_case(lock->index.value_or(""), other.lock->index.value_or("")) &&
           lock->mode == other.lock->mode &&
           (!statement.whole() || !other.statement.whole() ||
            equal_ignoring_case(sql::main_table(statement), sql::main_table(other.statement)));
  }

  [[nodiscard]] std::string description() const {
    return fmt::format("{} for {} lock on {}.{}", name_of(statement.verb), describe_kind(*lock),
                       lock->table, lock->index.value_or("*"));
  }

  const Transaction* transaction;
  const Lock* lock;
  sql::Statement statement;
};

std::vector<AwaitedLock> waits_in(const Report& report, const sql::Catalog& catalog) {
  std::vector<AwaitedLock> waits;
  waits.reserve(report.transactions.size());
  for (const Transaction& side : report.transactions) waits.emplace_back(side, catalog);
  return waits;
}

std::string in_words(const std::vector<AwaitedLock>& waits) {
  std::vector<std::string> parts;
  for (const AwaitedLock& wait : waits) add_once(parts, wait.description());
  return listed(parts);
}

/// Tries the candidates for a logged deadlock.
class Searcher {
 public:
  Searcher(const Case& subject, lab::Lab& lab, ProgressBar& bar, Verification& verification)
      : subject_(subject),
        lab_(lab),
        bar_(bar),
        verification_(verification),
        logged_on_(subject.server.value_or(ServerVersion{})),
        runs_on_(lab.version()),
        wanted_(waits_in(subject.logged->report, subject.sources.catalog)) {}

  void run() {
    const std::vector<remedy::Candidate>& all = subject_.candidates.all;
    const auto deadline = Clock::now() + time_limit;
    std::set<std::size_t> histories;
    std::size_t tried = 0;
    for (; tried < all.size() && built_.size() < max_runs && Clock::now() < deadline; ++tried) {
      bar_.show(fmt::format("reproducing, try {}", tried + 1),
                static_cast<double>(tried) / static_cast<double>(all.size()));
      histories.insert(all[tried].history);
      auto found = attempt(all[tried]);
      if (!found) continue;
      accept(std::move(found->first), found->second, verification_);
      note_doubts(verification_.scenario);
      find_other_histories(tried);
      return;
    }
    verification_.attempts.insert(
        verification_.attempts.begin(),
        fmt::format("{} of {}, in several orders, levels and sets of rows: {}",
                    counted(built_.size(), "run"),
                    counted(histories.size(), "history", "histories"),
                    similar_.empty()
                        ? "no deadlock"
                        : fmt::format("only a similar deadlock, with {} where the report has {}",
                                      similar_, in_words(wanted_))));
    if (!lab::locks_alike(logged_on_, runs_on_))
      verification_.missing.insert(verification_.missing.begin(), on_the_server());
  }

 private:
  std::optional<std::pair<Scenario, lab::Run>> attempt(const remedy::Candidate& candidate) {
    Scenario scenario = candidate.build();
    // Many choices make no difference to a given deadlock.
    if (!built_.insert(stable_hash(remedy::write_scenario(scenario))).second) return std::nullopt;
    try {
      lab::Run run = lab_.probe(scenario);
      const std::optional<Deadlock> seen =
          run.deadlocked ? deadlock_in(run.status, lab_.database()) : std::nullopt;
      if (seen && is_the_same(seen->report, scenario))
        return std::pair(std::move(scenario), std::move(run));
    } catch (const lab::Unrunnable& error) {
      if (!verification_.reproduced) note_failure(error, lab_, verification_);
    }
    return std::nullopt;
  }

  /// Whether the lock model has one statement ask for each of the two kinds, on the two servers.
  [[nodiscard]] bool differs_by_version(const AwaitedLock& wanted, const AwaitedLock& seen,
                                        const Scenario& scenario) const {
    const locking::LockModel model(remedy::catalog_of(scenario));
    const auto asks_for_it = [&](const AwaitedLock& wait, const ServerVersion& version) {
      const locking::PlannedStatement planned =
          model.plan(seen.transaction->text(), {scenario.isolation, version});
      const locking::LockRequest* request = locking::awaited_request(planned, *wait.transaction);
      return request != nullptr && request->kind == wait.lock->kind;
    };
    return !asks_for_it(wanted, runs_on_) && asks_for_it(wanted, logged_on_) &&
           asks_for_it(seen, runs_on_);
  }

  /// A server that prints two transactions of any cycle may show fewer waits than the other.
  bool is_the_same(const Report& report, Scenario& scenario) {
    const std::vector<AwaitedLock> seen = waits_in(report, subject_.sources.catalog);
    Remarks differences;
    const auto is_alike = [&](const AwaitedLock& wanted, const AwaitedLock& other) {
      if (!wanted.is_at_the_place_of(other)) return false;
      if (wanted.lock->kind == other.lock->kind) return true;
      if (!differs_by_version(wanted, other, scenario)) return false;
      add_once(differences,
               fmt::format("here the {} waits for a lock that is {}, and in the report {}: the two "
                           "servers differ in that",
                           name_of(other.statement.verb), describe_kind(*other.lock),
                           describe_kind(*wanted.lock)));
      return true;
    };
    const bool all_seen = std::ranges::all_of(wanted_, [&](const AwaitedLock& wanted) {
      return std::ranges::any_of(seen,
                                 [&](const AwaitedLock& other) { return is_alike(wanted, other); });
    });
    const bool all_wanted = std::ranges::all_of(seen, [&](const AwaitedLock& other) {
      return std::ranges::any_of(
          wanted_, [&](const AwaitedLock& wanted) { return is_alike(wanted, other); });
    });
    const bool same =
        (all_seen && (all_wanted || subject_.logged->parties.size() > wanted_.size())) ||
        (all_wanted && report.layout == Layout::last_hop && wanted_.size() > seen.size());
    if (same) append(scenario.assumptions, differences);
    if (!same && similar_.empty()) similar_ = in_words(seen);
    return same;
  }

  [[nodiscard]] std::string on_the_server() const {
    const auto series = [](ServerVersion version) {
      if (version.mariadb) return "MariaDB";
      return version.is_mysql_from(80000) ? "MySQL 8" : "MySQL 5";
    };
    return fmt::format(
        "the report is from {} but this ran on {}, which takes some locks otherwise, so the "
        "isolation level and a "
        "remedy's verdict are in doubt. To install the right server: {}",
        series(logged_on_), series(runs_on_), lab::install_command(logged_on_));
  }

  void note_doubts(Scenario& scenario) const {
    const bool is_logged = std::ranges::any_of(subject_.logged->parties, [&](const Party& party) {
      return party.link && party.link->transaction.isolation == scenario.isolation;
    });
    if (!subject_.sources.server.isolation && !is_logged)
      scenario.assumptions.push_back(
          fmt::format("{}: the report does not give the level, but this one gives the same locks",
                      name_of(scenario.isolation)));
    if (!lab::locks_alike(logged_on_, runs_on_)) scenario.assumptions.push_back(on_the_server());
  }

  void find_other_histories(std::size_t first) {
    const std::vector<remedy::Candidate>& all = subject_.candidates.all;
    std::set<std::size_t> found{all[first].history};
    std::size_t tries = 0;
    for (const remedy::Candidate& candidate : std::span(all).subspan(first + 1)) {
      if (!candidate.fits_report || candidate.setting != all[first].setting ||
          found.contains(candidate.history))
        continue;
      if (++tries > max_tries_for_other_histories) break;
      bar_.show("looking for other histories",
                static_cast<double>(tries) / max_tries_for_other_histories);
      if (auto other = attempt(candidate)) {
        found.insert(candidate.history);
        verification_.other_histories.push_back(std::move(other->first));
      }
    }
  }

  const Case& subject_;
  lab::Lab& lab_;
  ProgressBar& bar_;
  Verification& verification_;
  ServerVersion logged_on_;
  ServerVersion runs_on_;
  std::vector<AwaitedLock> wanted_;
  std::set<std::uint64_t> built_;
  std::string similar_;
};

}  // namespace

Remark describe(const lab::Unrunnable& error, const lab::Lab& lab) {
  Remark remark = error.remark;
  remark.rewrite_quotes([&](UserData::Kind /*kind*/, const std::string& text) {
    return replace_all(replace_all(text, lab.database() + ".", ""), code(lab.database()) + ".", "");
  });
  return remark;
}

void reproduce(const Case& subject, lab::Lab& lab, ProgressBar& bar, Verification& verification) {
  if (subject.logged != nullptr) {
    Searcher(subject, lab, bar, verification).run();
  } else {
    bar.show("reproducing", 0);
    reproduce_as_given(Scenario(verification.scenario), lab, verification);
  }
}

}  // namespace unknot::app
