#include "planning/stages.hpp"

#include <random>
#include <set>

#include "remedy/building/population.hpp"
#include "remedy/meaning.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/trees.hpp"

namespace unknot::planning {
namespace {

using locking::Access;
using locking::Action;
using locking::Role;
using remedy::WantedRow;
using sql::Row;

constexpr std::size_t max_keys = 20;

bool has_an_index(const Table& table, std::string_view column) {
  return std::ranges::any_of(table.indexes,
                             [&](const Index& index) { return index.has_column(column); });
}

bool is_a_unique_key(const Row& cells, const Table& table) {
  return remedy::share_a_unique_key(cells, cells, table);
}

bool is_by_key(const Access& access, Action action) {
  return access.action == action && access.search == locking::Search::unique;
}

remedy::Tables updated_by_key(const Mix& mix) {
  std::set<const Table*> tables;
  for (std::size_t i = mix.played_count(); i < mix.runs().size(); ++i) {
    for (const remedy::PlannedStep& step : mix.example(i).steps) {
      const Access* search = remedy::search_of(step);
      if (search != nullptr && is_by_key(*search, Action::update))
        tables.insert(search->definition);
    }
  }
  return {tables.begin(), tables.end()};
}

/// Which of the rows are there that the application itself puts in.
enum class Age : std::uint8_t {
  fresh,
  usual,  ///< Those that it upserts.
  old,
};

/// One way in which a statement names rows.
struct Wish {
  const Table* table = nullptr;
  Row cells{};
  locking::KeyRange bounds{};
  bool may_find_none = false;  ///< Its transaction goes on to put a row there.
};

class StageMaker {
 public:
  StageMaker(const Mix& mix, int fillers)
      : mix_(mix),
        catalog_(mix.catalog()),
        population_(catalog_),
        values_(catalog_, steps_of(mix), fillers),
        updated_(updated_by_key(mix)) {
    for (std::size_t run = 0; run < mix.played_count(); ++run) {
      add_ties(mix.runs()[run]);
      read(mix.example(run));
      add_locked(mix.example(run));
    }
    add_keyed_rows();
    std::ranges::stable_partition(searched_, &Wish::may_find_none);
    for (const Wish& wish : searched_) provide_for(wish);
    add_earlier_work();
    population_.add_parents();
    for (const Table* table : locked_) {
      while (population_.rows_of(*table).size() < 3) population_.add_another(*table, {});
    }
    relate();
    population_.add_roots();
    hang_nodes_from_a_root();
    for (const WantedRow& row : population_.rows) values_.note(*row.table, row.cells());
    for (const Wish& wish : inserted_) values_.note(*wish.table, wish.cells);
  }

  std::vector<Stage> stages(bool with_all) {
    std::vector<Stage> all;
    for (const Age age : {Age::fresh, Age::usual, Age::old}) {
      if (age != Age::usual || with_all) add_once(all, stage(age));
    }
    return all;
  }

 private:
  static remedy::Steps steps_of(const Mix& mix) {
    remedy::Steps steps;
    for (std::size_t kind = 0; kind < mix.kinds().size(); ++kind) {
      for (const remedy::PlannedStep& step : mix.example(mix.played(kind)[0]).steps) {
        if (!step.statement.assignments.empty()) steps.push_back(step);
      }
    }
    return steps;
  }

  void add_ties(const Run& run) {
    for (const Tie& tie : mix_.ties_of(run)) {
      note(keyed_,
           {catalog_.table(tie.table->name),
            {{lowered(tie.table->clustered_index()->parts[0].column),
              value_spelled(run.values[tie.key])},
             {tie.column, value_spelled(run.values[tie.cell])}}},
           true);
    }
  }

  void note(std::vector<Wish>& wishes, Wish wish, bool comes_first = false) {
    const std::uint64_t name =
        quick_hash(locking::to_sql({wish.bounds}, wish.table),
                   quick_hash(sql::to_sql(wish.cells),
                              quick_hash(wish.table->name, wish.may_find_none ? 1 : 0)));
    if (noted_.emplace(&wishes, name).second)
      wishes.insert(comes_first ? wishes.begin() + ties_++ : wishes.end(), std::move(wish));
  }

  void add_locked(const remedy::Example& example) {
    for (const remedy::PlannedStep& step : example.steps) {
      for (const Access& access : step.plan.accesses) {
        if (access.mode && access.definition != nullptr && access.role != Role::child_check)
          add_once(locked_, access.definition);
      }
    }
  }

  void read(const remedy::Example& example) {
    remedy::Tables emptied;
    remedy::Tables replaced;
    for (const remedy::PlannedStep& step : example.steps) {
      const std::span later(&step + 1, &example.steps.back() + 1);
      const auto is_refilled = [&](const Access& access) {
        return access.mode && std::ranges::any_of(later, [&](const remedy::PlannedStep& other) {
                 return other.plan.tree().into.definition == access.definition;
               });
      };
      for (const Access& access : step.plan.accesses) {
        if (access.definition == nullptr || access.role == Role::child_check) continue;
        if (access.action == Action::remove) add_once(emptied, access.definition);
        // A row that is deleted by its key and put back is there, if others count on such rows.
        if (is_by_key(access, Action::remove) && has(updated_, access.definition))
          add_once(replaced, access.definition);
        if (access.action == Action::insert && has(replaced, access.definition)) continue;
        const bool may_be_there = step.statement.upsert || step.statement.ignores ||
                                  step.step.tolerant || has(emptied, access.definition);
        for (const locking::KeyRange& range : access.filter)
          read(access, range, may_be_there, is_refilled(access));
      }
    }
  }

  void read(const Access& access, const locking::KeyRange& range, bool may_be_there,
            bool may_find_none) {
    const Table& table = *access.definition;
    locking::KeyRange bounds = range;
    std::erase_if(bounds, [&](const locking::Comparison& bound) {
      return bound.is_equality() || !bound.values.at(0).known() ||
             !has_an_index(table, bound.column);
    });
    for (Row cells : locking::rows_of({range}, max_keys)) {
      std::erase_if(cells, [&](const sql::Binding& cell) {
        const Column* column = table.column(cell.column);
        return !cell.value.known() || column == nullptr ||
               (cell.value.kind == sql::Value::Kind::null && !column->nullable);
      });
      if (access.action == Action::insert) {
        std::vector<Wish>& inserts = may_be_there ? upserted_ : inserted_;
        note(is_a_unique_key(cells, table) ? inserts : appended_, {&table, cells});
      } else if (is_a_unique_key(cells, table)) {
        if (access.role != Role::duplicate || may_be_there) note(keyed_, {&table, cells});
      } else if (access.role != Role::duplicate && (!cells.empty() || !bounds.empty())) {
        note(searched_, {&table, cells, bounds, may_find_none});
      }
    }
  }

  /// The rows that some know by name may well be those that others know by number.
  void add_keyed_rows() {
    const auto has_its_number = [](const Wish& wish) {
      const Index* primary = wish.table->clustered_index();
      return primary == nullptr || value_in(wish.cells, primary->parts[0].column) != nullptr;
    };
    std::ranges::stable_partition(keyed_, has_its_number);
    for (const Wish& wish : keyed_) {
      const WantedRow alone{wish.table, 0, wish.cells};
      const bool is_apart =
          has_its_number(wish) || is_among(alone, upserted_) || is_among(alone, inserted_);
      std::vector<WantedRow*> alike =
          is_apart ? std::vector<WantedRow*>() : population_.rows_of(*wish.table);
      std::erase_if(alike, [this](const WantedRow* row) { return is_among(*row, inserted_); });
      population_.add(*wish.table, wish.cells, {}, alike);
    }
  }

  /// It finds two rows: some that others name, where those can be what it wants.
  void provide_for(const Wish& wish) {
    constexpr std::size_t max_rows = 40;
    const Table& table = *wish.table;
    const auto refers = [&](const sql::Binding& cell) {
      return workload::parent_by(table, cell.column, catalog_) != nullptr;
    };
    const std::vector<WantedRow*> rows = population_.rows_of(table);
    std::size_t found = 0;
    for (const bool adopts : {false, true}) {
      for (WantedRow* row : rows) {
        const bool is_its_own = std::ranges::all_of(wish.cells, [&](const sql::Binding& cell) {
          return !refers(cell) || value_in(row->firm, cell.column) != nullptr;
        });
        if (is_its_own == adopts || (adopts && found > 0) ||
            !remedy::may_be(*row, wish.cells, wish.bounds))
          continue;
        remedy::merge(*row, wish.cells, wish.bounds);
        ++found;
      }
    }
    for (; found < 2 && rows.size() < max_rows; ++found) {
      WantedRow& row = population_.add_another(table, wish.cells);
      row.bounds = wish.bounds;
      if (wish.may_find_none) optional_.insert(&row);
    }
  }

  /// A table has rows like those that the application puts in.
  void add_earlier_work() {
    constexpr std::size_t for_each_table = 12;
    std::map<const Table*, std::size_t> counts;
    std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a plan is repeatable.
    for (std::size_t i = appended_.size(); i > 1; --i)
      std::swap(appended_[i - 1], appended_[random() % i]);
    for (Wish& wish : appended_) {
      std::erase_if(wish.cells, [&](const sql::Binding& cell) {
        return !has_an_index(*wish.table, cell.column);
      });
      if (has(locked_, wish.table) && !wish.cells.empty() && ++counts[wish.table] <= for_each_table)
        optional_.insert(&population_.add_another(*wish.table, wish.cells));
    }
  }

  /// Where nothing names the parent of a row, the parents that are named take turns.
  void relate() {
    std::map<const Column*, std::pair<std::vector<sql::Value>, std::size_t>> parents;
    for (WantedRow& row : population_.rows) {
      for (const Column& column : row.table->columns) {
        const auto [known, is_new] = parents.try_emplace(&column);
        auto& [keys, turn] = known->second;
        if (is_new) keys = parents_for(*row.table, column);
        if (!keys.empty() && value_in(row.firm, column.name) == nullptr)
          row.firm.push_back({lowered(column.name), keys[turn++ % keys.size()]});
      }
    }
  }

  std::vector<sql::Value> parents_for(const Table& table, const Column& column) {
    const Table* parent = workload::parent_by(table, column.name, catalog_);
    std::vector<sql::Value> keys;
    if (parent == nullptr || parent == &table) return keys;
    const std::string key = workload::domain_of(table, column.name, catalog_).column;
    for (const WantedRow* row : population_.rows_of(*parent)) {
      const sql::Value* value = value_in(row->firm, key);
      if (value != nullptr && !is_among(*row, inserted_)) keys.push_back(*value);
    }
    return keys;
  }

  /// It is lower than the key of any new row, as that of a first root is.
  sql::Value lowest_free(const Table& table, const std::string& column) {
    std::set<std::string> taken;
    for (const WantedRow* row : population_.rows_of(table)) {
      if (const sql::Value* value = value_in(row->firm, column)) taken.insert(value->text);
    }
    int number = 1;
    while (taken.contains(std::to_string(number))) ++number;
    return {sql::Value::Kind::number, std::to_string(number)};
  }

  /// Otherwise a node that some run moves would pass for the root that is locked.
  void hang_nodes_from_a_root() {
    for (const Table* table : locked_) {
      const Row root = remedy::is_a_tree(*table) ? remedy::tree_of(*table).root : Row();
      if (root.size() != 1 || root[0].value.kind != sql::Value::Kind::null ||
          !remedy::has_lockable_rows(table) || !remedy::tree_of(*table).scope.empty())
        continue;
      const std::string primary = lowered(table->clustered_index()->parts[0].column);
      const sql::Value key = lowest_free(*table, primary);
      for (WantedRow* node : population_.rows_of(*table)) {
        if (value_in(node->firm, root[0].column) == nullptr)
          node->firm.push_back({root[0].column, key});
      }
      population_.add(*table, {{primary, key}, root[0]});
    }
  }

  /// A row that is known by a key which its INSERT leaves to the server was there before.
  static bool is_among(const WantedRow& row, const std::vector<Wish>& inserts) {
    return std::ranges::any_of(inserts, [&](const Wish& insert) {
      if (insert.table != row.table ||
          !remedy::share_a_unique_key(row.firm, insert.cells, *row.table))
        return false;
      const Index* primary = row.table->clustered_index();
      return primary == nullptr || value_in(row.firm, primary->parts[0].column) == nullptr ||
             value_in(insert.cells, primary->parts[0].column) != nullptr;
    });
  }

  Stage stage(Age age) {
    for (WantedRow& row : population_.rows) {
      if (optional_.contains(&row)) {
        row.absent = age < Age::old;
      } else {
        row.absent = is_among(row, upserted_) ? age == Age::fresh : is_among(row, inserted_);
      }
    }
    population_.drop_invalid();
    const remedy::Steps given(mix_.given_rows().begin(), mix_.given_rows().end());
    Stage rows;
    for (const Table& table : catalog_.schema().tables) {
      const std::size_t before = rows.size();
      for (const remedy::ParsedStep& insert : given) {
        if (equal_ignoring_case(insert.table, table.name)) rows.push_back(insert.step.text);
      }
      if (rows.size() > before) continue;
      // Two rows that were made for one range of a unique key may come out the same.
      constexpr std::string_view verb = "INSERT INTO";
      for (std::string& insert : population_.inserts_into(table, values_))
        rows.push_back(insert.starts_with(verb)
                           ? insert.replace(0, verb.size(), "INSERT IGNORE INTO")
                           : insert);
    }
    return rows;
  }

  const Mix& mix_;
  const sql::Catalog& catalog_;
  remedy::Population population_;
  remedy::ValueMaker values_;
  remedy::Tables updated_;
  std::set<std::pair<const std::vector<Wish>*, std::uint64_t>> noted_;
  std::vector<Wish> keyed_;
  std::ptrdiff_t ties_ = 0;  ///< They are the first of those.
  std::vector<Wish> searched_;
  std::vector<Wish> appended_;  ///< New rows that have no unique key.
  std::vector<Wish> inserted_;
  std::vector<Wish> upserted_;  ///< Or put back after a DELETE.
  std::set<const WantedRow*> optional_;
  remedy::Tables locked_;
};

}  // namespace

std::vector<Stage> stages_for(const Mix& mix, int fillers) {
  return StageMaker(mix, fillers).stages(!mix.is_large());
}

}  // namespace unknot::planning
