#include "app/reading/windows.hpp"

#include <fmt/core.h>

#include <deque>
#include <future>
#include <utility>

#include "app/reading/retries.hpp"
#include "model/text.hpp"

namespace unknot::app {
namespace {

class Batcher {
 public:
  Batcher(const Atlas& atlas, std::uint64_t budget, analysis::Analyzer& analyzer)
      : atlas_(atlas), budget_(budget), analyzer_(analyzer) {
    for (std::size_t segment = 0; segment < atlas.segments.size(); ++segment) {
      for (std::size_t page = 0; page < atlas.segments[segment].pages.size(); ++page) {
        const parsers::Block& block = *atlas.at({segment, page}).block;
        search_allowance_ += 2 * block.size;
        if (block.has_error) errors_left_.emplace(segment, page);
      }
    }
    // A report with no time may be any error's.
    for (const PageId& error : errors_left_) {
      Pages more = atlas.around(error);
      if (atlas.weight_of(first_errors_) + atlas.weight_of(more) > budget) break;
      first_errors_.merge(more);
    }
  }

  void add(Report report) {
    Pages window = report.time ? atlas_.around(report) : first_errors_;
    if (trim(window, budget_) && windows_cut_++ == 0) first_cut_ = report.source;
    if (reports_.size() == max_reports_in_a_batch) flush();
    include(window);
    reports_.push_back(std::move(report));
  }

  /// Half a budget each, so that a log that is full of waits is parsed twice at most.
  void add_waits(const std::vector<Span>& of_snapshots) {
    for (const Span& span : of_snapshots) {
      Pages window = atlas_.during_in_any_zone(span);
      trim(window, budget_);
      include(window);
    }
    for (std::size_t segment = 0; segment < atlas_.segments.size(); ++segment) {
      for (std::size_t page = 0; page < atlas_.segments[segment].pages.size(); ++page) {
        if (!atlas_.at({segment, page}).block->has_wait) continue;
        Pages window = atlas_.before_wait({segment, page});
        trim(window, budget_ / 2);
        window.emplace(segment, page);
        include(window);
      }
    }
  }

  std::vector<Warning> finish() {
    for (const PageId& error : Pages(errors_left_)) {
      if (!errors_left_.contains(error)) continue;
      Pages window = atlas_.around(error);
      trim(window, budget_);
      window.insert(error);
      include(window);
    }
    flush();
    while (!ahead_.empty()) analyze_next();
    analyze_gathered();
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
    std::future<Atlas::Excerpt> excerpt;
  };

  /// Drops the earliest pages of the largest segment's share. Returns whether it had to.
  bool trim(Pages& window, std::uint64_t budget) const {
    std::uint64_t weight = atlas_.weight_of(window);
    if (weight <= budget) return false;
    std::map<std::size_t, std::size_t> pages_by_segment;
    for (const PageId& id : window) ++pages_by_segment[id.first];
    while (weight > budget && window.size() > 1) {
      auto& [segment, count] = *std::ranges::max_element(
          pages_by_segment, {}, [](const auto& entry) { return entry.second; });
      const auto earliest = window.lower_bound({segment, 0});
      weight -= weight_of(*atlas_.at(*earliest).block);
      window.erase(earliest);
      --count;
    }
    return true;
  }

  void include(const Pages& window) {
    Pages missing = window;
    std::erase_if(missing, [this](const PageId& id) { return pages_.contains(id); });
    if (!missing.empty() && weight_ + atlas_.weight_of(missing) > budget_) {
      flush();
      missing = window;
    }
    weight_ += atlas_.weight_of(missing);
    pages_.merge(missing);
  }

  /// Parsing takes about twice as long as the rest, so two batches are parsed while one is
  /// analysed.
  void flush() {
    constexpr std::size_t parsed_at_once = 2;
    if (reports_.empty() && pages_.empty()) return;
    // An error on the first page of a window may have its statements on the one before.
    for (const PageId& id : pages_) {
      if (id.second == 0 || pages_.contains({id.first, id.second - 1})) errors_left_.erase(id);
    }
    auto parse = [&atlas = atlas_, pages = std::exchange(pages_, {})] {
      Atlas::Excerpt excerpt(atlas);
      excerpt.read(pages);
      return excerpt;
    };
    ahead_.push_back(
        {std::exchange(reports_, {}), std::exchange(weight_, 0), std::async(std::move(parse))});
    if (ahead_.size() > parsed_at_once) analyze_next();
  }

  void analyze_next() {
    constexpr std::uint64_t searched_for_each_parsed = 4;  // So that searching stays linear.
    Batch batch = std::move(ahead_.front());
    ahead_.pop_front();
    Atlas::Excerpt excerpt = batch.excerpt.get();
    search_allowance_ += searched_for_each_parsed * batch.weight;
    retries_followed_ &= follow_retries(atlas_, excerpt, budget_ / 2, search_allowance_);
    if (gathered_.size() + batch.reports.size() > max_reports_in_a_batch) analyze_gathered();
    append(gathered_, std::move(batch.reports));
    if (events_) {
      events_->absorb(std::move(excerpt));
    } else {
      events_.emplace(std::move(excerpt));
    }
    // Unrelated lines fill a batch but leave no events, and must not thin out the evidence.
    constexpr std::uint64_t bytes_per_event = 4000;
    if (events_->events() * bytes_per_event > budget_) analyze_gathered();
  }

  void analyze_gathered() {
    if (events_) analyzer_.add(std::exchange(gathered_, {}), events_->finish());
    events_.reset();
  }

  const Atlas& atlas_;
  std::uint64_t budget_;
  analysis::Analyzer& analyzer_;
  std::deque<Batch> ahead_;
  std::vector<Report> gathered_;  ///< Parsed, with `events_`, and still to be analysed.
  std::optional<Atlas::Excerpt> events_;
  std::vector<Report> reports_;
  Pages pages_;
  std::uint64_t weight_ = 0;
  Pages errors_left_;
  Pages first_errors_;
  std::uint64_t search_allowance_ = 0;
  bool retries_followed_ = true;
  std::size_t windows_cut_ = 0;
  Source first_cut_;
};

}  // namespace

std::vector<Warning> analyze_in_windows(const Atlas& atlas, const analysis::UniqueReports& reports,
                                        const std::optional<std::vector<Span>>& waits,
                                        std::uint64_t budget, analysis::Analyzer& analyzer,
                                        const std::function<void(std::size_t done)>& progress) {
  Batcher batcher(atlas, budget, analyzer);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    batcher.add(reports.get(i));
    progress(i);
  }
  if (waits) batcher.add_waits(*waits);
  return batcher.finish();
}

}  // namespace unknot::app
