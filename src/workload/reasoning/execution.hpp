#pragma once

// One transaction run on a sample, as InnoDB would run it: plans in, single locks out. Its members
// are in execution.cpp, searching.cpp and writing.cpp.

#include <set>

#include "workload/reasoning/cycles.hpp"
#include "workload/reasoning/sample.hpp"

namespace unknot::workload {

/// What one lock is for.
struct LockOrigin {
  std::size_t statement = 0;
  const Table* table = nullptr;
};

struct TakenLocks {
  std::vector<Acquisition> locks{};
  std::vector<LockOrigin> origins{};
  std::vector<std::size_t> boundaries{};  ///< Where a procedure ends one transaction.
  std::string doubt{};                    ///< Why there may be more.
};

class Execution {
 public:
  /// Where the optimiser may take one of `likely_indexes`, each of which is "table.index" in lower
  /// case, it does.
  Execution(Sample& sample, const locking::Session& session,
            const std::vector<std::string>& likely_indexes, std::size_t runner)
      : sample_(sample), session_(session), likely_indexes_(likely_indexes), runner_(runner) {}

  void run(const locking::Plan& plan, std::size_t statement);

  /// The rows that an access of the last plan has come to.
  std::vector<sql::Row> rows_found(std::size_t access);

  /// After a commit, it has to ask for them again.
  void forget_locks() {
    records_.clear();
    gaps_.clear();
  }

  [[nodiscard]] std::size_t lock_count() const { return taken_.locks.size(); }
  TakenLocks finish() && { return std::move(taken_); }

 private:
  using Requests = std::vector<const locking::LockRequest*>;

  /// A row that an access has come to.
  struct FoundRow {
    std::size_t number = 0;
    sql::Row before{};                       ///< Empty for a new one,
    sql::Row after{};                        ///< and this for one that is deleted.
    std::optional<std::size_t> duplicate{};  ///< The row that has its key, in the index in hand.
    std::vector<IndexEntry*> added{};
    std::vector<std::size_t> provisional{};  ///< The locks that go if it is undone.
    bool undone = false;

    [[nodiscard]] const sql::Row& cells() const { return before.empty() ? after : before; }
  };

  struct Progress {
    std::vector<FoundRow> rows{};
    std::vector<std::size_t> duplicates{};
    bool certain = true;
  };

  /// One way through one index.
  struct Walk {
    std::size_t access = 0;
    Requests requests{};
    locking::KeyRanges filter{};
    std::optional<std::size_t> rest{};  ///< The request with which the work for each row starts.
    std::size_t rows_left = SIZE_MAX;
    bool certain = true;
    std::vector<std::size_t> matched{};

    [[nodiscard]] const locking::LockRequest* find(locking::Purpose purpose, locking::Extent extent,
                                                   bool absent = false) const;
  };

  struct Stretch {
    locking::KeyRange range{};
    Requests requests{};
  };

  // execution.cpp
  void run_from(std::size_t first);
  [[nodiscard]] const locking::Access& access_at(std::size_t access) const {
    return plan_->accesses[access];
  }
  Progress& progress_of(std::size_t access);
  Progress read_without_locks(const locking::Access& access);
  /// Nothing if the access is not reached, and false if it may not be.
  std::optional<bool> is_sure_to_reach(std::size_t access);
  sql::Value look_up(const sql::Expression& name);
  locking::KeyRanges with_values(const locking::KeyRanges& ranges);
  locking::KeyRanges keys_of_foreign_key(const locking::Access& access);
  void take(Acquisition lock, const locking::Access& access);
  [[nodiscard]] bool is_anothers(const IndexEntry& entry) const;

  // searching.cpp
  [[nodiscard]] Requests path_of(std::size_t access) const;
  /// True if it has done the rest of the plan too.
  bool search(std::size_t access, std::size_t rest, bool certain);
  std::vector<IndexEntries*> partitions_for(Walk& walk, const Index* index);
  std::vector<Stretch> stretches_of(const Requests& path, const Walk& walk);
  void walk_stretches(Walk& walk, IndexEntries& index, const std::vector<Stretch>& stretches);
  void walk_range(Walk& walk, IndexEntries& index, const locking::KeyRange& range);
  /// Gives the last one that it visited.
  const IndexEntry* walk_entries(Walk& walk, IndexEntries& index, const locking::KeyRange& range,
                                 const locking::LockRequest& inside);
  void lock_end(const Walk& walk, const locking::LockRequest& request, IndexEntries& index,
                std::size_t at);
  void visit_entry(Walk& walk, IndexEntries& index, const IndexEntry& entry, LockType type,
                   std::size_t start);
  void pass_anothers(const Walk& walk, IndexEntries& index, const IndexEntry& entry, LockType type,
                     std::size_t start);
  [[nodiscard]] bool is_wanted(const Walk& walk, const sql::Row& row);
  [[nodiscard]] static Acquisition lock_on(const IndexEntries& index, std::size_t at, LockType type,
                                           std::size_t start);

  // writing.cpp
  FoundRow come_to(std::size_t access, std::size_t number);
  void keep_up(const locking::LockRequest& request, bool certain);
  void keep_up(const locking::LockRequest& request, FoundRow& row, bool certain);
  void forestall(Acquisition lock, LockMode mode, const locking::Access& access);
  void check_for_duplicate(const locking::LockRequest& request, FoundRow& row, bool certain);
  void settle_duplicate(std::size_t access, FoundRow& row);
  void add_entry(const locking::LockRequest& request, FoundRow& row, bool certain);

  Sample& sample_;
  const locking::Session& session_;
  const std::vector<std::string>& likely_indexes_;
  std::size_t runner_;
  TakenLocks taken_;
  std::map<std::pair<std::uint64_t, std::size_t>, LockMode>
      records_;  ///< Those that it has for good.
  std::set<std::tuple<std::uint64_t, std::size_t, std::size_t, std::size_t, LockMode>> gaps_;
  std::map<const Table*, std::size_t> unknowns_;  ///< How many values it has set that are.
  std::size_t steps_left_ = 300'000;

  // Of the statement in hand.
  const locking::Plan* plan_ = nullptr;
  std::size_t statement_ = 0;
  std::vector<std::optional<Progress>> progress_;  ///< By access.
  std::map<int, const sql::Row*> current_;         ///< By source: the row that its columns are of.
  bool failed_ = false;
};

}  // namespace unknot::workload
