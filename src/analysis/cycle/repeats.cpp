#include "analysis/cycle/repeats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

namespace unknot::analysis {
namespace {

bool has_only_headings(const Report& report) {
  return std::ranges::none_of(report.transactions,
                              [](const Transaction& t) { return t.trx_id.has_value(); });
}

/// A transaction can be in several deadlocks, but then it has moved on, or the others differ.
std::string identity_of(const Report& report) {
  if (has_only_headings(report)) {
    return report.time ? std::to_string(report.time->instant().count()) : to_string(report.source);
  }
  const Transaction& first = report.transactions.front();
  return fmt::format("{} {} {} {}", first.trx_id.value_or(""), first.thread_id.value_or(0),
                     first.query_id.value_or(0), first.row_locks.value_or(0));
}

bool can_be_one(const Report& a, const Report& b) {
  // Ids start again when a test server is rebuilt. Zones differ between the status and the log.
  if (a.time && b.time) {
    const Micros apart = a.time->wall - b.time->wall;
    if (abs(apart) > std::chrono::hours(26) ||
        abs(apart - nearest_zone(apart)) > std::chrono::seconds(2))
      return false;
  }
  for (std::size_t i = 0; i < std::min(a.transactions.size(), b.transactions.size()); ++i) {
    const Transaction& x = a.transactions[i];
    const Transaction& y = b.transactions[i];
    if (x.thread_id && y.thread_id && (x.thread_id != y.thread_id || x.query_id != y.query_id))
      return false;
    if (x.waits_for && y.waits_for && !same_target(*x.waits_for, *y.waits_for)) return false;
  }
  return true;
}

auto completeness(const Report& report) {
  const auto waits = std::ranges::count_if(
      report.transactions, [](const Transaction& t) { return t.waits_for.has_value(); });
  return std::tuple(waits, report.victim.has_value(), report.time.has_value(),
                    report.from_error_log);
}

/// Only if the two halves agree in number and in size throughout: nothing else ties them.
void rejoin_halves(std::vector<Report>& reports) {
  std::vector<Report*> headings;
  std::vector<Report*> bodies;
  for (Report& report : reports) {
    if (has_only_headings(report)) headings.push_back(&report);
    if (!report.has_headings) bodies.push_back(&report);
  }
  const auto same_size = [](const Report* a, const Report* b) {
    return a->transactions.size() == b->transactions.size();
  };
  if (!std::ranges::equal(headings, bodies, same_size)) return;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    bodies[i]->time = headings[i]->time;
    bodies[i]->victim = headings[i]->victim;
    bodies[i]->victim_source = headings[i]->victim_source;
    bodies[i]->has_headings = true;
  }
  std::erase_if(reports, has_only_headings);
}

}  // namespace

std::vector<Report> without_repeats(std::vector<Report> reports) {
  std::vector<Report> unique;
  std::unordered_multimap<std::string, std::size_t> seen;
  for (Report& report : reports) {
    std::string identity = identity_of(report);
    const auto [begin, end] = seen.equal_range(identity);
    const auto earlier = std::find_if(
        begin, end, [&](const auto& entry) { return can_be_one(unique[entry.second], report); });
    if (earlier == end) {
      seen.emplace(std::move(identity), unique.size());
      unique.push_back(std::move(report));
    } else if (completeness(report) > completeness(unique[earlier->second])) {
      unique[earlier->second] = std::move(report);
    }
  }
  rejoin_halves(unique);
  return unique;
}

}  // namespace unknot::analysis
