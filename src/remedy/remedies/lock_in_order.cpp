// Each transaction first locks the rows that it will come to, by primary key and in one order.

#include <fmt/core.h>

#include <map>

#include "remedy/editor.hpp"
#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/lock_first.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::KeyRanges;
using locking::Role;

/// The foreign keys of `child` to `parent`, whether they are declared or not.
std::vector<ForeignKey> references(const Table& child, const Table& parent,
                                   const sql::Catalog& catalog) {
  std::vector<ForeignKey> keys = child.foreign_keys;
  std::erase_if(keys, [&](const ForeignKey& key) {
    return !equal_ignoring_case(key.parent, parent.name) ||
           key.columns.size() != key.parent_columns.size();
  });
  if (!keys.empty()) return keys;
  for (const Column& column : child.columns) {
    if (workload::parent_by(child, column.name, catalog) == &parent)
      keys.push_back({.columns = {column.name},
                      .parent_columns = {workload::domain_of(child, column.name, catalog).column}});
  }
  return keys;
}

/// Whether it locks other rows than a read of their keys can give: it scans, walks a range of a
/// secondary index, or takes the first that it finds.
bool outruns_its_keys(const Access& access) {
  return access.mode && access.role != Role::duplicate && !access.by_foreign_key() &&
         access.search != locking::Search::unique &&
         (access.limited || access.search == locking::Search::scan ||
          (access.search == locking::Search::range &&
           access.index != access.definition->clustered_index()));
}

/// The rows of one table that one transaction comes to.
class WantedRows {
 public:
  WantedRows(const Table& table, const std::vector<sql::Row>& inserted, const Subject& subject,
             std::size_t example)
      : wanted{&table},
        table_(table),
        primary_(table.clustered_index()->columns()),
        inserted_(inserted),
        catalog_(subject.catalog()) {
    const Example& own = subject.examples()[example];
    std::vector<std::size_t> polls;
    // What is assumed goes last, so that it gives only the keys that nothing else does.
    const std::size_t first = own.steps[0].step.is_assumed() ? 1 : 0;
    for (std::size_t i = first; i < first + own.steps.size(); ++i) {
      position_ = i % own.steps.size();
      const PlannedStep& step = own.steps[position_];
      const auto is_polled = [&](const Literal& literal) {
        const std::vector<std::size_t> reads = subject.sources_of(literal, own);
        return literal.label.domain.table == lowered(table.name) && !reads.empty() &&
               has(polls, reads.back());
      };
      if (std::ranges::any_of(step.literals, is_polled)) continue;
      const std::size_t known = wanted.keys.size();
      for (const Access& access : step.plan.accesses) add(step.plan, access);
      if (step.step.is_assumed() && wanted.keys.size() > known) wanted.made_from = position_;
      const Access* search = search_of(step);
      if (search == nullptr || search->definition != &table || !outruns_its_keys(*search)) continue;
      polls.push_back(position_);
      append(confinements,
             confined_to_keys({example, position_}, step, *search, list_variable(table), true));
    }
  }

  WantedLock wanted;
  Edits confinements;  ///< A poll of a queue would go on to other rows, if those were taken.

 private:
  void add(const locking::Plan& step, const Access& access) {
    if (access.definition == nullptr || access.role == Role::child_check || !access.locks()) return;
    if (access.definition != &table_) {
      if (access.is_in_text()) add_parents_of(access);
      return;
    }
    if (access.action == locking::Action::insert || add_by_unique_key(access.filter)) return;
    const sql::TableRef* source = source_of(step, access);
    if (source != nullptr && !ParsedStep(read_of(step.tree())).mentions_a_variable()) {
      add_once(wanted.lookups, {keys_of(step.tree(), *source), position_});
    } else if (access.role != Role::duplicate) {
      add_lookup(access.filter);
    }
  }

  /// A key that somebody inserts may be absent, and to lock that would take a gap.
  bool add_by_unique_key(const KeyRanges& filter) {
    for (const sql::Row& key : keys_in(filter, primary_)) {
      has(inserted_, key) ? add_lookup({locking::range_of(key)}) : add_once(wanted.keys, key);
    }
    if (!keys_in(filter, primary_).empty()) return true;
    const auto unique = std::ranges::find_if(table_.indexes, [&](const Index& index) {
      return index.unique && !keys_in(filter, index.columns()).empty();
    });
    if (unique == table_.indexes.end()) return false;
    add_lookup(locking::restricted_to(filter, unique->columns()));
    return true;
  }

  void add_lookup(KeyRanges filter) {
    for (locking::KeyRange& range : filter) {
      std::erase_if(range, [](const locking::Comparison& comparison) {
        return !std::ranges::all_of(comparison.values, &sql::Value::known);
      });
    }
    const auto where = sql::parse_expression(locking::to_sql(filter, &table_));
    if (!where || std::ranges::any_of(filter, &locking::KeyRange::empty)) return;
    add_once(wanted.lookups, {select_keys(table_, where), position_});
  }

  /// A parent stands for all its children, those that are yet to come too.
  void add_parents_of(const Access& child) {
    for (const ForeignKey& key : references(*child.definition, table_, catalog_)) {
      for (sql::Row row : keys_in(child.filter, key.columns)) {
        for (std::size_t i = 0; i < row.size(); ++i) row[i].column = lowered(key.parent_columns[i]);
        add_by_unique_key({locking::range_of(row)});
      }
    }
  }

  const Table& table_;
  std::vector<std::string> primary_;
  const std::vector<sql::Row>& inserted_;
  const sql::Catalog& catalog_;
  std::size_t position_ = 0;
};

class Orderer {
 public:
  explicit Orderer(const Subject& subject) : subject_(subject) {
    if (subject.scenario().pattern == Pattern::gap_insert && subject.awaited().size() == 1)
      in_gaps_ = subject.awaited();
    for (const Example& example : subject.examples()) {
      std::vector<std::string> written;
      std::vector<std::pair<const Table*, sql::Row>> deleted;
      for (const PlannedStep& step : example.steps) {
        // What a poll finds can be read first only if nothing before it changes that.
        const bool is_foreseeable = polls_a_queue(step, subject) && !has_name(written, step.table);
        const Access* poll = is_foreseeable ? search_of(step) : nullptr;
        if (step.statement.writes()) written.push_back(step.table);
        for (const Access& access : step.plan.accesses) note(access, &access == poll, deleted);
      }
    }
  }

  /// Those of each cycle, until the model finds no more; then without those that it can spare.
  [[nodiscard]] Tables choose_tables() const {
    Tables tables;
    Outlook cycle = subject_.outlook();
    if (!cycle.has_witness) {
      add(subject_.awaited(), tables);
      return tables;
    }
    for (; cycle.has_witness; cycle = outlook_after(subject_, locks_on(tables))) {
      if (!add(cycle.awaited, tables) && !add(parents_of(cycle.awaited), tables) &&
          !add(cycle.reached, tables) && !add(parents_of(tables), tables))
        return in_another_order(tables).value_or(tables);
    }
    // With no table at all, the cycle is back.
    for (std::size_t i = tables.size(); i-- > 0 && tables.size() > 1;) {
      Tables fewer = tables;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      if (is_enough(fewer)) tables = std::move(fewer);
    }
    return tables;
  }

  /// A transaction goes without the locks for which it cannot have the keys in time.
  [[nodiscard]] Edits locks_on(const Tables& tables) const {
    Edits edits;
    for (std::size_t i = 0; i < subject_.examples().size(); ++i) {
      std::vector<WantedLock> locks;
      Edits own;
      Edits confinements;
      for (const Table* table : tables) {
        WantedRows rows(*table, inserted_[table], subject_, i);
        locks.push_back(std::move(rows.wanted));
        try {
          own = lock_first(subject_, i, locks);
          append(confinements, std::move(rows.confinements));
        } catch (const DoesNotFit& reason) {
          late_keys_ = reason.what();
          locks.pop_back();
        }
      }
      append(edits, std::move(own));
      append(edits, std::move(confinements));
    }
    return edits;
  }

  /// Why the rows that they wait for cannot all be locked first; empty if they can.
  [[nodiscard]] std::string obstacle() const {
    for (const Table* table : subject_.awaited()) {
      if (!can_be_ordered(table))
        return fmt::format("the transactions go on to lock more rows of {} than they can name",
                           name_in_sql(table->name));
    }
    return late_keys_;
  }

 private:
  [[nodiscard]] bool is_enough(const Tables& tables) const {
    return outlook_after(subject_, locks_on(tables)).is_safe();
  }

  /// One or two of `tables`. A child has to go first if that is what tells the code of its parent.
  [[nodiscard]] std::optional<Tables> in_another_order(const Tables& tables) const {
    if (late_keys_.empty()) return std::nullopt;
    for (const Table* table : tables) {
      if (is_enough({table})) return Tables{table};
    }
    const Tables awaited = subject_.awaited();
    for (const Table* first : tables) {
      for (const Table* second : tables) {
        if (first != second && (has(awaited, first) || has(awaited, second)) &&
            is_enough({first, second}))
          return Tables{first, second};
      }
    }
    return std::nullopt;
  }

  /// A row that its transaction has deleted first is put back, and so was there.
  void note(const Access& access, bool is_a_poll,
            std::vector<std::pair<const Table*, sql::Row>>& deleted) {
    if (!has_lockable_rows(access.definition)) return;
    if (outruns_its_keys(access) && !is_a_poll) add_once(outrun_, access.definition);
    for (sql::Row& key : keys_in(access.filter, access.definition->clustered_index()->columns())) {
      if (access.action == locking::Action::remove) deleted.emplace_back(access.definition, key);
      if (access.action == locking::Action::insert &&
          !has(deleted, std::pair(access.definition, key)))
        inserted_[access.definition].push_back(std::move(key));
    }
  }

  [[nodiscard]] bool can_be_ordered(const Table* table) const {
    return has_lockable_rows(table) && !has(outrun_, table) && !has(in_gaps_, table) &&
           !is_renumbered(*table, subject_);
  }

  [[nodiscard]] Tables parents_of(const Tables& children) const {
    Tables parents;
    for (const Table* child : children) {
      for (const Table& parent : subject_.catalog().schema().tables) {
        if (&parent != child && !references(*child, parent, subject_.catalog()).empty())
          add_once(parents, &parent);
      }
    }
    return parents;
  }

  /// How many generations of parents it has.
  [[nodiscard]] std::size_t depth_of(const Table* table) const {
    const auto [depth, is_new] = depths_.try_emplace(table, 0);
    for (Tables level = is_new ? parents_of({table}) : Tables();
         !level.empty() && depth->second < subject_.catalog().schema().tables.size();
         level = parents_of(level))
      ++depth->second;
    return depth->second;
  }

  /// Keeps `tables` in lock order: parents first, and otherwise by name. Returns whether it grew.
  bool add(const Tables& more, Tables& tables) const {
    const std::size_t before = tables.size();
    for (const Table* table : more) {
      if (can_be_ordered(table)) add_once(tables, table);
    }
    std::ranges::sort(tables, {}, [this](const Table* table) {
      return std::pair(depth_of(table), lowered(table->name));
    });
    return tables.size() > before;
  }

  const Subject& subject_;
  mutable std::map<const Table*, std::vector<sql::Row>> inserted_;  ///< The new primary keys.
  mutable std::map<const Table*, std::size_t> depths_;
  mutable std::string late_keys_;  ///< Why some transaction had to go without a lock.
  Tables outrun_;
  Tables in_gaps_;  ///< The rows that are contested there do not exist yet.
};

}  // namespace

Fix lock_in_order(const Subject& subject) {
  const Orderer orderer(subject);
  const Tables tables = orderer.choose_tables();
  Fix fix{
      .edits = orderer.locks_on(tables), .standing = Standing::general, .serialises_by_key = true};
  // Unless the other locks keep the transactions from meeting there at all.
  if (const std::string obstacle = orderer.obstacle();
      !obstacle.empty() &&
      (!subject.outlook().has_witness || !outlook_after(subject, fix.edits).is_safe()))
    throw DoesNotFit(obstacle);
  if (fix.edits.empty())
    throw DoesNotFit("the transactions name no existing row that they do not lock first");
  if (std::ranges::find(fix.edits, "rewrite", type_of) != fix.edits.end()) {
    fix.standing = Standing::possible;
    fix.notes = {std::string(on_a_taken_poll)};
  }
  std::vector<std::string> names;
  for (const Table* table : tables) names.push_back(name_in_sql(table->name));
  fix.summary =
      names.size() == 1
          ? fmt::format("begin each transaction by locking its {} rows, in ascending {}", names[0],
                        key_name(tables[0]->clustered_index()->columns(), subject.scenario()))
          : fmt::format(
                "keep one lock order everywhere: {}, each by primary key, at the start of "
                "the transaction",
                join(names, ", then "));
  return fix;
}

}  // namespace unknot::remedy
