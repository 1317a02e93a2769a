#include "linking/linker.hpp"

#include <utility>

#include "linking/instances.hpp"
#include "linking/matcher.hpp"
#include "linking/parties.hpp"
#include "linking/thread_matcher.hpp"
#include "linking/unreported.hpp"
#include "model/text.hpp"
#include "workload/comments.hpp"
#include "workload/row_images.hpp"

namespace unknot::linking {
namespace {

/// How much of its transaction a link shows. A server's log is surer than an application's, and of
/// those the slow log has the best times.
auto worth_of(const Link& link) {
  const Logger logger = link.transaction.logger;
  return std::tuple(!link.transaction.only_error, link.took_lock.has_value(), link.count_known,
                    is_server(logger) && !is_binlog(logger), -static_cast<int>(logger));
}

/// An application's log with no commits may run several transactions together.
bool outranks(const Link& a, const Link& b) {
  const AppTransaction& own = a.transaction;
  return is_server(own.logger) && !is_binlog(own.logger) && own.start_certain &&
         !is_server(b.transaction.logger) && !b.transaction.start_certain;
}

/// The statements of the one that shows more, with what only the other knows.
Link merged(Link base, Link other) {
  if (outranks(other, base) || (!outranks(base, other) && worth_of(other) > worth_of(base)))
    std::swap(base, other);
  AppTransaction& kept = base.transaction;
  AppTransaction& more = other.transaction;
  const bool from_application = !is_server(more.logger) && more.logger != Logger::none;
  if (kept.server_thread == 0) kept.server_thread = more.server_thread;
  if (kept.trace.empty() || (from_application && !more.trace.empty())) kept.trace = more.trace;
  if (kept.framework == Framework::unknown) kept.framework = more.framework;
  if (kept.thread.empty()) kept.thread = more.thread;
  if (kept.connection.empty()) kept.connection = more.connection;
  // The error belongs to the last statement, which for a survivor may be past the other log's end.
  const auto waits_last = [](const Link& link) { return is_last(link.transaction, link.blocked); };
  if (more.error && (!kept.error || !is_server(more.logger)) && waits_last(base) &&
      waits_last(other))
    kept.error = std::move(more.error);
  if (other.retry && (!base.retry || !is_server(more.logger))) base.retry = std::move(other.retry);
  if (!base.message) {
    base.message = std::move(other.message);
    base.deliveries = std::move(other.deliveries);
  }
  for (Claim& reason : other.reasons) {
    if (std::ranges::find(base.reasons, reason.text, &Claim::text) == base.reasons.end())
      base.reasons.push_back(std::move(reason));
  }
  return base;
}

/// Adds what one log shows to what the others have.
void add_parties(Deadlock& deadlock, std::vector<Party> parties) {
  for (std::size_t i = 0; i < parties.size(); ++i) {
    if (parties[i].hidden) {
      deadlock.edges.back().to = parties[i].number;
      deadlock.edges.push_back({.from = parties[i].number, .to = 1});
      deadlock.parties.push_back(std::move(parties[i]));
      continue;
    }
    Party& party = deadlock.parties[i];
    if (std::optional<Link>& link = parties[i].link) {
      party.link = party.link ? merged(std::move(*party.link), std::move(*link)) : std::move(link);
      party.contenders.clear();
      party.run_alike.reset();
    } else if (!party.link && !parties[i].contenders.empty()) {
      party.contenders = std::move(parties[i].contenders);
      party.run_alike = std::move(parties[i].run_alike);
    }
  }
}

/// A trace in the waiting statement's own comment needs no log.
void link_by_comments(Deadlock& deadlock) {
  for (std::size_t i = 0; i < deadlock.report.transactions.size(); ++i) {
    const Transaction& side = deadlock.report.transactions[i];
    std::string trace = workload::trace_in_comments(side.text());
    if (trace.empty()) continue;
    deadlock.parties[i].link = {
        .transaction = {.trace = std::move(trace),
                        .statements = {{.sql = std::string(side.text()), .source = side.source}},
                        .only_error = true},
        .reasons = {{Basis::inferred, "the comment in its statement", {side.source}}}};
  }
}

/// A history numbers threads in its own way, and an export of `threads` has the reports' numbers.
void apply_thread_ids(std::vector<AppLog>& logs) {
  std::unordered_map<std::string, std::uint64_t> ids;
  for (AppLog& log : logs) {
    for (const Event& event : log.events) {
      if (event.kind == EventKind::thread_id) ids[event.connection] = event.server_thread;
    }
    std::erase_if(log.events,
                  [](const Event& event) { return event.kind == EventKind::thread_id; });
  }
  std::erase_if(logs, [](const AppLog& log) { return log.events.empty(); });
  for (AppLog& log : logs) {
    for (Event& event : log.events) {
      if (event.logger != Logger::history) break;
      if (const auto id = ids.find(event.connection); id != ids.end())
        event.server_thread = id->second;
    }
  }
}

/// Gives a report one of the errors that the match has found for it, and that no other has.
bool takes_an_error(const std::vector<SideMatch>& sides, std::set<std::size_t>& taken) {
  return std::ranges::any_of(sides, [&](const SideMatch& side) {
    return std::ranges::any_of(side.candidates, [&](const LogCandidate& candidate) {
      return candidate.died && taken.insert(candidate.place.transaction).second;
    });
  });
}

class Linker {
 public:
  Linker(std::vector<Deadlock>& deadlocks, const locking::LockModel& model, Bystanders& bystanders,
         const ActivityListener& listener)
      : listener_(listener),
        bystanders_(bystanders),
        deadlocks_(deadlocks),
        model_(model),
        session_(deadlocks.empty() ? model.session()
                                   : locking::session_of(deadlocks[0].report, model)) {}

  /// Each is matched by itself, since they all show the same statements.
  void add_servers(std::vector<AppLog> logs, const Servers& servers) {
    apply_thread_ids(logs);
    for (AppLog& log : logs) workload::name_row_images(log, model_.catalog());
    for (InstanceLog& log : join_rotated(std::move(logs))) {
      const std::string_view file = log.instance.files.front();
      const Activity activity = rebuild_activity(std::move(log), model_, session_);
      ThreadMatcher matcher(activity);
      PartyMaker maker(activity, nullptr);
      for (Deadlock& deadlock : deadlocks_) {
        if (servers.may_be_one(file, deadlock.report.source.file))
          add_parties(deadlock, maker.parties_of(deadlock, matcher.match(deadlock.report)));
      }
      bystanders_.add_to(deadlocks_, activity);
      listener_(activity);
      add_victims(linkage.unreported, maker.unreported());
      append(linkage.reported, maker.reported());
    }
  }

  void add_applications(std::vector<AppLog> logs, std::optional<Micros> max_skew) {
    const Activity activity = rebuild_activity(std::move(logs), model_, session_);
    const StatementIndex index(activity);
    const Clocks clocks(activity, deadlocks_, index, max_skew);
    CandidateFinder finder(activity, index, clocks);
    const auto matches =
        match_deadlocks(activity, deadlocks_, finder, Confirmer(activity, index, clocks));
    PartyMaker maker(activity, &clocks);
    std::set<std::size_t> errors_taken;
    for (std::size_t i = 0; i < matches.size(); ++i) {
      add_parties(deadlocks_[i], maker.parties_of(deadlocks_[i], matches[i]));
      if (!takes_an_error(matches[i], errors_taken)) linkage.without_error.push_back(i);
    }
    bystanders_.add_to(deadlocks_, activity);
    listener_(activity);
    // The application's word on a victim goes first, since it has the trace.
    add_victims(linkage.unreported, std::exchange(linkage.unreported, maker.unreported()));
    append(linkage.reported, maker.reported());
    linkage.clocks = clocks.readings();
  }

  Linkage linkage;

 private:
  const ActivityListener& listener_;
  Bystanders& bystanders_;
  std::vector<Deadlock>& deadlocks_;
  const locking::LockModel& model_;
  locking::Session session_;
};

}  // namespace

Linkage link_to_logs(std::vector<Deadlock>& deadlocks, std::vector<AppLog> logs,
                     const Servers& servers, const locking::LockModel& model,
                     std::optional<Micros> max_skew, Bystanders& bystanders,
                     const ActivityListener& listener) {
  std::ranges::for_each(deadlocks, link_by_comments);
  if (logs.empty()) return {};
  std::vector<AppLog> of_servers;
  std::vector<AppLog> of_applications;
  for (AppLog& log : logs)
    (log.from_server ? of_servers : of_applications).push_back(std::move(log));
  Linker linker(deadlocks, model, bystanders, listener);
  linker.add_servers(std::move(of_servers), servers);
  if (!of_applications.empty()) linker.add_applications(std::move(of_applications), max_skew);
  return std::move(linker.linkage);
}

}  // namespace unknot::linking
