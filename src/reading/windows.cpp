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
  Batcher(const TimeIndex& index, std::uint64_t budget, const BatchHandler& handle)
      : index_(index), budget_(budget), handle_(handle) {
    for (std::size_t segment = 0; segment < index.segments.size(); ++segment) {
      for (std::size_t position = 0; position < index.segments[segment].blocks.size(); ++position) {
        const Block& block = *index.at({segment, position}).block;
        search_allowance_ += 2 * block.size;
        if (block.has_error) errors_left_.emplace(segment, position);
      }
    }
    // A report with no time may be any error's.
    for (const BlockId& error : errors_left_) {
      BlockIds more = index.around(error);
      if (index.weight_of(first_errors_) + index.weight_of(more) > budget) break;
      first_errors_.merge(more);
    }
  }

  void add(Report report) {
    BlockIds window = report.time ? index_.around(report) : first_errors_;
    if (trim(window, budget_) && windows_cut_++ == 0) first_cut_ = report.source;
    if (reports_.size() == max_reports_in_a_batch) flush();
    include(window);
    reports_.push_back(std::move(report));
  }

  /// Half a budget each, so that a log that is full of waits is parsed twice at most.
  void add_waits(const std::vector<Span>& of_snapshots) {
    for (const Span& span : of_snapshots) {
      BlockIds window = index_.during_in_any_zone(span);
      trim(window, budget_);
      include(window);
    }
    for (std::size_t segment = 0; segment < index_.segments.size(); ++segment) {
      for (std::size_t position = 0; position < index_.segments[segment].blocks.size();
           ++position) {
        if (!index_.at({segment, position}).block->has_wait) continue;
        BlockIds window = index_.before_wait({segment, position});
        trim(window, budget_ / 2);
        window.emplace(segment, position);
        include(window);
      }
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
           fmt::format("the application logged too much around {} to hold it all, so the earliest "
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
  struct Batch {
    std::vector<Report> reports;
    std::uint64_t weight;
    std::future<Excerpt> excerpt;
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
    if (!missing.empty() && weight_ + index_.weight_of(missing) > budget_) {
      flush();
      missing = window;
    }
    weight_ += index_.weight_of(missing);
    blocks_.merge(missing);
  }

  /// Parsing takes about twice as long as the rest, so two batches are parsed while one is
  /// analysed.
  void flush() {
    constexpr std::size_t parsed_at_once = 2;
    if (reports_.empty() && blocks_.empty()) return;
    // An error on the first block of a window may have its statements on the one before.
    for (const BlockId& id : blocks_) {
      if (id.second == 0 || blocks_.contains({id.first, id.second - 1})) errors_left_.erase(id);
    }
    auto parse = [&index = index_, blocks = std::exchange(blocks_, {})] {
      Excerpt excerpt(index);
      excerpt.read(blocks);
      return excerpt;
    };
    ahead_.push_back(
        {std::exchange(reports_, {}), std::exchange(weight_, 0), std::async(std::move(parse))});
    if (ahead_.size() > parsed_at_once) take_next();
  }

  void take_next() {
    constexpr std::uint64_t searched_for_each_parsed = 4;  // So that searching stays linear.
    Batch batch = std::move(ahead_.front());
    ahead_.pop_front();
    Excerpt excerpt = batch.excerpt.get();
    search_allowance_ += searched_for_each_parsed * batch.weight;
    retries_followed_ &= follow_retries(index_, excerpt, budget_ / 2, search_allowance_);
    if (gathered_.size() + batch.reports.size() > max_reports_in_a_batch) hand_over();
    append(gathered_, std::move(batch.reports));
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
    if (events_) handle_(std::exchange(gathered_, {}), events_->finish());
    events_.reset();
  }

  const TimeIndex& index_;
  std::uint64_t budget_;
  const BatchHandler& handle_;
  std::deque<Batch> ahead_;
  std::vector<Report> gathered_;  ///< Parsed, with `events_`, and still to be analysed.
  std::optional<Excerpt> events_;
  std::vector<Report> reports_;
  BlockIds blocks_;
  std::uint64_t weight_ = 0;
  BlockIds errors_left_;
  BlockIds first_errors_;
  std::uint64_t search_allowance_ = 0;
  bool retries_followed_ = true;
  std::size_t windows_cut_ = 0;
  Source first_cut_;
};

}  // namespace

std::vector<Warning> read_in_windows(const TimeIndex& index, const UniqueReports& reports,
                                     const std::optional<std::vector<Span>>& waits,
                                     std::uint64_t budget, const BatchHandler& handle,
                                     const std::function<void(std::size_t done)>& progress) {
  Batcher batcher(index, budget, handle);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    batcher.add(reports.get(i));
    progress(i);
  }
  if (waits) batcher.add_waits(*waits);
  return batcher.finish();
}

}  // namespace unknot::reading
