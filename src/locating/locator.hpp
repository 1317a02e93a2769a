#pragma once

// The locating layer's front door: from a statement to the code that sends it.

#include "locating/source_index.hpp"
#include "model/advice.hpp"
#include "model/deadlock.hpp"
#include "model/plan.hpp"

namespace unknot::locating {

class Locator {
 public:
  /// The source is read when it is first needed.
  Locator(std::vector<std::string> roots, bool hides_homes)
      : roots_(std::move(roots)), hides_homes_(hides_homes) {}

  /// Notes the call sites that a log has.
  void learn(const AppLog& log);
  /// Makes room for the runs of another stretch of time. What they showed of each shape stays.
  void forget_runs();

  CallSite site_of(std::string_view statement, Framework framework = Framework::unknown) {
    return site_of(statement, framework, true);
  }

  /// For the statement with which each party waits, and the one with which it took its lock.
  void locate(Deadlock& deadlock);
  void locate(FixPlan& plan);
  /// Their anchors `are_logged` ones, or else those of a test.
  void locate(std::vector<AdvisedEdit>& edits, bool are_logged = false);
  void locate(std::vector<Advice>& remedies) {
    for (Advice& advice : remedies) locate(advice.edits);
  }

 private:
  using Sites = std::vector<CallSite>;

  CallSite site_of(std::string_view statement, Framework framework, bool is_logged);
  void note(const Shape& shape, const CallSite& site);
  [[nodiscard]] CallSite from_logs(std::string_view statement, const Shape& shape) const;
  PartyCode code_of(const Link& link);
  CallSite from_source(CallSite site, const Shape& shape, const SourceIndex& source);
  CallSite with_source(CallSite site, const Shape& shape, Framework framework);

  std::vector<std::string> roots_;
  bool hides_homes_;
  std::optional<SourceIndex> source_;
  std::unordered_map<std::uint64_t, Sites> by_shape_;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> by_run_;  ///< Places among those.
  std::unordered_map<std::uint64_t, std::vector<CodeLine>> found_;
  std::size_t effort_ = 0;
  Framework framework_ = Framework::unknown;
};

}  // namespace unknot::locating
