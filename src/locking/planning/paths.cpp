#include "locking/planning/paths.hpp"

namespace unknot::locking {
namespace {

constexpr double table_rows = 1000;

/// The share of the rows that one value picks.
double selectivity(const Column* column) {
  return column != nullptr && column->has_few_values() ? 0.3 : 0.01;
}

/// What one index can do for one range.
struct IndexUse {
  KeyRange range{};
  Search search = Search::scan;
  double rows = table_rows;
};

bool names_null(const Comparison& comparison) {
  return std::ranges::find(comparison.values, sql::Value::Kind::null, &sql::Value::kind) !=
         comparison.values.end();
}

void add_bounds(const KeyRange& range, const std::string& column, IndexUse& use) {
  std::size_t bounds = 0;
  for (const Comparison& comparison : range) {
    if (comparison.is_equality() || comparison.converts ||
        !equal_ignoring_case(comparison.column, column))
      continue;
    use.range.push_back(comparison);
    bounds += comparison.op == sql::Operator::like ? 2 : 1;
  }
  if (bounds == 0) return;
  use.search = Search::range;
  use.rows *= bounds > 1 ? 0.05 : 0.3;
}

IndexUse use_of(const Table& table, const Index& index, const KeyRange& range) {
  IndexUse use;
  double lookups = 1;
  for (const IndexPart& part : index.parts) {
    const Comparison* equality = equality_on(range, part.column);
    if (equality == nullptr) {
      add_bounds(range, part.column, use);
      break;
    }
    use.range.push_back(*equality);
    use.search = Search::equality;
    use.rows *= selectivity(table.column(part.column));
    lookups *= static_cast<double>(equality->values.size());
  }
  if (index.unique && use.search == Search::equality && use.range.size() == index.parts.size() &&
      std::ranges::none_of(use.range, names_null))
    return {use.range, Search::unique, lookups};
  use.rows = (2 + use.rows) * lookups;
  return use;
}

void add_use(Path& path, const Index& index, IndexUse use) {
  auto same = std::ranges::find_if(path.searches, [&](const IndexSearch& search) {
    return search.index == &index && search.search == use.search;
  });
  if (same == path.searches.end()) same = path.searches.insert(same, {&index, use.search, {}});
  same->ranges.push_back(std::move(use.range));
  path.rows += use.rows;
}

/// With the primary key, which every secondary entry ends in.
std::vector<std::string> entry_columns(const Table& table, const Index& index) {
  std::vector<std::string> columns;
  for (const IndexPart& part : index.parts) columns.push_back(part.prefix == 0 ? part.column : "");
  if (const Index* clustered = table.clustered_index()) {
    for (const std::string& column : clustered->columns()) add_once(columns, column);
  }
  return columns;
}

bool gives_order(const Table& table, const Index& index, const Wanted& wanted) {
  const auto is_fixed = [&](const std::string& column) {
    const Comparison* equality = equality_on(wanted.filter[0], column);
    return wanted.filter.size() == 1 && equality != nullptr && equality->values.size() == 1;
  };
  std::vector<std::string> columns = entry_columns(table, index);
  std::vector<std::string> order = wanted.order;
  std::erase_if(columns, is_fixed);
  std::erase_if(order, is_fixed);
  columns.resize(order.size());
  return !order.empty() && std::ranges::equal(columns, order, equal_ignoring_case);
}

class PathFinder {
 public:
  PathFinder(const Table& table, const Wanted& wanted) : table_(table), wanted_(wanted) {
    for (const Index& index : table.indexes) {
      if (!index.invisible && !has_name(wanted.never, index.name) &&
          (!wanted.only || has_name(*wanted.only, index.name)))
        allowed_.push_back(&index);
    }
  }

  [[nodiscard]] std::vector<Path> find() const {
    std::vector<Path> paths;
    for (const Index* index : allowed_) {
      if (auto path = through(*index)) paths.push_back(std::move(*path));
    }
    if (auto merged = paths.empty() ? through_several() : std::nullopt)
      paths.push_back(std::move(*merged));
    std::ranges::stable_sort(paths, {}, &Path::rows);
    for (Path& path : std::span(paths).subspan(paths.empty() ? 0 : 1))
      path.likelihood = is_rival(path, paths[0]) ? Likelihood::possible : Likelihood::remote;
    if (paths.empty()) return {scan()};
    // Going to a quarter of the rows one by one costs more than reading them all.
    const Index& best = *paths[0].searches[0].index;
    if (paths[0].rows > table_rows / 4 && paths[0].searches[0].search != Search::unique &&
        !wanted_.only && !is_covering(table_, best, wanted_))
      paths.emplace_back(scan()).likelihood = Likelihood::possible;
    return paths;
  }

 private:
  [[nodiscard]] std::optional<Path> through(const Index& index) const {
    Path path{.ordered = gives_order(table_, index, wanted_)};
    for (const KeyRange& range : wanted_.filter) {
      IndexUse use = use_of(table_, index, range);
      if (use.search == Search::scan) {
        if (!path.ordered || !wanted_.limited) return std::nullopt;
        path.searches = {{&index}};
        path.rows = table_rows;
        break;
      }
      add_use(path, index, std::move(use));
    }
    if (path.ordered && path.rows > 2) path.rows = 2 + (path.rows * (wanted_.limited ? 0.2 : 0.8));
    if (&index != table_.clustered_index())
      path.rows *= is_covering(table_, index, wanted_) ? 1.1 : 1.5;
    return path;
  }

  [[nodiscard]] std::optional<Path> through_several() const {
    Path path;
    for (const KeyRange& range : wanted_.filter) {
      const auto rows = [&](const Index* index) { return use_of(table_, *index, range).rows; };
      const auto best = std::ranges::min_element(allowed_, {}, rows);
      if (best == allowed_.end() || use_of(table_, **best, range).search == Search::scan)
        return std::nullopt;
      add_use(path, **best, use_of(table_, **best, range));
    }
    return path;
  }

  /// A secondary index is smaller than the table, so it is read instead if it has all.
  [[nodiscard]] Path scan() const {
    const Index* clustered = table_.clustered_index();
    const auto covering = std::ranges::find_if(allowed_, [&](const Index* index) {
      return index != clustered && is_covering(table_, *index, wanted_);
    });
    const bool ordered = clustered != nullptr && gives_order(table_, *clustered, wanted_);
    return {
        {{covering == allowed_.end() || ordered ? clustered : *covering}}, 2 * table_rows, ordered};
  }

  /// It is none if the best uses all of its columns and more.
  static bool is_rival(const Path& path, const Path& best) {
    const KeyRange& own = path.searches[0].ranges[0];
    const KeyRange& others = best.searches[0].ranges[0];
    const bool outdone =
        own.size() < others.size() && !path.ordered &&
        std::ranges::all_of(
            own, [&](const Comparison& comparison) { return has(others, comparison); });
    return best.searches[0].search != Search::unique && !outdone &&
           path.rows <= rival_factor * best.rows;
  }

  const Table& table_;
  const Wanted& wanted_;
  std::vector<const Index*> allowed_;
};

}  // namespace

std::vector<Path> paths_for(const Table& table, const Wanted& wanted) {
  return PathFinder(table, wanted).find();
}

bool is_covering(const Table& table, const Index& index, const Wanted& wanted) {
  if (&index == table.clustered_index()) return true;
  const std::vector<std::string> held = entry_columns(table, index);
  return wanted.columns && std::ranges::all_of(*wanted.columns, [&](const std::string& column) {
           return has_name(held, column);
         });
}

}  // namespace unknot::locking
