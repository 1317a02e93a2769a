#include "app/watching/recent.hpp"

#include <ranges>

#include "app/inputs/corpus.hpp"
#include "reading/unique_reports.hpp"

namespace unknot::app {
namespace {

constexpr std::chrono::minutes max_age{2};  // Longer than a lock is waited for.
constexpr std::size_t max_bytes = std::size_t{16} * 1024 * 1024;
constexpr std::size_t max_reports = 1000;
constexpr std::size_t max_report_times = 100'000;
constexpr std::size_t max_earlier_reports = 100;

}  // namespace

void Recent::add(AppLog part) {
  std::size_t bytes = sizeof(Part) + (part.events.capacity() * sizeof(Event));
  for (const Event& event : part.events) {
    bytes += event.sql.size();
    if (event.message) bytes += event.message->contents.size() + event.message->body_bytes.size();
  }
  parts_.push_back({Clock::now(), std::move(part), bytes});
  bytes_ += bytes;
  unseen_bytes_ += bytes;
  for (;
       parts_.size() > 1 && (bytes_ > max_bytes || parts_.front().arrived < Clock::now() - max_age);
       parts_.pop_front())
    bytes_ -= parts_.front().bytes;
}

bool Recent::add(const Report& report) {
  const auto is_same = [&](const auto& entry) {
    return reading::same_deadlock(entry.second, report);
  };
  if (std::ranges::any_of(reports_, is_same)) return false;
  reports_.emplace_back(Clock::now(), report);
  if (reports_.size() > max_reports) reports_.pop_front();
  if (report.time) report_times_.insert(report.time->instant());
  if (report_times_.size() > max_report_times) report_times_.erase(report_times_.begin());
  return true;
}

bool Recent::had_report_at(Micros time) const {
  using namespace std::chrono_literals;
  for (Micros zone = -14h; zone <= 14h; zone += 15min) {
    const auto next = report_times_.lower_bound(time - zone - 1s);
    if (next != report_times_.end() && *next <= time - zone + 250ms) return true;
  }
  return false;
}

bool Recent::is_filling_up() const {
  return unseen_bytes_ > max_bytes / 2;
}

std::vector<AppLog> Recent::logs() {
  unseen_bytes_ = 0;
  std::vector<AppLog> logs;
  for (const Part& part : parts_) parsers::join_part(logs, part.log);
  return logs;
}

std::vector<Report> Recent::reports(std::size_t at_least) const {
  std::vector<Report> reports;
  for (const auto& [arrived, report] : std::views::reverse(reports_)) {
    const bool helps = has_logs() && reports.size() < at_least + max_earlier_reports &&
                       arrived > Clock::now() - max_age;
    if (reports.size() >= at_least && !helps) break;
    reports.push_back(report);
  }
  std::ranges::reverse(reports);
  return reports;
}

}  // namespace unknot::app
