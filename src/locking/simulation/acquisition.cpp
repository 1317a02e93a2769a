#include "locking/simulation/acquisition.hpp"

#include <utility>

namespace unknot::locking {
namespace {

using sql::Row;

constexpr std::size_t max_keys = 500;

/// A row that one of the programs inserts. Its number comes after those of the sample.
struct NewRow {
  const Table* table;
  Row cells;
  std::size_t number;
  std::size_t program;
};

/// A statement of several VALUES, as one for each, since it takes all of a row's locks in turn.
std::vector<sql::Statement> row_by_row(sql::Statement statement) {
  std::vector<std::vector<sql::Expression>> rows = std::exchange(statement.rows, {});
  if (rows.empty()) return {statement};
  rows.resize(std::min(rows.size(), max_keys));
  std::vector<sql::Statement> parts(rows.size(), statement);
  for (std::size_t i = 0; i < rows.size(); ++i) parts[i].rows = {std::move(rows[i])};
  return parts;
}

/// One for each combination of the values of its equalities.
KeyRanges one_by_one(const KeyRanges& ranges) {
  KeyRanges all;
  for (const KeyRange& range : ranges) {
    for (const Row& row : rows_of({range}, max_keys)) {
      KeyRange& single = all.emplace_back(range_of(row));
      std::ranges::copy_if(range, std::back_inserter(single),
                           std::not_fn(&Comparison::is_equality));
    }
  }
  return all;
}

const Index* index_of(const Table& table, const LockRequest& request) {
  return table.index(request.index);
}

/// Turns the plans of one program into its acquisitions.
class Acquirer {
 public:
  Acquirer(std::size_t program, const Sample& sample, const std::vector<NewRow>& new_rows,
           const Session& session, const std::vector<std::string>& likely_indexes)
      : program_(program),
        sample_(sample),
        new_rows_(new_rows),
        session_(session),
        likely_indexes_(likely_indexes) {}

  void add(const BoundPlan& bound, std::size_t statement) {
    bound_ = &bound;
    statement_ = statement;
    std::vector<std::size_t> searched;
    for (const LockRequest& request : bound.plan.requests) {
      const Access& access = bound.plan.access_of(request);
      if (access.definition == nullptr || request.kind == LockKind::table ||
          (!access.is_in_text() && changes_nothing()))
        continue;
      const bool searches = request.purpose == Purpose::search ||
                            (request.purpose == Purpose::row && access.action != Action::insert);
      if (searches && !has(searched, request.access)) {
        searched.push_back(request.access);
        add_searches(request.access);
      } else if (!searches && request.likelihood == Likelihood::expected) {
        add_upkeep(request, *access.definition);
      }
    }
  }

  Acquisitions taken;

 private:
  using Requests = std::vector<const LockRequest*>;

  [[nodiscard]] bool changes_nothing() const {
    const std::vector<Access>& accesses = bound_->plan.accesses;
    for (std::size_t i = 0; i < accesses.size(); ++i) {
      if (accesses[i].is_in_text() && accesses[i].action != Action::read &&
          !bound_->found[i].empty())
        return false;
    }
    return true;
  }

  void take(Acquisition lock) {
    lock.statement = statement_;
    const auto is_covered_by = [&](const Acquisition& held) {
      return held.is_beside(lock) && held.stays && held.certain && !held.inserts &&
             (held.mode == LockMode::exclusive || lock.mode == LockMode::shared) &&
             held.record == lock.record &&
             // MySQL 5 queues again for a record that it has, to add the gap.
             (!lock.gap || held.gap == lock.gap || session_.version.mariadb ||
              session_.version.is_mysql_from(80018));
    };
    if (lock.record && std::ranges::any_of(taken, is_covered_by)) lock.record.reset();
    if (lock.record || lock.gap) taken.push_back(lock);
  }

  /// The requests of the path that `access` takes.
  [[nodiscard]] Requests path_of(std::size_t access) const {
    const Table& table = *bound_->plan.accesses[access].definition;
    Requests expected;
    Requests likely;
    for (const LockRequest& request : bound_->plan.requests) {
      if (request.access != access || request.reordered ||
          (request.purpose != Purpose::search && request.purpose != Purpose::row))
        continue;
      if (request.likelihood == Likelihood::expected) expected.push_back(&request);
      if (request.likelihood != Likelihood::remote && request.path != clustered_name(table) &&
          has(likely_indexes_, lowered(concat({table.name, ".", request.path}))))
        likely.push_back(&request);
    }
    return likely.empty() ? expected : likely;
  }

  void add_searches(std::size_t access) {
    const Requests path = path_of(access);
    for (auto first = path.begin(); first != path.end();) {
      const auto end = std::find_if(first, path.end(), [&](const LockRequest* request) {
        return request->path != (*first)->path;
      });
      add_search({first, end});
      first = end;
    }
  }

  /// `requests` are those for one index, and for the rows behind it.
  void add_search(const Requests& requests) {
    const LockRequest& first = *requests.front();
    const Access& access = bound_->plan.access_of(first);
    const Table& table = *access.definition;
    std::vector<std::pair<std::size_t, KeyRange>> ranges;
    for (KeyRange& range : one_by_one(first.keys))
      ranges.emplace_back(sample_.gap_of(range, table, index_of(table, first)), std::move(range));
    std::ranges::stable_sort(ranges, {}, [](const auto& range) { return range.first; });
    std::size_t left = access.limited ? bound_->limit_of(access) : SIZE_MAX;
    for (const auto& [start, range] : ranges) add_range(requests, range, start, left);
  }

  void add_range(const Requests& requests, const KeyRange& range, std::size_t start,
                 std::size_t& left) {
    const Access& access = bound_->plan.access_of(*requests.front());
    const Table& table = *access.definition;
    const std::vector<std::size_t>& entries = sample_.entries(table, index_of(table, *requests[0]));
    std::vector<std::size_t> matched;
    for (std::size_t at = start; at < entries.size(); ++at) {
      if (may_be_in(sample_.rows(table)[entries[at]], {range}, table)) matched.push_back(at);
    }
    const std::size_t end = matched.empty() ? start : matched.back() + 1;
    const bool certain = is_definite({range});
    if (access.descending) std::ranges::reverse(matched);
    for (const std::size_t at : matched) {
      const bool is_wanted = may_be_in(sample_.rows(table)[entries[at]], access.filter, table);
      if (left == 0 || (!is_wanted && !session_.locks_gaps())) continue;
      left -= is_wanted ? 1 : 0;
      for (const LockRequest* request : requests) {
        if (request->extent == Extent::inside && request->when != When::absent)
          take(lock_on(*request, entries[at], at, certain));
      }
    }
    if (left == 0) return;
    meet_new_rows(*requests.front(), {range});
    const std::optional<std::size_t> next =
        end < entries.size() ? std::optional(entries[end]) : std::nullopt;
    for (const LockRequest* request : requests) {
      if (request->when == When::absent ? matched.empty() : request->extent == Extent::above)
        take(lock_on(*request, next, end, certain));
    }
  }

  [[nodiscard]] Acquisition lock_on(const LockRequest& request, std::optional<std::size_t> record,
                                    std::optional<std::size_t> gap, bool certain = true) const {
    const Access& access = bound_->plan.access_of(request);
    const bool waits = access.waiting == sql::Waiting::waits;
    return {.table = access.definition,
            .index = index_of(*access.definition, request),
            .record = request.locks_record() ? record : std::nullopt,
            .gap = request.kind != LockKind::record ? gap : std::nullopt,
            .mode = request.mode,
            .inserts = request.kind == LockKind::insert_intention,
            .waits = waits,
            .certain = certain && waits};
  }

  /// At READ COMMITTED an UPDATE's scan passes a row that is not committed.
  void meet_new_rows(LockRequest request, const KeyRanges& keys) {
    const Access& access = bound_->plan.access_of(request);
    if (access.action == Action::update && !session_.locks_gaps() && request.search == Search::scan)
      return;
    request.kind = LockKind::record;
    for (const NewRow& row : new_rows_) {
      if (row.program == program_ || row.table != access.definition ||
          !may_be_in(row.cells, keys, *row.table))
        continue;
      Acquisition lock = lock_on(request, row.number, std::nullopt, false);
      lock.stays = false;
      take(lock);
    }
  }

  /// Locks the sample's entries that have `keys`, and returns whether there are any.
  bool take_entries(const LockRequest& request, const KeyRanges& keys, const Table& table) {
    const std::vector<std::size_t>& entries = sample_.entries(table, index_of(table, request));
    const std::vector<Row>& wanted = bound_->found[request.access];
    bool found = false;
    for (std::size_t at = 0; at < entries.size(); ++at) {
      const Row& row = sample_.rows(table)[entries[at]];
      if (!may_be_in(row, keys, table) ||
          (request.purpose == Purpose::old_entry && !has(wanted, row)))
        continue;
      take(lock_on(request, entries[at], at, is_definite(keys)));
      found = true;
    }
    return found;
  }

  /// The rows as they are after the change that `request` is for.
  [[nodiscard]] std::vector<Row> changed_rows(const LockRequest& request) const {
    const Access& access = bound_->plan.access_of(request);
    std::vector<Row> rows = bound_->found[request.access];
    if (access.action == Action::insert || request.keys.empty()) return rows;
    for (Row& row : rows) {
      for (sql::Binding& cell : row) {
        const Comparison* given = equality_on(request.keys[0], cell.column);
        if (given != nullptr && has(access.changed, cell.column)) cell.value = given->values[0];
      }
    }
    return rows;
  }

  void add_upkeep(const LockRequest& request, const Table& table) {
    const Index* index = index_of(table, request);
    KeyRanges keys = request.keys;
    switch (request.purpose) {
      case Purpose::old_entry: take_entries(request, keys, table); break;
      case Purpose::duplicate_check:
        std::erase_if(keys, [](const KeyRange& key) { return !is_definite({key}); });
        if (request.extent != Extent::inside) break;
        has_duplicate_ = take_entries(request, keys, table);
        meet_new_rows(request, keys);
        if (request.when == When::no_duplicate && !has_duplicate_) take_gaps(request, table);
        break;
      case Purpose::row:
        if (has_duplicate_) take_entries(request, keys, table);
        break;
      case Purpose::undone_row:
        if (has_duplicate_) take_gaps(request, table);
        break;
      case Purpose::insertion:
        if (index == nullptr || !index->unique || !std::exchange(has_duplicate_, false))
          take_gaps(request, table);
        break;
      case Purpose::new_entry:
        for (const NewRow& row : new_rows_) {
          if (row.program == program_ && row.table == &table &&
              has(bound_->found[request.access], row.cells))
            take(lock_on(request, row.number, std::nullopt));
        }
        break;
      default: break;
    }
  }

  void take_gaps(const LockRequest& request, const Table& table) {
    for (const Row& row : changed_rows(request))
      take(lock_on(request, std::nullopt, sample_.gap_of(row, table, index_of(table, request))));
  }

  std::size_t program_;
  const Sample& sample_;
  const std::vector<NewRow>& new_rows_;
  const Session& session_;
  const std::vector<std::string>& likely_indexes_;
  const BoundPlan* bound_ = nullptr;
  std::size_t statement_ = 0;
  bool has_duplicate_ = false;  ///< In the index that was checked last.
};

/// Whether an upsert or an INSERT IGNORE into `table` finds its row there, and so adds none.
bool meets_its_row(const BoundPlan& bound, const Table* table) {
  for (std::size_t i = 0; i < bound.found.size(); ++i) {
    const Access& access = bound.plan.accesses[i];
    if (access.role == Role::duplicate && access.definition == table &&
        access.action != Action::remove && !bound.found[i].empty())
      return true;
  }
  return false;
}

void add_new_rows(const BoundPlan& bound, std::size_t program, const Sample& sample,
                  std::vector<NewRow>& new_rows) {
  for (std::size_t i = 0; i < bound.found.size(); ++i) {
    const Access& access = bound.plan.accesses[i];
    if (access.action != Action::insert || meets_its_row(bound, access.definition)) continue;
    for (const Row& row : bound.found[i]) {
      new_rows.push_back({access.definition, row,
                          sample.rows(*access.definition).size() + new_rows.size(), program});
    }
  }
}

}  // namespace

std::vector<Acquisitions> acquisitions_of(const std::vector<Program>& programs,
                                          const Schema& schema, const Session& session,
                                          const Sample& sample,
                                          const std::vector<std::string>& likely_indexes) {
  std::vector<std::vector<std::pair<std::size_t, BoundPlan>>> plans(programs.size());
  std::vector<NewRow> new_rows;
  for (std::size_t program = 0; program < programs.size(); ++program) {
    for (std::size_t i = 0; i < programs[program].statements.size(); ++i) {
      for (sql::Statement& part : row_by_row(programs[program].statements[i])) {
        plans[program].emplace_back(i, BoundPlan(std::move(part), schema, session, sample));
        add_new_rows(plans[program].back().second, program, sample, new_rows);
      }
    }
  }
  std::vector<Acquisitions> all;
  std::map<std::string, std::size_t> mutexes;
  for (std::size_t program = 0; program < programs.size(); ++program) {
    Acquirer acquirer(program, sample, new_rows, session, likely_indexes);
    for (const std::string& name : programs[program].mutexes)
      acquirer.taken.push_back({.record = mutexes.try_emplace(name, mutexes.size()).first->second});
    for (const auto& [statement, bound] : plans[program]) acquirer.add(bound, statement);
    all.push_back(std::move(acquirer.taken));
  }
  return all;
}

}  // namespace unknot::locking
