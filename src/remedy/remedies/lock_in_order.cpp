// Each transaction first locks the rows that it will come to, by primary key and in one order.

#include <fmt/core.h>

#include <map>

#include "remedy/naming.hpp"
#include "remedy/prediction.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::KeyRanges;
using locking::Role;
using Tables = std::vector<const Table*>;

constexpr std::size_t max_keys = 1000;

bool is_known(const locking::Comparison& comparison) {
  return std::ranges::all_of(comparison.values, &sql::Value::known);
}

/// The values that `filter` gives the whole of `index`; none if it leaves any open.
std::vector<sql::Row> keys_in(const KeyRanges& filter, const std::vector<std::string>& columns) {
  const bool is_whole = std::ranges::all_of(filter, [&](const locking::KeyRange& range) {
    return std::ranges::all_of(columns, [&](const std::string& column) {
      const locking::Comparison* equality = locking::equality_on(range, column);
      return equality != nullptr && is_known(*equality) &&
             equality->values[0].kind != sql::Value::Kind::null;
    });
  });
  if (!is_whole || columns.empty()) return {};
  return locking::rows_of(locking::restricted_to(filter, columns), max_keys);
}

/// The foreign keys of `child` to `parent`. Many schemas declare none, but have a `post_id` for the
/// `id` of `posts`.
std::vector<ForeignKey> references(const Table& child, const Table& parent) {
  std::vector<ForeignKey> keys = child.foreign_keys;
  std::erase_if(keys, [&](const ForeignKey& key) {
    return !equal_ignoring_case(key.parent, parent.name) ||
           key.columns.size() != key.parent_columns.size();
  });
  const Index* primary = parent.clustered_index();
  if (!keys.empty() || &child == &parent || primary == nullptr ||
      primary->columns() != std::vector<std::string>{"id"})
    return keys;
  const std::string table = "_" + lowered(parent.name);
  for (const Column& column : child.columns) {
    const std::string name = lowered(column.name);
    const std::string stem = "_" + name.substr(0, name.size() - (name.ends_with("_id") ? 3 : 2));
    if (name.size() > 3 && name.ends_with("id") &&
        (table.ends_with(stem) || table.ends_with(stem + "s") || table.ends_with(stem + "es")))
      keys.push_back({.columns = {column.name}, .parent = parent.name, .parent_columns = {"id"}});
  }
  return keys;
}

/// The rows of one table that one transaction comes to.
class WantedRows {
 public:
  WantedRows(const Table& table, const std::vector<sql::Row>& inserted)
      : table_(table), primary_(table.clustered_index()->columns()), inserted_(inserted) {}

  void add(const locking::Plan& step) {
    for (const Access& access : step.accesses) {
      if (access.definition == nullptr || access.role == Role::child_check) continue;
      if (access.definition != &table_) {
        if ((access.mode || access.action == locking::Action::insert) && access.is_in_text())
          add_parents_of(access);
      } else if (access.action == locking::Action::insert) {
        numbers_rows_ |= keys_in(access.filter, primary_).empty();
      } else if (access.mode) {
        add(step, access);
      }
    }
  }

  /// The reads of the keys that the statements do not give, and then the lock.
  [[nodiscard]] Steps steps() const {
    if (keys_.empty() && searches_.empty()) return {};
    const std::string list = list_variable(table_);
    Steps steps;
    for (sql::Statement search : searches_) {
      search.query.into = {list};
      steps.emplace_back(Step{StepKind::collect, sql::to_sql(search)});
    }
    sql::Statement lock =
        keys_of({.query = {.from = {{.name = table_.name}}}}, {.definition = &table_});
    lock.query.where = key_among(table_, keys_, searches_.empty() ? "" : list);
    for (const std::string& column :
         keys_.size() == 1 && searches_.empty() ? std::vector<std::string>() : primary_)
      lock.query.order_by.push_back({sql::column(column)});
    set_lock(lock, sql::ReadLock::exclusive);
    steps.emplace_back(lock);
    return steps;
  }

 private:
  void add(const locking::Plan& step, const Access& access) {
    if (add_by_unique_key(access.filter)) return;
    const sql::TableRef* source = source_of(step, access);
    if (source != nullptr && !ParsedStep(read_of(step.tree())).mentions_a_variable()) {
      add_once(searches_, keys_of(step.tree(), *source));
    } else if (access.role != Role::duplicate) {
      add_search(access.filter);
    }
  }

  /// A key that somebody inserts may be absent, and to lock that would take a gap.
  bool add_by_unique_key(const KeyRanges& filter) {
    for (const sql::Row& key : keys_in(filter, primary_)) {
      if (!has(inserted_, key) && !numbers_rows_) {
        add_once(keys_, key);
      } else {
        add_search({locking::range_of(key)});
      }
    }
    if (!keys_in(filter, primary_).empty()) return true;
    const auto unique = std::ranges::find_if(table_.indexes, [&](const Index& index) {
      return index.unique && !keys_in(filter, index.columns()).empty();
    });
    if (unique == table_.indexes.end()) return false;
    add_search(locking::restricted_to(filter, unique->columns()));
    return true;
  }

  void add_search(KeyRanges filter) {
    for (locking::KeyRange& range : filter) std::erase_if(range, std::not_fn(is_known));
    const auto where = sql::parse_expression(locking::to_sql(filter, &table_));
    if (!where || std::ranges::any_of(filter, &locking::KeyRange::empty)) return;
    add_once(searches_, keys_of({.query = {.from = {{.name = table_.name}}, .where = where}},
                                {.definition = &table_}));
  }

  /// A parent stands for all its children, those that are yet to come too.
  void add_parents_of(const Access& child) {
    for (const ForeignKey& key : references(*child.definition, table_)) {
      for (sql::Row row : keys_in(child.filter, key.columns)) {
        for (std::size_t i = 0; i < row.size(); ++i) row[i].column = lowered(key.parent_columns[i]);
        add_by_unique_key({locking::range_of(row)});
      }
    }
  }

  const Table& table_;
  std::vector<std::string> primary_;
  const std::vector<sql::Row>& inserted_;
  std::vector<sql::Row> keys_;
  std::vector<sql::Statement> searches_;
  bool numbers_rows_ = false;  ///< Then a later statement may name a row that is not there yet.
};

class Orderer {
 public:
  explicit Orderer(const Scenario& scenario) : scenario_(scenario), prediction_(scenario) {
    for (const ParsedStep& step : all_steps(scenario)) {
      const locking::Plan plan = prediction_.plan(step);
      for (const Access& access : plan.accesses) {
        if (access.action == locking::Action::insert && can_be_locked(access.definition))
          append(inserted_[access.definition],
                 keys_in(access.filter, access.definition->clustered_index()->columns()));
      }
    }
  }

  /// Those of each cycle, until the model finds no more; then without those that it can spare.
  [[nodiscard]] Tables choose_tables() const {
    Tables tables;
    Outlook cycle = prediction_.outlook_for(scenario_.actors);
    if (!cycle.has_witness) return contested_tables();
    for (; cycle.has_witness; cycle = prediction_.outlook_for(with_locks(tables).actors)) {
      if (!add(cycle.awaited, tables) && !add(parents_of(cycle.awaited), tables) &&
          !add(cycle.reached, tables) && !add(parents_of(tables), tables))
        return tables;
    }
    // With no table at all, the cycle is back.
    for (std::size_t i = tables.size(); i-- > 0 && tables.size() > 1;) {
      Tables fewer = tables;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      if (prediction_.outlook_for(with_locks(fewer).actors).is_safe()) tables = std::move(fewer);
    }
    return tables;
  }

  [[nodiscard]] Scenario with_locks(const Tables& tables) const {
    return rewrite_transactions(scenario_, [&](Steps& steps) {
      Steps first;
      for (const Table* table : tables) append(first, locks_for(steps, *table));
      std::ranges::stable_partition(
          first, [](const ParsedStep& step) { return step.step.kind == StepKind::collect; });
      if (first.size() != 1 || !begins_with(first[0], steps))
        steps.insert(steps.begin(), first.begin(), first.end());
    });
  }

 private:
  static bool can_be_locked(const Table* table) {
    return table != nullptr && table->innodb && table->clustered_index() != nullptr;
  }

  [[nodiscard]] Steps locks_for(const Steps& steps, const Table& table) const {
    WantedRows rows(table, inserted_[&table]);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      // At the start, the code does not know yet a key that it is to read.
      const ParsedStep* read = steps[i].uses(table.name) ? source_of_key(steps, i) : nullptr;
      rows.add(prediction_.plan(read != nullptr
                                    ? ParsedStep(read_of(read->statement, sql::ReadLock::exclusive))
                                    : steps[i]));
    }
    return rows.steps();
  }

  /// Whether the first lock of `steps` is that one already.
  static bool begins_with(const ParsedStep& lock, const Steps& steps) {
    const auto first = std::ranges::find_if(steps, &ParsedStep::locks);
    return first != steps.end() && first->same_row(lock) &&
           sql::read_lock_of(first->statement) != sql::ReadLock::shared;
  }

  [[nodiscard]] Tables contested_tables() const {
    Tables all;
    for (const Table& table : prediction_.tables()) {
      if (prediction_.is_contested(&table)) all.push_back(&table);
    }
    Tables contested;
    add(all, contested);
    return contested;
  }

  [[nodiscard]] Tables parents_of(const Tables& children) const {
    Tables parents;
    for (const Table* child : children) {
      for (const Table& parent : prediction_.tables()) {
        if (&parent != child && !references(*child, parent).empty()) add_once(parents, &parent);
      }
    }
    return parents;
  }

  /// How many generations of parents it has.
  [[nodiscard]] std::size_t depth_of(const Table* table) const {
    std::size_t depth = 0;
    for (Tables level = parents_of({table}); !level.empty() && depth < prediction_.tables().size();
         level = parents_of(level))
      ++depth;
    return depth;
  }

  /// Keeps `tables` in lock order: parents first, and otherwise by name. Returns whether it grew.
  bool add(const Tables& more, Tables& tables) const {
    const std::size_t before = tables.size();
    for (const Table* table : more) {
      if (can_be_locked(table)) add_once(tables, table);
    }
    std::ranges::sort(tables, {}, [this](const Table* table) {
      return std::pair(depth_of(table), lowered(table->name));
    });
    return tables.size() > before;
  }

  const Scenario& scenario_;
  Prediction prediction_;
  mutable std::map<const Table*, std::vector<sql::Row>> inserted_;  ///< The new primary keys.
};

}  // namespace

Change lock_in_order(const Scenario& scenario) {
  const Orderer orderer(scenario);
  const Tables tables = orderer.choose_tables();
  Change change{if_changed(orderer.with_locks(tables), scenario,
                           "the transactions name no existing row that they do not lock first")};
  std::vector<std::string> names;
  for (const Table* table : tables) names.push_back(name_in_sql(table->name));
  change.summary =
      names.size() == 1
          ? fmt::format("begin each transaction by locking its {} rows, in ascending {}", names[0],
                        key_name(tables[0]->clustered_index()->columns(), scenario))
          : fmt::format(
                "keep one lock order everywhere: {}, each by primary key, at the start of "
                "the transaction",
                join(names, ", then "));
  change.standing = Standing::general;
  change.serialises_by_key = true;
  return change;
}

}  // namespace unknot::remedy
