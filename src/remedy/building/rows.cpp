#include <fmt/core.h>

#include "remedy/building/values.hpp"
#include "remedy/building/visit.hpp"
#include "sql/binder.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::Action;
using locking::Role;
using sql::Expression;
using sql::Row;
using Crowd = RowChoice::Crowd;
using Keys = RowChoice::Keys;

constexpr std::size_t max_rows_named = 60;

class RowMaker {
 public:
  RowMaker(const Report& report, const std::vector<Aim>& aims, RowChoice choice,
           const Scenario& scenario)
      : scenario_(scenario),
        choice_(choice),
        catalog_(catalog_of(scenario)),
        steps_(all_steps(scenario)),
        population_(catalog_),
        values_(catalog_, steps_, choice.fillers) {
    for (const ParsedStep& step : choice_.lifelike ? std::span(steps_) : std::span<ParsedStep>()) {
      for (const std::string& column : sql::where_columns_of(step.statement))
        population_.searched.insert(column);
    }
    std::span<const ParsedStep> rest = steps_;
    for (std::size_t actor = 0; actor < scenario.actors.size(); ++actor) {
      std::size_t count = 0;
      for (const TransactionSteps& own : scenario.actors[actor].transactions) count += own.size();
      add_visits(actor, rest.first(count), aims);
      rest = rest.subspan(count);
    }
    add_dumped(report);
    // Those that wait come first, since the report shows most of what they find.
    std::ranges::stable_partition(visits_, &Visit::waits);
    for (const Visit& visit : visits_) add_unchanged(visit);
    for (Visit& visit : visits_) find_rows(visit);
    for (const Visit& visit : visits_) {
      if (choice_.lifelike) add_fences(visit);
      if (choice_.crowd == Crowd::like_the_awaited && visit.waits)
        append(population_.models, visit.aimed_at);
      if (choice_.crowd == Crowd::like_the_sought && visit.scans) add_what_is_sought(visit);
    }
    note_values();
    std::ranges::for_each(visits_, [this](const Visit& visit) { keep_head_free(visit); });
    if (choice_.related) relate_rows();
    for (Visit& visit : visits_) follow(joins_of(visit), visit);
    for (const Visit& visit : visits_) add_guards(visit);
    population_.add_parents();
    population_.add_roots();
    note_values();
    for (const Visit& visit : visits_) leave_out_inserted(visit);
    leave_out_what_two_have_locked();
    if (choice_.keys == Keys::absent) std::ranges::for_each(visits_, leave_out_what_is_sought);
    let_deletes_succeed();
    population_.drop_invalid();
  }

  [[nodiscard]] std::vector<std::string> inserts_into(const std::string& name) {
    return population_.inserts_into(*catalog_.table(name), values_);
  }

  /// Only the server knows which keys an INSERT ... SELECT gives. If they are to be present, it has
  /// run before.
  [[nodiscard]] std::vector<std::string> earlier_copies_into(const std::string& name) const {
    std::vector<std::string> copies;
    if (choice_.keys != Keys::present) return copies;
    for (const ParsedStep& step : steps_) {
      const sql::Statement& own = step.statement;
      const bool may_meet_keys = own.upsert || own.ignores || own.verb == sql::Verb::replace;
      if (!own.from_select || !may_meet_keys || !equal_ignoring_case(step.table, name)) continue;
      add_once(copies, step.step.text);
    }
    return copies;
  }

 private:
  void add_visits(std::size_t actor, std::span<const ParsedStep> steps,
                  const std::vector<Aim>& aims) {
    const std::size_t first = visits_.size();
    for (const ParsedStep& step : steps) {
      if (step.step.kind > StepKind::collect || step.step.wording.is_left_out) continue;
      visits_.push_back(visit_for(step, aims));
      visits_.back().actor = actor;
    }
    const std::span own = std::span(visits_).subspan(first);
    const auto waiting = std::ranges::find_if(own, &Visit::waits);
    for (auto visit = own.begin(); waiting != own.end() && visit != own.end(); ++visit) {
      visit->precedes_the_wait = visit < waiting;
      visit->follows_the_wait = visit > waiting;
    }
  }

  /// Lest a made-up key be one that some row has already.
  void note_values() {
    for (const WantedRow& row : population_.rows) values_.note(*row.table, row.cells());
  }

  Visit visit_for(const ParsedStep& step, const std::vector<Aim>& aims) {
    sql::Statement tree = step.statement;
    tree.ignores |= step.step.tolerant;
    Visit visit{locking::plan_locks(tree, catalog_, {})};
    visit.meets_a_duplicate = step.step.tolerant;
    visit.unchanged = unchanged_by(visit.plan, choice_.unchanged);
    visit.found.resize(visit.plan.accesses.size());
    for (const Aim& aim : aims) {
      if (aim.step != step.step.text) continue;
      visit.waits |= aim.waits;
      visit.scans |=
          aim.waits && aim.lock->on_clustered_index() && aim.lock->kind == LockKind::next_key;
      if (aim.waits && aim.lock->kind == LockKind::insert_intention &&
          aim.lock->record() != nullptr)
        visit.above_its_gap = cells_of(*aim.lock->record());
      visit.locks_a_gap |= aim.takes && aim.lock->kind == LockKind::insert_intention;
      const Record* record =
          aim.lock->kind != LockKind::insert_intention ? aim.lock->record() : nullptr;
      WantedRow* row = record != nullptr ? population_.add(*aim.lock, *record) : nullptr;
      if (row == nullptr) continue;
      visit.aimed_at.push_back(row);
      if (aim.takes && !record->deleted) undo(step.statement, visit.unchanged, *row);
    }
    return visit;
  }

  /// The dump shows what `update` has made of the row.
  static void undo(const sql::Statement& update, const Row& unchanged, WantedRow& row) {
    for (const sql::Assignment& assignment :
         update.verb == sql::Verb::update ? update.assignments : std::vector<sql::Assignment>()) {
      if (assignment.value.value.known() && value_in(unchanged, assignment.column()) == nullptr)
        row.avoided.push_back({assignment.column(), assignment.value.value});
    }
  }

  void add_dumped(const Report& report) {
    constexpr std::size_t max_records = 8;
    for (const Transaction& side : report.transactions) {
      std::vector<Lock> locks = side.holds;
      if (side.waits_for) locks.push_back(*side.waits_for);
      for (const Lock& lock : locks) {
        if (const Table* table = catalog_.table(lock.table); table != nullptr && lock.on_supremum())
          values_.keep_top_free(*table);
        for (const Record& record :
             std::span(lock.records).first(std::min(lock.records.size(), max_records)))
          population_.add(lock, record);
      }
    }
    for (WantedRow& row : population_.rows) {
      const auto is_avoided = [&](const sql::Binding& cell) {
        return std::ranges::any_of(row.avoided, [&](const sql::Binding& avoided) {
          return avoided.column == cell.column && agree({avoided}, {cell}, *row.table);
        });
      };
      for (Row* cells : {&row.firm, &row.soft}) std::erase_if(*cells, is_avoided);
    }
  }

  void add_unchanged(const Visit& visit) {
    if (visit.unchanged.empty()) return;
    const Access& access = visit.plan.accesses[0];
    for (const Row& key : locking::rows_of(access.filter, 1)) {
      WantedRow& row = population_.add(*access.definition, key, {}, visit.aimed_at);
      for (const sql::Binding& cell : visit.unchanged) {
        if (value_in(row.cells(), cell.column) == nullptr) row.soft.push_back(cell);
      }
    }
  }

  void find_rows(Visit& visit) {
    for (std::size_t i = 0; i < visit.plan.accesses.size(); ++i) {
      const Access& access = visit.plan.accesses[i];
      if (access.definition == nullptr) continue;
      for (const locking::KeyRange& range : access.filter) {
        for (const Row& cells : locking::rows_of({range}, max_rows_named)) {
          values_.note(*access.definition, cells);
          WantedRow* row = find_row(visit, access, range, cells);
          if (visit.found[i] == nullptr || has(visit.aimed_at, row)) visit.found[i] = row;
        }
      }
    }
  }

  /// Null if nothing is to be found, or nothing describes it yet.
  WantedRow* find_row(const Visit& visit, const Access& access, locking::KeyRange bounds,
                      Row cells) {
    const Table& table = *access.definition;
    const bool is_aimed =
        std::ranges::find(visit.aimed_at, &table, &WantedRow::table) != visit.aimed_at.end();
    const bool finds_none = access.role == Role::child_check ||
                            (access.role == Role::duplicate && choice_.keys != Keys::present &&
                             !visit.meets_a_duplicate);
    if (access.action == Action::insert ||
        (finds_none && (!is_aimed || access.role == Role::duplicate)))
      return nullptr;
    // A search for NULL in a column that allows none finds nothing.
    const auto is_impossible = [&](const sql::Binding& cell) {
      const Column* column = table.column(cell.column);
      return cell.value.kind == sql::Value::Kind::null && column != nullptr && !column->nullable;
    };
    if (std::ranges::any_of(cells, is_impossible)) return nullptr;
    std::erase_if(cells, [](const sql::Binding& cell) { return !cell.value.known(); });
    std::erase_if(bounds, [](const locking::Comparison& bound) {
      return bound.is_equality() || !bound.values.at(0).known();
    });
    if (cells.empty() && bounds.empty() && !is_aimed) return nullptr;
    if (choice_.lifelike && visit.plan.tree().from_select) aim_at_the_gap(visit, table, cells);
    WantedRow& row = population_.add(table, cells, bounds,
                                     choice_.related ? population_.rows_of(table) : visit.aimed_at);
    for (WantedRow* other : choice_.lifelike ? visit.aimed_at : std::vector<WantedRow*>()) {
      if (other != &row && other->table == &table && can_become(*other, cells, bounds))
        merge(*other, cells, bounds);
    }
    // Where transactions cross on rows that exist, one that is deleted and put back exists too.
    const bool are_there =
        choice_.keys == Keys::likely && scenario_.pattern == Pattern::opposite_order;
    row.deleted |= access.action == Action::remove &&
                   (are_there || (choice_.keys == Keys::present && !row.dumped));
    return &row;
  }

  /// What an INSERT ... SELECT copies from its source decides where the new entry goes.
  static void aim_at_the_gap(const Visit& visit, const Table& source, Row& cells) {
    const std::vector<sql::SelectItem>& items = visit.plan.tree().query.items;
    for (const sql::Binding& cell : visit.above_its_gap) {
      const bool is_copied = std::ranges::any_of(items, [&](const sql::SelectItem& item) {
        return item.expression.is(Expression::Kind::column) &&
               equal_ignoring_case(item.expression.name, cell.column);
      });
      if (is_copied && source.column(cell.column) != nullptr &&
          value_in(cells, cell.column) == nullptr)
        cells.push_back(cell);
    }
  }

  void add_what_is_sought(const Visit& visit) {
    for (const Access& access : visit.plan.accesses) {
      if (access.definition == nullptr || !access.mode || access.filter.empty() ||
          !access.is_in_text())
        continue;
      Row cells = locking::rows_of(access.filter, 1).at(0);
      std::erase_if(cells, [](const sql::Binding& cell) { return !cell.value.known(); });
      WantedRow& model = population_.add_another(*access.definition, std::move(cells));
      std::ranges::copy_if(access.filter[0], std::back_inserter(model.bounds),
                           [](const locking::Comparison& bound) {
                             return !bound.is_equality() && bound.values.at(0).known();
                           });
      population_.models.push_back(&model);
    }
  }

  /// A range locks the entry after its end too, which in a real table is seldom one that matters.
  void add_fences(const Visit& visit) {
    for (const Access& access : visit.plan.accesses) {
      if (access.definition == nullptr || !access.mode || access.filter.size() != 1) continue;
      for (const locking::Comparison& bound : access.filter[0]) {
        const Column* column = access.definition->column(bound.column);
        const auto value = column != nullptr ? just_above(bound, *column) : std::nullopt;
        if (!value) continue;
        Row cells = locking::rows_of(access.filter, 1).at(0);
        std::erase_if(cells, [](const sql::Binding& cell) { return !cell.value.known(); });
        cells.push_back({bound.column, *value});
        population_.add_another(*access.definition, std::move(cells));
      }
    }
  }

  /// A search for children that the code does not go on to delete has found none.
  void let_deletes_succeed() {
    std::set<const WantedRow*> written;
    std::vector<const WantedRow*> removed;
    for (const Visit& visit : visits_) {
      for (std::size_t i = 0; i < visit.found.size(); ++i) {
        const Action action = visit.plan.accesses[i].action;
        if (action != Action::read) written.insert(visit.found[i]);
        if (action == Action::remove && visit.found[i] != nullptr)
          removed.push_back(visit.found[i]);
      }
    }
    for (const WantedRow* parent : removed) population_.drop_children(*parent, written);
  }

  /// A statement that takes the first rows in some order has to find no filler before the one that
  /// it waits for.
  void keep_head_free(const Visit& visit) {
    const sql::Query& query = visit.plan.tree().query;
    if (!query.limit || query.order_by.empty() || query.order_by[0].descending) return;
    for (const WantedRow* row : visit.aimed_at) {
      if (const Column* column = row->table->column(query.order_by[0].expression.name))
        values_.keep_bottom_free(*row->table, *column);
    }
  }

  /// A search that names no row comes to the first that another names.
  void relate_rows() {
    for (Visit& visit : visits_) {
      for (std::size_t i = 0; i < visit.found.size(); ++i) {
        const Access& access = visit.plan.accesses[i];
        if (visit.found[i] != nullptr || access.definition == nullptr ||
            access.action == Action::insert || access.role == Role::duplicate ||
            access.role == Role::child_check)
          continue;
        const std::vector<WantedRow*> named = population_.rows_of(*access.definition);
        if (!named.empty()) visit.found[i] = named[0];
      }
    }
    population_.relate_to_parents();
  }

  void follow(std::vector<ColumnPair> joins, Visit& visit) {
    const auto merit = [&](const ColumnPair& join, std::size_t end) {
      const WantedRow* row = visit.found[join.accesses.at(end)];
      if (row == nullptr) return 0;
      return 1 + (2 * int{value_in(row->cells(), join.columns.at(end)) != nullptr}) +
             int{has(visit.aimed_at, row)};
    };
    while (!joins.empty()) {
      const auto next = std::ranges::max_element(joins, {}, [&](const ColumnPair& join) {
        return std::max(merit(join, 0), merit(join, 1));
      });
      const std::size_t from = merit(*next, 1) > merit(*next, 0) ? 1 : 0;
      carry(*next, from, visit);
      joins.erase(next);
    }
  }

  /// Gives the other end of `join` the value of the end `from`.
  void carry(const ColumnPair& join, std::size_t from, Visit& visit) {
    const Table& table = *visit.plan.accesses[join.accesses.at(from)].definition;
    const Access& target = visit.plan.accesses[join.accesses.at(1 - from)];
    const Column* column = table.column(join.columns.at(from));
    WantedRow*& source = visit.found[join.accesses.at(from)];
    WantedRow*& found = visit.found[join.accesses.at(1 - from)];
    if (column == nullptr || target.filter.empty()) return;
    if (source == nullptr) source = &population_.add(table, {});
    if (value_in(source->cells(), column->name) == nullptr)
      source->firm.push_back(
          {lowered(column->name), values_.distinct(table, *column, source->serial)});
    const Row known = source->cells();
    Row cells = locking::rows_of(target.filter, 1).at(0);
    std::erase_if(
        cells, [&](const sql::Binding& cell) { return cell.column == join.columns.at(1 - from); });
    cells.push_back({join.columns.at(1 - from), *value_in(known, column->name)});
    found = &population_.add(*target.definition, cells, {},
                             found != nullptr ? std::vector{found} : std::vector<WantedRow*>());
  }

  /// Those conditions on one table that are no plain comparison with a value.
  void add_guards(const Visit& visit) {
    for (const Expression* condition : conditions_of(visit)) {
      std::set<std::optional<std::size_t>> accesses;
      sql::walk(*condition, {.expression = [&](const Expression& part) {
        if (part.is(Expression::Kind::column)) accesses.insert(visit.access_of(part));
      }});
      const std::optional<std::size_t> only =
          accesses.size() == 1 ? *accesses.begin() : std::nullopt;
      if (!only) continue;
      for (WantedRow& row : population_.rows) {
        if (row.table == visit.plan.accesses[*only].definition) row.guards.push_back(condition);
      }
    }
  }

  void leave_out_inserted(const Visit& visit) {
    for (const Access& access : visit.plan.accesses) {
      if (access.action != Action::insert || access.definition == nullptr) continue;
      for (Row cells : locking::rows_of(access.filter, max_rows_named)) {
        std::erase_if(cells, [](const sql::Binding& cell) { return !cell.value.known(); });
        for (WantedRow& row : population_.rows) {
          const bool made_it =
              has(visit.aimed_at, &row) && !visit.waits && !visit.plan.tree().upsert;
          if (row.table == access.definition && (made_it || is_inserted(row, cells)) &&
              !must_be_there(row, visit))
            row.absent = true;
        }
      }
    }
  }

  /// A search for a key that is not there locks the gap where it would be.
  static void leave_out_what_is_sought(const Visit& visit) {
    for (std::size_t i = 0; visit.locks_a_gap && i < visit.found.size(); ++i) {
      if (visit.found[i] != nullptr && visit.plan.accesses[i].mode == LockMode::exclusive)
        visit.found[i]->absent |= !visit.found[i]->dumped;
    }
  }

  /// Two transactions that have both got past one row without waiting cannot have found it.
  void leave_out_what_two_have_locked() {
    std::map<WantedRow*, std::set<std::size_t>> lockers;
    for (const Visit& visit : visits_) {
      for (std::size_t i = 0; visit.precedes_the_wait && i < visit.found.size(); ++i) {
        const Access& access = visit.plan.accesses[i];
        if (visit.found[i] != nullptr && access.mode == LockMode::exclusive &&
            access.role == Role::named && access.waiting == sql::Waiting::waits)
          lockers[visit.found[i]].insert(visit.actor);
      }
    }
    for (const auto& [row, actors] : lockers) row->absent |= actors.size() > 1 && !row->dumped;
  }

  /// A column that an INSERT leaves out, such as a soft-delete flag, gets its default.
  static bool is_inserted(const WantedRow& row, const Row& inserted) {
    const Row cells = row.cells();
    if (share_a_unique_key(cells, inserted, *row.table)) return true;
    const auto is_given = [&](const sql::Binding& cell) {
      return value_in(inserted, cell.column) != nullptr;
    };
    return !row.dumped && agree(cells, inserted, *row.table) &&
           std::ranges::any_of(cells, is_given) &&
           std::ranges::all_of(cells, [&](const sql::Binding& cell) {
             return is_given(cell) || row.table->column(cell.column)->has_default;
           });
  }

  [[nodiscard]] bool must_be_there(const WantedRow& row, const Visit& insert) const {
    const bool may_meet_it = insert.plan.tree().upsert || insert.plan.tree().ignores;
    if (row.deleted || insert.meets_a_duplicate) return true;
    if (scenario_.pattern == Pattern::queued_waiter && (row.dumped || choice_.keys != Keys::absent))
      return true;
    if (insert.follows_the_wait && row.dumped) return true;
    if (!may_meet_it && !insert.waits) return false;
    if (choice_.keys != Keys::likely) return choice_.keys == Keys::present;
    return row.dumped || (may_meet_it && scenario_.pattern != Pattern::gap_insert);
  }

  const Scenario& scenario_;
  RowChoice choice_;
  sql::Catalog catalog_;
  Steps steps_;
  Population population_;
  ValueMaker values_;
  std::vector<Visit> visits_;
};

}  // namespace

void add_rows(const Report& report, const std::vector<Aim>& aims, RowChoice choice,
              const std::vector<std::string>& given, Scenario& scenario) {
  RowMaker maker(report, aims, choice, scenario);
  const Steps inserts(given.begin(), given.end());
  std::vector<std::string> invented;
  for (const Table& table : scenario.tables) {
    const std::size_t before = scenario.rows.size();
    for (const ParsedStep& insert : inserts) {
      if (equal_ignoring_case(insert.table, table.name))
        scenario.rows.push_back(with_column_names(insert.step.text, table));
    }
    if (scenario.rows.size() > before) continue;
    append(scenario.rows, maker.inserts_into(table.name));
    invented.push_back(table.name);
  }
  for (const std::string& table : invented) append(scenario.rows, maker.earlier_copies_into(table));
  if (invented.empty()) return;
  scenario.assumptions.push_back(fmt::format(
      "the rows of {} are made up: those that the report and the statements name, and {} more",
      listed(invented), choice.fillers));
}

}  // namespace unknot::remedy
