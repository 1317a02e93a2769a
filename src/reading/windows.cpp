#include "reading/windows.hpp"

#include <fmt/core.h>

#include <deque>
#include <future>
#include <utility>

#include "model/text.hpp"
#include "reading/retries.hpp"

namespace unknot::reading {
namespace {

class Batcher {
 public:
  Batcher(const TimeIndex& index, const UniqueReports& reports, const Windows& windows,
          const BatchHandler& handle)
      : index_(index),
        reports_(reports),
        budget_(windows.budget),
        all_fits_(windows.fits_whole(index)),
        max_reports_(windows.reports_in_a_batch),
        handle_(handle) {
    for (const BlockId& id : index.all()) {
      look_back_allowance_ += index_.at(id).block->size;
      search_allowance_ += 2 * index.at(id).block->size;
      if (index.at(id).block->has_error) errors_left_.insert(id);
    }
    // A report with no time may be any error's.
    for (const BlockId& error : errors_left_) {
      BlockIds more = index.around(error);
      if (index.weight_of(first_errors_) + index.weight_of(more) > budget_) break;
      first_errors_.merge(more);
    }
  }

  void add_next_report() {
    if (pending_ == max_reports_) flush();
    if (!all_fits_) {
      const Report report = reports_.get(added_);
      BlockIds window = report.time ? index_.around(report) : first_errors_;
      if (trim(window, budget_) && windows_cut_++ == 0) first_cut_ = report.source;
      include(window);
    }
    ++added_;
    ++pending_;
  }

  /// Half a budget each, so that a log that is full of waits is parsed twice at most.
  void add_waits(const std::vector<Span>& of_snapshots) {
    for (const Span& span : of_snapshots) {
      BlockIds window = index_.during_in_any_zone(span);
      trim(window, budget_);
      include(window);
      of_waits_.merge(window);
    }
    for (const BlockId& id : index_.all()) {
      if (!index_.at(id).block->has_wait) continue;
      BlockIds window = index_.before_wait(id);
      trim(window, budget_ / 2);
      window.insert(id);
      include(window);
      of_waits_.merge(window);
    }
  }

  std::vector<Warning> finish() {
    for (const BlockId& error : BlockIds(errors_left_)) {
      if (!errors_left_.contains(error)) continue;
      BlockIds window = index_.around(error);
      trim(window, budget_);
      window.insert(error);
      include(window);
    }
    flush();
    while (!ahead_.empty()) take_next();
    hand_over();
    std::vector<Warning> warnings;
    if (windows_cut_ > 0) {
      warnings.push_back(
          {"past_limit",
           fmt::format("the logs have too much around {} to hold it all, so the earliest "
                       "lines were left out; --tz and --max-skew narrow the window",
                       counted(windows_cut_, "deadlock")),
           first_cut_});
    }
    if (!retries_followed_) {
      warnings.push_back({"past_limit",
                          "too many victims' messages came again late, or never, to follow each to "
                          "the end of the logs; a retry that is \"never seen\" may be in them. To "
                          "follow some, pass fewer reports"});
    }
    return warnings;
  }

 private:
  /// A batch first follows retries on its own allowance, and only then draws on the common one.
  struct Reading {
    Excerpt excerpt;
    std::uint64_t allowance;
    bool retries_followed = false;
  };

  struct Batch {
    std::size_t reports;  ///< How many. They stay in their store until their turn.
    std::future<Reading> reading;
  };

  /// Drops the earliest blocks of the largest segment's share. Returns whether it had to.
  bool trim(BlockIds& window, std::uint64_t budget) const {
    std::uint64_t weight = index_.weight_of(window);
    if (weight <= budget) return false;
    std::map<std::size_t, std::size_t> blocks_by_segment;
    for (const BlockId& id : window) ++blocks_by_segment[id.first];
    while (weight > budget && window.size() > 1) {
      auto& [segment, count] = *std::ranges::max_element(
          blocks_by_segment, {}, [](const auto& entry) { return entry.second; });
      const auto earliest = window.lower_bound({segment, 0});
      weight -= weight_of(*index_.at(*earliest).block);
      window.erase(earliest);
      --count;
    }
    return true;
  }

  void include(const BlockIds& window) {
    BlockIds missing = window;
    std::erase_if(missing, [this](const BlockId& id) { return blocks_.contains(id); });
    if (!missing.empty() && !all_fits_ && weight_ + index_.weight_of(missing) > budget_) {
      flush();
      missing = window;
    }
    weight_ += index_.weight_of(missing);
    blocks_.merge(missing);
  }

  /// Two batches are parsed while one is analysed.
  void flush() {
    constexpr std::size_t parsed_at_once = 2;
    constexpr std::uint64_t searched_for_each_parsed = 4;  // So that searching stays linear.
    if (all_fits_) blocks_ = index_.all();
    // There is always one, since the handler may have logs of its own.
    if (std::exchange(has_flushed_, true) && pending_ == 0 && blocks_.empty()) return;
    // An error on the first block of a window may have its statements on the one before.
    for (const BlockId& id : blocks_) {
      if (id.second == 0 || blocks_.contains({id.first, id.second - 1})) errors_left_.erase(id);
    }
    const std::launch launch = blocks_.empty() ? std::launch::deferred : std::launch::async;
    auto parse = [&index = index_, budget = budget_ / 2, blocks = std::exchange(blocks_, {}),
                  allowance = searched_for_each_parsed * std::exchange(weight_, 0)] {
      Reading reading{Excerpt(index), allowance};
      reading.excerpt.read(blocks);
      reading.retries_followed = follow_retries(index, reading.excerpt, budget, reading.allowance);
      return reading;
    };
    ahead_.push_back({std::exchange(pending_, 0), std::async(launch, std::move(parse))});
    if (ahead_.size() > parsed_at_once) take_next();
  }

  void take_next() {
    Batch batch = std::move(ahead_.front());
    ahead_.pop_front();
    auto [excerpt, allowance_left, retries_followed] = batch.reading.get();
    search_allowance_ += allowance_left;
    retries_followed_ &=
        retries_followed || follow_retries(index_, excerpt, budget_ / 2, search_allowance_);
    if (gathered_ + batch.reports > max_reports_) hand_over();
    gathered_ += batch.reports;
    if (events_) {
      events_->absorb(std::move(excerpt));
    } else {
      events_.emplace(std::move(excerpt));
    }
    // Unrelated lines fill a batch but leave no events, and must not thin out the evidence.
    constexpr std::uint64_t bytes_per_event = 4000;
    if (events_->events() * bytes_per_event > budget_) hand_over();
  }

  void hand_over() {
    if (!events_) return;
    batch_.resize(std::exchange(gathered_, 0));
    for (Report& report : batch_) reports_.get(handed_over_++, report);
    events_->read_before(of_waits_, look_back_allowance_);
    std::vector<AppLog> logs = events_->finish();
    events_.reset();
    handle_(batch_, std::move(logs));
  }

  const TimeIndex& index_;
  const UniqueReports& reports_;
  std::uint64_t budget_;
  bool all_fits_;  ///< Then each window is all the blocks.
  std::size_t max_reports_;
  const BatchHandler& handle_;
  std::deque<Batch> ahead_;
  std::vector<Report> batch_;
  std::optional<Excerpt> events_;  ///< Parsed, and still to be analysed.
  // Counts of reports.
  std::size_t added_ = 0;
  std::size_t pending_ = 0;   ///< With `blocks_`.
  std::size_t gathered_ = 0;  ///< With `events_`.
  std::size_t handed_over_ = 0;
  BlockIds blocks_;
  std::uint64_t weight_ = 0;
  BlockIds errors_left_;
  BlockIds first_errors_;
  BlockIds of_waits_;
  std::uint64_t look_back_allowance_ = 0;
  std::uint64_t search_allowance_ = 0;
  bool has_flushed_ = false;
  bool retries_followed_ = true;
  std::size_t windows_cut_ = 0;
  Source first_cut_;
};

}  // namespace

std::vector<Warning> read_in_windows(const TimeIndex& index, const UniqueReports& reports,
                                     const Windows& windows, const BatchHandler& handle,
                                     const std::function<void(std::size_t done)>& progress) {
  Batcher batcher(index, reports, windows, handle);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    batcher.add_next_report();
    progress(i);
  }
  if (windows.waits) batcher.add_waits(*windows.waits);
  return batcher.finish();
}

}  // namespace unknot::reading
