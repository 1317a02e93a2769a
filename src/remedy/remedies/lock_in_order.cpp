// Each transaction first locks the rows that it will come to, by primary key and in one order.

#include <fmt/core.h>

#include <map>

#include "remedy/editor.hpp"
#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/remedies/wanted_rows.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;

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
        RowsWanted rows = rows_wanted(*table, inserted_[table], subject_, i);
        locks.push_back(std::move(rows.lock));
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

/// The unique secondary index, if any, in which the cycle waits and an upsert checks its key.
std::string index_of_neighbours(const Subject& subject) {
  for (const ParsedStep& step : all_steps(subject.scenario())) {
    const Table* table = step.statement.upsert ? subject.catalog().table(step.table) : nullptr;
    for (const Index& index : table != nullptr ? table->indexes : std::vector<Index>()) {
      if (index.unique && index.name != "PRIMARY" &&
          has_name(subject.scenario().indexes, concat({table->name, ".", index.name})))
        return index.name;
    }
  }
  return "";
}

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
  if (const std::string index = index_of_neighbours(subject); !index.empty())
    fix.caveats.push_back(
        fmt::format("the duplicate check of a REPLACE or an upsert also locks the next entry of "
                    "{}, which may be "
                    "any other row's. Locking its own rows does not prevent that, so keep a retry",
                    index));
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
