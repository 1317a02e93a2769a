#pragma once

// Which blocks of large application logs belong to which time.

#include <map>
#include <set>

#include "analysis/linking/clocks.hpp"
#include "parsers/survey.hpp"

namespace unknot::app {

using analysis::Span;

struct Page {
  const parsers::Block* block = nullptr;
  Micros time{};  ///< At its start, on its log's clock. It never goes back within a segment.
};

/// A stretch of one input in which time moves forward.
struct Segment {
  const parsers::Survey* survey = nullptr;
  std::vector<Page> pages{};
  bool timed = false;
  bool dated = true;           ///< Otherwise its days count from the first.
  bool of_the_server = false;  ///< Then its clock is the reports', but for the zone.
  Micros end{};
  std::vector<Span> offsets{};  ///< By which its clock may be ahead of the reports'.
};

/// A segment, and a page of it.
using PageId = std::pair<std::size_t, std::size_t>;
using Pages = std::set<PageId>;

/// What parsing a block costs in memory, roughly.
std::uint64_t weight_of(const parsers::Block& block);

class Atlas {
 public:
  explicit Atlas(const parsers::Rules& rules) : rules_(rules) {}

  /// Leaves out the blocks that `only_server` marks.
  void add(const parsers::Survey& survey, const std::vector<bool>& only_server, bool of_the_server);

  /// The pages of a segment that may have lines in `span`, on its own clock.
  [[nodiscard]] Pages during(std::size_t segment, const Span& span) const;

  /// Those that may have the transactions of a report.
  [[nodiscard]] Pages around(const Report& report) const;
  [[nodiscard]] Pages around(const Report& report, std::size_t segment, const Span& offsets) const;

  /// Those that may have the transaction of an error on `page`.
  [[nodiscard]] Pages around(PageId page) const;

  /// Of each segment, in the nearest zone in which it has that time.
  [[nodiscard]] Pages during_in_any_zone(const Span& span) const;

  /// Those that may have the blocker of a wait that ended on `page`.
  [[nodiscard]] Pages before_wait(PageId page) const;

  [[nodiscard]] const Page& at(PageId id) const { return segments[id.first].pages[id.second]; }
  [[nodiscard]] std::uint64_t weight_of(const Pages& pages) const;

  /// The events of some pages, which may be read in several turns.
  class Excerpt {
   public:
    explicit Excerpt(const Atlas& atlas) : atlas_(atlas) {}

    /// Passes over the pages that it has.
    void read(const Pages& wanted);

    /// Takes over the events of those pages of `other` that it does not have.
    void absorb(Excerpt other);

    [[nodiscard]] std::size_t events() const;
    [[nodiscard]] const Pages& pages() const { return pages_; }
    void for_each_log(const std::function<void(const AppLog&)>& visit) const;

    /// In the order of their files, with a gap wherever pages were left out.
    std::vector<AppLog> finish();

   private:
    void read_run(PageId first, std::size_t count);

    const Atlas& atlas_;
    Pages pages_;
    std::map<PageId, std::vector<AppLog>> runs_;
  };

  std::vector<Segment> segments;

 private:
  const parsers::Rules& rules_;
};

}  // namespace unknot::app
