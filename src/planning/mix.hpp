#pragma once

// A workload as a subject for remedies: runs of each kind, and one more of each form to be shown.

#include "planning/runs.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/subject.hpp"

namespace unknot::planning {

class Mix {
 public:
  /// Kinds that cannot be run are left out, each with a warning.
  Mix(std::vector<workload::Kind> kinds, const remedy::Sources& sources,
      std::vector<Warning>& warnings);

  [[nodiscard]] const std::vector<workload::Kind>& kinds() const { return kinds_; }
  [[nodiscard]] const remedy::Subject& subject() const { return *subject_; }
  [[nodiscard]] const sql::Catalog& catalog() const { return subject_->catalog(); }
  [[nodiscard]] const remedy::Example& example(std::size_t number) const {
    return subject_->examples()[number];
  }

  /// Each is the subject's example of the same number.
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] const workload::Form& form_of(const Run& run) const {
    return kinds_[run.kind].forms[run.form];
  }
  [[nodiscard]] const std::vector<Tie>& ties_of(const Run& run) const {
    return ties_[run.kind][run.form];
  }

  /// The runs of a kind that are played.
  [[nodiscard]] const std::vector<std::size_t>& played(std::size_t kind) const {
    return played_[kind];
  }
  /// One for each of its forms, in which each parameter that is shown by name has a value that
  /// occurs nowhere else.
  [[nodiscard]] const std::vector<std::size_t>& shown(std::size_t kind) const {
    return shown_[kind];
  }
  [[nodiscard]] std::size_t played_count() const { return played_count_; }

  /// Then each kind gets less of the search.
  [[nodiscard]] bool is_large() const { return kinds_.size() >= 40; }

  [[nodiscard]] Isolation level_of(std::size_t kind) const { return levels_[kind]; }
  /// The user's own INSERT statements.
  [[nodiscard]] const std::vector<std::string>& given_rows() const { return given_rows_; }

 private:
  [[nodiscard]] Actor actor_for(const Run& run, const remedy::Sources& sources) const;

  std::vector<workload::Kind> kinds_;
  std::vector<std::string> given_rows_;
  std::vector<Isolation> levels_;
  std::vector<std::vector<std::vector<Tie>>> ties_;
  std::vector<Run> runs_;
  std::vector<std::vector<std::size_t>> played_;
  std::vector<std::vector<std::size_t>> shown_;
  std::size_t played_count_ = 0;
  sql::Catalog tables_;  ///< Those of the ties.
  std::unique_ptr<const remedy::Subject> subject_;
};

/// Whether a parameter is shown by its name, and not by the value that it has always had.
bool is_named(const workload::Form& form, std::size_t parameter);

}  // namespace unknot::planning
