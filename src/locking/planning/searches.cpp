// The locks that a search of an index leaves.

#include "locking/planning/planner.hpp"

namespace unknot::locking {
namespace {

bool has_bound(const KeyRanges& ranges, sql::Operator op, std::size_t key_size) {
  return std::ranges::any_of(ranges, [&](const KeyRange& range) {
    const auto equalities = std::ranges::count_if(range, &Comparison::is_equality);
    return static_cast<std::size_t>(equalities) + 1 == key_size &&
           std::ranges::find(range, op, &Comparison::op) != range.end();
  });
}

/// The part in question is the first that the search does not fix.
bool walks_a_descending_part(const LockRequest& request, const Index* index,
                             const ServerVersion& version) {
  if (index == nullptr || request.keys.empty() || !has_descending_indexes(version)) return false;
  const auto open = std::ranges::find_if(index->parts, [&](const IndexPart& part) {
    return equality_on(request.keys[0], part.column) == nullptr;
  });
  return open != index->parts.end() && open->descending;
}

LockRequest as(LockRequest request, LockKind kind, Extent extent, When when) {
  request.kind = kind;
  request.extent = extent;
  request.when = when;
  return request;
}

}  // namespace

bool has_descending_indexes(const ServerVersion& version) {
  return version.number >= (version.mariadb ? 100800 : 80000);
}

std::string clustered_name(const Table& table) {
  const Index* clustered = table.clustered_index();
  return clustered != nullptr ? clustered->name : "GEN_CLUST_INDEX";
}

std::size_t Planner::add_access(Access access) {
  if (!programs_.empty()) access.program = programs_.back();
  if (access.source < 0) access.source = next_source_++;
  if (!access.cause) access.cause = cause_;
  access.branches = branches_;
  if (access.definition != nullptr && !access.definition->schema.empty())
    access.schema = access.definition->schema;
  if (access.definition != nullptr && !access.definition->innodb) access.mode.reset();
  const bool locks = access.mode || access.action == Action::insert;
  const bool shares = access.mode == LockMode::shared;
  plan_.accesses.push_back(std::move(access));
  const std::size_t position = plan_.accesses.size() - 1;
  if (shares || plan_.accesses[position].role == Role::cascade)
    add_request({position, Purpose::intention, "", LockMode::intention_shared, LockKind::table});
  if (locks && !shares)
    add_request({position, Purpose::intention, "", LockMode::intention_exclusive, LockKind::table});
  return position;
}

void Planner::add_request(LockRequest request) {
  const Access& access = plan_.access_of(request);
  if (access.definition != nullptr && !access.definition->innodb) return;
  const auto has_it = [&](const LockRequest& earlier) {
    const Access& other = plan_.access_of(earlier);
    return earlier.purpose == Purpose::intention && other.table == access.table &&
           other.schema == access.schema &&
           (earlier.mode == request.mode || earlier.mode == LockMode::intention_exclusive);
  };
  if (request.purpose == Purpose::intention && std::ranges::any_of(plan_.requests, has_it)) return;
  plan_.requests.push_back(std::move(request));
}

void Planner::add_search(std::size_t access, const JoinStep& step) {
  const std::optional<LockMode> mode = plan_.accesses[access].mode;
  if (!mode && session_.isolation) return;
  LockRequest request{.access = access,
                      .mode = mode.value_or(LockMode::shared),
                      .keys = step.wanted.filter,
                      .likelihood = mode ? Likelihood::expected : Likelihood::remote};
  if (step.paths.empty()) add_search_without_definition(request);
  for (const Path& path : step.paths) {
    const Table& table = *step.table->definition;
    if (mode) request.likelihood = path.likelihood;
    request.reordered = path.reordered;
    for (const auto& [index, search, ranges] : path.searches) {
      request.index = request.path = index != nullptr ? index->name : clustered_name(table);
      request.keys = ranges;
      request.search = search;
      const std::size_t first = plan_.requests.size();
      if (search == Search::unique) {
        add_lookup(request, table, index);
      } else {
        add_range(request, table, index, path.ordered && !step.wanted.order.empty(),
                  step.descending && path.ordered);
      }
      // A shared lock needs no more than the search reads; an exclusive one always takes the row.
      if (index == table.clustered_index() || first == plan_.requests.size() ||
          (request.mode == LockMode::shared && is_covering(table, *index, step.wanted)))
        continue;
      LockRequest row = as(request, LockKind::record, Extent::inside, When::found);
      row.purpose = Purpose::row;
      row.index = clustered_name(table);
      const auto entry =
          std::ranges::find(plan_.requests.begin() + static_cast<long>(first), plan_.requests.end(),
                            Extent::inside, &LockRequest::extent);
      plan_.requests.insert(entry + 1, std::move(row));
    }
  }
}

void Planner::add_search_without_definition(LockRequest request) {
  const LockKind kind = session_.locks_gaps() ? LockKind::next_key : LockKind::record;
  add_request(as(std::move(request), kind, Extent::inside, When::always));
}

void Planner::add_lookup(LockRequest request, const Table& table, const Index* index) {
  const bool with_gap =
      session_.locks_gaps() && session_.version.mariadb && index != table.clustered_index();
  add_request(
      as(request, with_gap ? LockKind::next_key : LockKind::record, Extent::inside, When::found));
  if (session_.locks_gaps())
    add_request(as(std::move(request), LockKind::gap, Extent::inside, When::absent));
}

void Planner::add_range(LockRequest request, const Table& table, const Index* index, bool ordered,
                        bool descending) {
  using LockKind::gap, LockKind::next_key, LockKind::record;
  using sql::Operator::greater_or_equal, sql::Operator::less_or_equal;
  const bool falls = walks_a_descending_part(request, index, session_.version);
  request.backwards = descending != (falls && ordered);
  const Extent before_start = falls ? Extent::above : Extent::below;
  const Extent past_end = falls ? Extent::below : Extent::above;
  // Only in the clustered index is a whole key known to be there once at most.
  const bool exact = index != nullptr && index == table.clustered_index();
  // Otherwise the server sees that the range is over only after InnoDB has locked the next entry.
  const bool knows_the_end = exact && session_.version.is_mysql_from(80018);
  When at_the_end = plan_.access_of(request).limited ? When::short_of_limit : When::always;
  if (!session_.locks_gaps()) {
    add_request(as(request, record, Extent::inside, When::found));
    if (request.search != Search::range) return;
    add_request(request.backwards ? as(request, record, before_start, at_the_end)
                                  : as(request, record, past_end, When::in_passing));
    return;
  }
  if (request.backwards) {
    add_request(as(request, gap, past_end, When::always));
    add_request(as(request, next_key, Extent::inside, When::found));
    if (request.search != Search::scan)
      add_request(as(std::move(request), next_key, before_start, at_the_end));
    return;
  }
  if (exact &&
      has_bound(request.keys, falls ? less_or_equal : greater_or_equal, index->parts.size()))
    add_request(as(request, record, Extent::first, When::found));
  add_request(as(request, next_key, Extent::inside, When::found));
  if (knows_the_end &&
      has_bound(request.keys, falls ? greater_or_equal : less_or_equal, index->parts.size()))
    at_the_end = When::end_absent;
  const bool only_gap = knows_the_end || request.search != Search::range;
  add_request(as(std::move(request), only_gap ? gap : next_key, past_end, at_the_end));
}

}  // namespace unknot::locking
