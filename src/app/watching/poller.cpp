#include "app/watching/poller.hpp"

#include <fmt/core.h>

#include "app/console.hpp"
#include "app/watching/live_views.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "reading/unique_reports.hpp"

namespace unknot::app {

using namespace std::chrono_literals;

Poller::Poller(lab::MysqlAddress address, std::string name, std::chrono::duration<double> interval,
               bool from_start)
    : address_(std::move(address)),
      name_(std::move(name)),
      interval_(std::chrono::duration_cast<Clock::duration>(interval)),
      observer_(address_) {
  const lab::Observation first = observer_->observe();
  server_started_ = Clock::now() - std::chrono::seconds(first.uptime_seconds);
  accounted_for_ = first.counted_after.value_or(0);
  if (!first.counted_after)
    tell(fmt::format(
        "warning: {} does not count its deadlocks, so any that polling misses go unnoticed",
        name_));
  for (Report& report : parsers::read_string(first.status, "status").reports) {
    if (from_start) {
      accounted_for_ -= std::min<std::uint64_t>(accounted_for_, 1);
    } else {
      latest_ = std::move(report);
    }
  }
}

parsers::Parsed Poller::poll(sql::Catalog& catalog) {
  if (Clock::now() < next_look_) return {};
  next_look_ = Clock::now() + interval_;
  try {
    if (!observer_) {
      observer_.emplace(address_);
      tell(fmt::format("reconnected to {}", name_));
    }
    return look(catalog);
  } catch (const ServerError& error) {
    if (observer_) tell(fmt::format("warning: lost {} ({}); trying again", name_, error.what()));
    observer_.reset();
    return {};
  }
}

parsers::Parsed Poller::look(sql::Catalog& catalog) {
  const lab::Observation seen = observer_->observe();
  parsers::Input status = parsers::read_string(seen.status, "status");
  const bool is_new = !status.reports.empty() &&
                      !(latest_ && reading::same_deadlock(*latest_, status.reports.back()));
  std::vector<AppLog> history;
  if (is_new)
    history = parsers::read_string(observer_->history_of(status.reports.back()), "history").logs;
  // Asked for each time, since an index may have been added in the meantime.
  if (is_new) catalog = catalog.with_tables(observer_->tables_of(status.reports.back()));

  count(seen, is_new);
  std::vector<Snapshot> snapshots = snapshots_with(std::move(status.snapshots), *observer_);
  for (const Warning& warning : observer_->take_warnings()) tell("warning: " + warning.text);
  if (!is_new) return {.snapshots = std::move(snapshots)};
  latest_ = status.reports.back();
  for (AppLog& log : history) log.serial = ++histories_;  // Each overlaps the one before.
  return {std::move(status.reports), std::move(history), std::move(status.warnings),
          std::move(snapshots)};
}

std::vector<AppLog> Poller::history_for(const std::vector<Snapshot>& snapshots,
                                        sql::Catalog& catalog) {
  if (!observer_) return {};
  try {
    const Report subjects = as_report(snapshots);
    catalog = catalog.with_tables(observer_->tables_of(subjects));
    return parsers::read_string(observer_->history_of(subjects), "history").logs;
  } catch (const ServerError&) {
    return {};  // The next poll says that it is lost.
  }
}

/// By the count from before the status, which can hold no deadlock that the next status will show.
void Poller::count(const lab::Observation& seen, bool is_new) {
  const Clock::time_point started = Clock::now() - std::chrono::seconds(seen.uptime_seconds);
  if (started > server_started_ + 2s || seen.counted_after < accounted_for_) accounted_for_ = 0;
  server_started_ = started;
  accounted_for_ += is_new ? 1 : 0;
  if (seen.counted_before <= accounted_for_) return;
  const std::uint64_t missed = seen.counted_before.value_or(0) - accounted_for_;
  accounted_for_ += missed;
  tell(
      fmt::format("warning: polling missed {} that {} counted; to see them all, SET GLOBAL "
                  "innodb_print_all_deadlocks = ON and watch its error log",
                  counted(missed, "deadlock"), name_));
}

}  // namespace unknot::app
