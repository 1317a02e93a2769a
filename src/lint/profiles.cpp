#include "lint/profiles.hpp"

#include <bit>

#include "lint/row_keys.hpp"
#include "model/baseline.hpp"
#include "sql/outline.hpp"

namespace unknot::lint {
namespace {

using locking::Access;
using locking::Purpose;
using locking::Role;
using sql::Expression;

/// A statement on a whole table is a fixture's, or a job's that runs alone.
bool is_on_whole_tables(const sql::Statement& statement) {
  bool picks_rows = statement.inserts() || statement.verb == sql::Verb::other;
  sql::walk(statement,
            {.query = [&](const sql::Query& query) { picks_rows |= query.where || query.limit; }});
  return !picks_rows;
}

/// `SELECT EXISTS (...)`
bool only_tests(const sql::Query& query) {
  return query.from.empty() && query.items.size() == 1 && query.items[0].expression.calls("exists");
}

/// The query that has `table` in its FROM clause.
std::pair<const sql::Query*, const sql::TableRef*> place_of(const sql::Statement& statement,
                                                            std::string_view table) {
  std::pair<const sql::Query*, const sql::TableRef*> place;
  sql::walk(statement, {.query = [&](const sql::Query& query) {
              for (const sql::TableRef* item : sql::flattened(query.from)) {
                if (place.first == nullptr && equal_ignoring_case(item->name, table))
                  place = {&query, item};
              }
            }});
  return place;
}

Selection selection_of(const sql::Query& query, const sql::TableRef& table) {
  Selection selection{.only_asks = query.limit.has_value(),
                      .summarises = !query.group_by.empty() || !query.order_by.empty()};
  for (const sql::SelectItem& item : query.items) {
    const Expression& selected = item.expression;
    const bool own =
        selected.qualifier.empty() || equal_ignoring_case(selected.qualifier, table.label());
    if (own && selected.is(Expression::Kind::column))
      selection.columns.push_back(lowered(selected.name));
    selection.all |= own && selected.is(Expression::Kind::star);
    selection.only_asks |= selected.calls("count") || selected.is(Expression::Kind::literal);
    sql::walk(selected, {.expression = [&](const Expression& part) {
                for (const char* function : {"sum", "min", "max", "avg", "group_concat"})
                  selection.summarises |= part.calls(function);
              }});
  }
  return selection;
}

Use use_of(const Access& access) {
  if (access.action == locking::Action::insert) return Use::insert;
  if (!access.mode) return Use::read;
  return access.mode == LockMode::shared ? Use::shared : Use::exclusive;
}

std::optional<IndexLock::Kind> kind_of(const locking::LockRequest& request, const Access& access) {
  using enum IndexLock::Kind;
  switch (request.purpose) {
    case Purpose::insertion: return insertion;
    case Purpose::old_entry: return old_entry;
    case Purpose::new_entry: return new_entry;
    case Purpose::undone_row: return gaps;
    case Purpose::search: break;
    default: return std::nullopt;
  }
  const bool one_row = request.search == locking::Search::unique;
  if (request.kind == LockKind::gap ||
      (one_row && request.index == locking::clustered_name(*access.definition)))
    return std::nullopt;
  return search;
}

void add_index_lock(const locking::LockRequest& request, TableUse& target) {
  const Access& access = target.access;
  if (access.definition == nullptr) return;
  const bool many_rows = request.search != locking::Search::unique;
  const auto add = [&](IndexLock::Kind kind) {
    add_once(target.index_locks,
             {kind, request.index,
              quick_hash(Naming().part_of(access.table, request.index), target.table_id), many_rows,
              false, access.semi_consistent,
              access.limited && access.mode == LockMode::exclusive &&
                  access.waiting == sql::Waiting::waits});
  };
  if (const auto kind = kind_of(request, access)) add(*kind);
  if (request.purpose == Purpose::search && request.locks_gap() && many_rows)
    add(IndexLock::Kind::gaps);
  for (IndexLock& lock : target.index_locks) {
    lock.goes_on_to_row |= request.purpose == Purpose::row && lock.index == request.path &&
                           lock.kind == IndexLock::Kind::search;
  }
}

class Profiler {
 public:
  Profiler(const locking::PlannedStatement& statement, const sql::Catalog& catalog,
           std::optional<std::string> database)
      : profile_{statement.statement.shared(), statement.plan},
        tree_(statement.tree()),
        catalog_(catalog),
        database_(std::move(database)),
        plain_key_(plain_key_columns_of(statement.statement.tree())) {}

  Profile build() {
    const std::vector<Access>& accesses = profile_.plan->accesses;
    const bool is_left_out = is_on_whole_tables(tree_);
    for (std::size_t i = 0; i < accesses.size(); ++i) {
      const Access& access = accesses[i];
      // A routine picks its own rows.
      if (is_left_out && (access.program == nullptr || access.cause)) continue;
      const bool is_through_a_view = access.role == Role::subquery &&
                                     !sql::names_table(profile_.statement->tree, access.table);
      const bool is_seen =
          tree_.verb == sql::Verb::select && access.program == nullptr &&
          (access.role == Role::named || only_tests(tree_.query) || is_through_a_view);
      if (use_of(access) != Use::read || is_seen) add_target(access, i);
    }
    // Its parents are checked, and any duplicate is met, before a row is in.
    std::vector<TableUse>& targets = profile_.targets;
    const auto first_of_a_trigger = std::ranges::find_if(
        targets, [](const TableUse& target) { return target.access.program != nullptr; });
    std::stable_partition(targets.begin(), first_of_a_trigger,
                          [](const TableUse& target) { return target.use != Use::insert; });
    add_advisory_lock();
    return std::move(profile_);
  }

 private:
  /// A trigger's or a foreign key's table is in the database of the statement's own.
  [[nodiscard]] std::string database_of(const Access& access) const {
    const std::vector<const sql::TableRef*> tables = sql::tables_of(tree_);
    const auto own = std::ranges::find(tables, access.source, &sql::TableRef::id);
    if (tables.empty()) return "";
    const std::string& named =
        (own != tables.end() && access.is_in_text() ? *own : tables[0])->schema;
    return lowered(named.empty() ? database_.value_or("") : named);
  }

  /// Its database counts where the schema has two tables of that name.
  [[nodiscard]] std::uint64_t shard_id_of(const Access& access) const {
    if (database_) return quick_hash(concat({database_of(access), ".", lowered(access.table)}));
    return quick_hash(lowered(
        catalog_.has_namesakes(access.table) ? access.schema + "." + access.table : access.table));
  }

  void add_target(const Access& access, std::size_t position) {
    TableUse target{.access = access,
                    .table = access.definition != nullptr &&
                                     equal_ignoring_case(access.definition->name, access.table)
                                 ? access.definition->name
                                 : lowered(access.table),
                    .database = database_of(access),
                    .table_id = quick_hash(catalog_.family(access.table, access.schema)),
                    .shard_id = shard_id_of(access),
                    .id = quick_hash("", profile_.statement->shape + position),
                    .use = use_of(access)};
    for (const locking::Boundary& boundary : profile_.plan->boundaries)
      target.boundaries_before += boundary.access <= position ? 1 : 0;
    target.spelled_out =
        access.program == nullptr &&
        (access.role == Role::parent_check || access.role == Role::source ||
         (access.is_in_text() && access.source == sql::tables_of(tree_).at(0)->id));
    target.may_be_new = access.role == Role::duplicate && access.program == nullptr &&
                        std::ranges::none_of(tree_.assignments, sql::is_relative) &&
                        (tree_.upsert || profile_.statement->tree.ignores);
    add_rows(target);
    name_the_key(target);
    const auto [query, table] = place_of(tree_, access.table);
    if (query != nullptr && access.is_in_text()) {
      target.where_columns = sql::where_columns_of(*query);
      target.selection = selection_of(*query, *table);
      target.selection.only_asks |= only_tests(tree_.query);
    }
    for (const locking::LockRequest& request : profile_.plan->requests) {
      if (request.access != position || request.when == locking::When::in_passing ||
          request.likelihood != locking::Likelihood::expected)
        continue;
      // A plain INSERT then fails, which ends most transactions.
      if (request.purpose == Purpose::undone_row && !tree_.upsert && !tree_.ignores) continue;
      target.locks_gaps |= request.purpose == Purpose::search && request.locks_gap();
      add_index_lock(request, target);
    }
    profile_.targets.push_back(std::move(target));
  }

  static void add_rows(TableUse& target) {
    const Table* table = target.access.definition;
    for (const sql::Row& row : keys_of(target.access, Profiles::max_rows)) {
      std::vector<KeyColumn>& columns = target.rows.emplace_back();
      for (const auto& [name, value] : row)
        columns.push_back(
            {name, quick_hash(name), table != nullptr ? table->column(name) : nullptr, value});
    }
    if (target.rows.empty()) target.rows.emplace_back();
  }

  void name_the_key(TableUse& target) const {
    const Access& access = target.access;
    const bool by_text =
        access.is_in_text() && !plain_key_.empty() && access.role != Role::duplicate;
    target.key = by_text ? plain_key_ : key_columns_of(access);
    const bool never_had_one = access.program == nullptr && (access.role == Role::parent_check ||
                                                             access.role == Role::duplicate);
    target.fingerprint_key = join(never_had_one ? plain_key_ : target.key, ",");
  }

  void add_advisory_lock() {
    const auto add = [this](const Expression& call) {
      if (!call.calls("get_lock") || call.operands.empty() || call.operands[0].value.slot < 0)
        return;
      profile_.targets.push_back({.table = std::string(advisory_locks),
                                  .table_id = quick_hash(advisory_locks),
                                  .shard_id = quick_hash(advisory_locks),
                                  .use = Use::exclusive,
                                  .rows = {{{.name = "name", .value = call.operands[0].value}}}});
    };
    for (const sql::SelectItem& item : tree_.query.items)
      sql::walk(item.expression, {.expression = add});
  }

  Profile profile_;
  const sql::Statement& tree_;
  const sql::Catalog& catalog_;
  std::optional<std::string> database_;
  std::vector<std::string> plain_key_;
};

}  // namespace

const Profile& Profiles::of(const locking::PlannedStatement& statement,
                            const std::optional<std::string>& database) {
  constexpr std::size_t overhead = 4000;
  constexpr std::size_t per_byte = 200;
  const auto address = std::bit_cast<std::uintptr_t>(statement.plan.get());
  const std::uint64_t key = database ? quick_hash(*database, address) : address;
  const auto found = known_.find(key);
  if (found != known_.end()) return found->second;
  bytes_ += overhead + (per_byte * statement.statement.shared()->text.size());
  return known_.emplace(key, Profiler(statement, model_.catalog(), database).build()).first->second;
}

void Profiles::prune() {
  constexpr std::size_t max_bytes = std::size_t{32} * 1024 * 1024;
  if (bytes_ <= max_bytes) return;
  known_.clear();
  bytes_ = 0;
}

}  // namespace unknot::lint
