#include "reading/unique_reports.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "model/text.hpp"

namespace unknot::reading {
namespace {

bool has_only_headings(const Report& report) {
  return !report.is_summarised() &&
         std::ranges::none_of(report.transactions,
                              [](const Transaction& t) { return t.trx_id.has_value(); });
}

/// A transaction can be in several deadlocks, but then it has moved on, or the others differ.
std::uint64_t identity_of(const Report& report) {
  if (has_only_headings(report)) {
    return quick_hash(report.time ? std::to_string(report.time->instant().count())
                                  : to_string(report.source));
  }
  const Transaction& first = report.transactions.front();
  std::uint64_t identity = first.trx_id ? quick_hash(*first.trx_id) : 0;
  if (report.is_summarised() && report.time)
    identity += static_cast<std::uint64_t>(report.time->wall.count());
  for (const auto& number : {first.thread_id, first.query_id, first.row_locks})
    identity = mixed(identity, number.value_or(0));
  return identity;
}

/// Ids start again when a test server is rebuilt. Zones differ between the status and the log.
bool at_one_time(const Report& a, const Report& b) {
  const Micros apart = a.time && b.time ? a.time->wall - b.time->wall : Micros{};
  return abs(apart) <= std::chrono::hours(26) &&
         abs(apart - nearest_zone(apart)) <= std::chrono::seconds(2);
}

bool can_be_one(const Report& a, const Report& b) {
  if (!at_one_time(a, b)) return false;
  for (std::size_t i = 0; i < std::min(a.transactions.size(), b.transactions.size()); ++i) {
    const Transaction& x = a.transactions[i];
    const Transaction& y = b.transactions[i];
    if (x.thread_id && y.thread_id && (x.thread_id != y.thread_id || x.query_id != y.query_id))
      return false;
    if (x.waits_for && y.waits_for && !x.waits_for->summarised &&
        !same_target(*x.waits_for, *y.waits_for))
      return false;
  }
  return true;
}

auto completeness(const Report& report) {
  const auto waits = std::ranges::count_if(
      report.transactions, [](const Transaction& t) { return t.waits_for.has_value(); });
  return std::tuple(waits, report.victim.has_value(), report.time.has_value(),
                    report.from_error_log);
}

constexpr Micros no_time = Micros::min();

}  // namespace

void UniqueReports::add(const Report& report) {
  constexpr std::size_t max_compared = 16;  // So that a flood of look-alikes stays linear.
  std::uint32_t& latest = latest_[identity_of(report)];
  std::uint32_t at = latest;
  for (std::size_t compared = 0; at != 0 && compared < max_compared;
       at = entries_[at - 1].earlier, ++compared) {
    Entry& entry = entries_[at - 1];
    const Report earlier = store_.get(entry.place);
    if (!can_be_one(earlier, report)) continue;
    if (completeness(report) > completeness(earlier)) keep(entry, report);
    return;
  }
  keep(entries_.emplace_back(Entry{.earlier = latest}), report);
  latest = static_cast<std::uint32_t>(entries_.size());
}

void UniqueReports::conclude() {
  latest_ = decltype(latest_)();  // `clear` would keep its memory.
  drop_summaries();
  rejoin_halves();
}

void UniqueReports::drop_summaries() {
  std::multimap<std::optional<std::uint64_t>, Entry*> by_thread;
  for (Entry& entry : entries_) {
    if (entry.summarised)
      by_thread.emplace(store_.get(entry.place).transactions[0].thread_id, &entry);
  }
  if (by_thread.empty()) return;
  std::set<std::uint64_t> repeated;
  for (const Entry& entry : entries_) {
    const Report whole = entry.summarised ? Report{} : store_.get(entry.place);
    const auto is_in_it = [&](const Transaction& side) {
      return std::ranges::find(whole.transactions, side.thread_id, &Transaction::thread_id) !=
             whole.transactions.end();
    };
    for (const Transaction& side : whole.transactions) {
      for (auto [at, end] = by_thread.equal_range(side.thread_id); at != end; ++at) {
        const Micros apart =
            at->second->time - (whole.time ? whole.time->instant() : at->second->time);
        if (abs(apart - nearest_zone(apart)) > std::chrono::seconds(2)) continue;
        const Report summary = store_.get(at->second->place);
        if (at_one_time(summary, whole) && std::ranges::all_of(summary.transactions, is_in_it))
          repeated.insert(at->second->place);
      }
    }
  }
  std::erase_if(entries_, [&](const Entry& entry) { return repeated.contains(entry.place); });
}

/// Only if the two halves agree in number and in size throughout: nothing else ties them.
void UniqueReports::rejoin_halves() {
  std::vector<Entry*> headings;
  std::vector<Entry*> bodies;
  for (Entry& entry : entries_) {
    if (entry.only_headings) headings.push_back(&entry);
    if (!entry.has_headings) bodies.push_back(&entry);
  }
  if (!std::ranges::equal(headings, bodies, {}, &Entry::transactions, &Entry::transactions)) return;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const Report heading = store_.get(headings[i]->place);
    Report body = store_.get(bodies[i]->place);
    body.time = heading.time;
    body.victim = heading.victim;
    body.victim_source = heading.victim_source;
    body.has_headings = true;
    keep(*bodies[i], body);
  }
  std::erase_if(entries_, [](const Entry& entry) { return entry.only_headings; });
}

std::optional<Micros> UniqueReports::time_of(std::size_t position) const {
  return entries_[position].time == no_time ? std::nullopt : std::optional(entries_[position].time);
}

void UniqueReports::keep(Entry& entry, const Report& report) {
  entry.time = report.time ? report.time->instant() : no_time;
  entry.transactions = static_cast<std::uint8_t>(report.transactions.size());
  entry.only_headings = has_only_headings(report);
  entry.summarised = report.is_summarised();
  entry.has_headings = report.has_headings;
  entry.place = store_.put(report);
}

bool same_deadlock(const Report& a, const Report& b) {
  return identity_of(a) == identity_of(b) && can_be_one(a, b);
}

}  // namespace unknot::reading
