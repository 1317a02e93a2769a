// Each transaction first locks the row that owns the rows which it comes to.

#include <fmt/core.h>

#include "remedy/editor.hpp"
#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/lock_first.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/trees.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;

struct Ownership {
  const Table* owner = nullptr;
  /// For each table that it owns, the columns that name the owner. Its own key is one of them,
  /// unless its rows belong to each other.
  std::map<const Table*, std::vector<std::string>> columns{};
  std::string root_column{};  ///< Then this names their root.
};

std::string key_of(const Table& table) {
  return lowered(table.clustered_index()->parts[0].column);
}

bool can_own(const Table* table) {
  return has_lockable_rows(table) && table->clustered_index()->parts.size() == 1;
}

std::vector<std::string> columns_naming(const Table& owner, const Table& child,
                                        const sql::Catalog& catalog) {
  std::vector<std::string> columns;
  for (const Column& column : child.columns) {
    if (workload::parent_by(child, column.name, catalog) == &owner &&
        workload::domain_of(child, column.name, catalog).column == key_of(owner))
      columns.push_back(column.name);
  }
  return columns;
}

std::optional<Ownership> ownership_by(const Table& owner, const Tables& tables,
                                      const sql::Catalog& catalog) {
  Ownership ownership{&owner, {}, root_column_of(owner, catalog)};
  const std::string& root = ownership.root_column;
  ownership.columns[&owner] = {root.empty() ? key_of(owner) : root};
  for (const Table* table : tables) {
    if (table == &owner) continue;
    std::vector<std::string> columns = columns_naming(owner, *table, catalog);
    if (!root.empty()) columns.assign(has_name(columns, root) ? 1 : 0, root);
    if (columns.empty()) return std::nullopt;
    ownership.columns[table] = std::move(columns);
  }
  if (ownership.columns.size() == 1 && root.empty()) return std::nullopt;
  return ownership;
}

/// The owners of the rows that one transaction locks.
class OwnerFinder {
 public:
  OwnerFinder(const Ownership& ownership, const Example& example)
      : ownership_(ownership), example_(example), wanted_{ownership.owner} {}

  /// Nothing if it searches across owners.
  std::optional<WantedLock> find() && {
    for (std::size_t i = 0; i < example_.steps.size(); ++i) {
      for (const Access& access : example_.steps[i].plan.accesses) {
        if (ownership_.columns.contains(access.definition) && access.locks()) add(access, i);
      }
    }
    if (wanted_.keys.empty() && (is_adrift_ || !wanted_.lookups.empty())) add_mentioned();
    if (is_adrift_ && (wanted_.keys.empty() || is_across_owners_)) return std::nullopt;
    // A row that is named by its own key is taken to be of the owner that the others have.
    if (!wanted_.keys.empty()) wanted_.lookups.clear();
    return std::move(wanted_);
  }

 private:
  void add_key(const sql::Value& value, std::size_t position) {
    const bool is_new = std::ranges::none_of(wanted_.keys, [&](const sql::Row& key) {
      return canonical(key[0].value) == canonical(value);
    });
    if (is_new) wanted_.keys.push_back({{key_of(*ownership_.owner), value}});
    if (example_.steps[position].step.is_assumed()) {
      if (is_new) wanted_.made_from = position;
    } else if (wanted_.keys.size() == 1) {
      wanted_.made_from.reset();
    }
  }

  void add(const Access& access, std::size_t position) {
    const Table& table = *access.definition;
    const std::vector<std::string>& columns = ownership_.columns.at(&table);
    bool is_named = false;
    for (const std::string& column : columns) {
      for (const sql::Row& row : keys_in(access.filter, {column})) {
        add_key(row[0].value, position);
        is_named = true;
      }
    }
    if (is_named || !access.is_in_text() || access.role == locking::Role::duplicate) return;
    const auto unique = std::ranges::find_if(table.indexes, [&](const Index& index) {
      return index.unique && !keys_in(access.filter, index.columns()).empty();
    });
    if (unique == table.indexes.end() || access.action == locking::Action::insert) {
      is_adrift_ = true;
      // What a join or another member of the family leads to may well be of the same owner.
      const bool is_related =
          access.search == locking::Search::unique ||
          (access.search == locking::Search::equality && !ownership_.root_column.empty());
      is_across_owners_ |= access.action != locking::Action::insert && !is_related;
      return;
    }
    const locking::KeyRanges key = locking::restricted_to(access.filter, unique->columns());
    for (const std::string& column : columns) {
      sql::Statement lookup =
          select_keys(table, sql::parse_expression(locking::to_sql(key, &table)));
      lookup.query.items = {{sql::column(table.column(column)->name)}};
      add_once(wanted_.lookups, {std::move(lookup), position});
    }
  }

  /// The one owner that any of its statements names.
  void add_mentioned() {
    const workload::Domain domain{lowered(ownership_.owner->name), key_of(*ownership_.owner)};
    const std::string& root = ownership_.root_column;
    for (std::size_t i = 0; i < example_.steps.size(); ++i) {
      for (const auto& [value, label] : example_.steps[i].literals) {
        if (label.domain == domain && (root.empty() || equal_ignoring_case(label.column, root)))
          add_key(value, i);
      }
    }
    if (wanted_.keys.size() > 1) wanted_.keys.clear();
  }

  const Ownership& ownership_;
  const Example& example_;
  WantedLock wanted_;
  bool is_adrift_ = false;  ///< Nothing tells the owner of some row.
  bool is_across_owners_ = false;
};

/// Whether an order of the rows' own keys cannot do as well: they are a range, or not there yet, or
/// the owner is among them.
bool is_called_for(const Ownership& ownership, const Subject& subject, const Tables& tables) {
  const auto is_by_owner = [&](const Access& access) {
    const auto owned = ownership.columns.find(access.definition);
    return owned != ownership.columns.end() && access.is_in_text() && access.locks() &&
           access.search != locking::Search::unique && access.role != locking::Role::duplicate &&
           std::ranges::any_of(owned->second, [&](const std::string& column) {
             return !keys_in(access.filter, {column}).empty();
           });
  };
  const bool meets_on_new_rows = subject.scenario().pattern == Pattern::gap_insert ||
                                 subject.scenario().pattern == Pattern::duplicate_key;
  return has(tables, ownership.owner) ||
         std::ranges::any_of(subject.examples(), [&](const Example& example) {
           return std::ranges::any_of(example.steps, [&](const PlannedStep& step) {
             return std::ranges::any_of(step.plan.accesses, [&](const Access& access) {
               return (access.mode || meets_on_new_rows) && is_by_owner(access);
             });
           });
         });
}

std::optional<Fix> fix_by(const Ownership& ownership, const Subject& subject,
                          const Tables& tables) {
  const Table& owner = *ownership.owner;
  Fix fix{.serialises_by_key = true};
  bool has_lookups = false;
  const bool is_a_list = std::ranges::any_of(
      tables, [&](const Table* table) { return is_renumbered(*table, subject); });
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    std::optional<WantedLock> wanted = OwnerFinder(ownership, subject.examples()[i]).find();
    if (!wanted) return std::nullopt;
    has_lookups |= !wanted->lookups.empty() || wanted->keys.size() > 1;
    wanted->precedes_reads = is_a_list;
    append(fix.edits, lock_first(subject, i, {*wanted}));
  }
  Tables owned = tables;
  if (ownership.root_column.empty()) std::erase(owned, &owner);
  const std::string& column = ownership.columns.at(owned.at(0)).at(0);
  fix.key = name_in_sql(column);
  fix.summary =
      fmt::format("in every transaction that writes {}, first lock the {} row that their {} names",
                  table_names(owned), name_in_sql(owner.name), fix.key);
  if (is_a_list) {
    fix.standing = Standing::foremost;
    fix.notes = {"keep a retry: a shift in one list can still run into the first row of the next"};
  } else if (!is_called_for(ownership, subject, tables)) {
    fix.standing = Standing::last_resort;  // It may own far more than they meet on.
  } else if (!has_lookups || !ownership.root_column.empty()) {
    // Statements that no log shows may come to those rows by another way.
    const bool is_in_doubt = subject.scenario().provenance.partial && ownership.root_column.empty();
    fix.standing = is_in_doubt ? Standing::general : Standing::direct;
  }
  return fix;
}

/// The nearest first: the tables themselves, and then their parents.
Tables possible_owners(const Tables& tables, const sql::Catalog& catalog) {
  Tables owners = tables;
  for (const Table* table : tables) {
    for (const Column& column : table->columns)
      add_once(owners, workload::parent_by(*table, column.name, catalog));
  }
  std::erase_if(owners, std::not_fn(can_own));
  return owners;
}

}  // namespace

std::string root_column_of(const Table& owner, const sql::Catalog& catalog) {
  std::string best;
  std::ptrdiff_t most = 1;
  for (const std::string& name : columns_naming(owner, owner, catalog)) {
    const auto users = std::ranges::count_if(catalog.schema().tables, [&](const Table& table) {
      return table.column(name) != nullptr && workload::parent_by(table, name, catalog) == &owner;
    });
    const auto merit = users + (has_word(name, {"root"}) ? 100 : 0);
    if (!has_word(name, {"parent"}) && merit > most) std::tie(best, most) = std::pair(name, merit);
  }
  return best;
}

WantedLock family_lock_of(const Table& owner, const Tables& members, const Subject& subject,
                          const Example& example) {
  const std::optional<Ownership> ownership = ownership_by(owner, members, subject.catalog());
  std::optional<WantedLock> wanted =
      ownership ? OwnerFinder(*ownership, example).find() : std::nullopt;
  if (!wanted) throw DoesNotFit("it searches across owners");
  return std::move(*wanted);
}

std::optional<Fix> owner_locks(const Subject& subject, const Tables& tables) {
  std::vector<Fix> fixes;
  for (const Table* owner : possible_owners(tables, subject.catalog())) {
    const std::optional<Ownership> ownership = ownership_by(*owner, tables, subject.catalog());
    try {
      if (auto fix = ownership ? fix_by(*ownership, subject, tables) : std::nullopt)
        fixes.push_back(std::move(*fix));
    } catch (const DoesNotFit&) {
      continue;  // Another owner may be known in time.
    }
  }
  for (const Table* table : tables) {
    if (const Table* nodes = nodes_of(*table, subject.catalog()); can_own(nodes))
      fixes.push_back(root_locks(subject, *nodes));
  }
  const auto best = std::ranges::min_element(fixes, {}, [&](const Fix& fix) {
    return std::tuple(fix.standing == Standing::last_resort,
                      fixes.size() > 1 && outlook_after(subject, fix.edits).has_witness,
                      fix.standing);
  });
  return best == fixes.end() ? std::nullopt : std::optional(std::move(*best));
}

Fix lock_owner(const Subject& subject) {
  const Tables tables = subject.awaited();
  std::optional<Fix> fix = owner_locks(subject, tables);
  // The owner of one table's rows may keep the transactions from meeting in the others.
  for (const Table& table : subject.catalog().schema().tables) {
    if (fix || !subject.is_contested(&table) || !subject.outlook().has_witness) continue;
    fix = owner_locks(subject, {&table});
    if (fix && (fix->edits.empty() || !outlook_after(subject, fix->edits).is_safe())) fix.reset();
    if (fix) fix->standing = std::max(fix->standing, Standing::possible);
  }
  if (!fix) throw DoesNotFit("no one row owns all that the transactions meet on");
  if (fix->edits.empty()) throw DoesNotFit("the transactions lock the owning row first already");
  return std::move(*fix);
}

}  // namespace unknot::remedy
