#include "remedy/remedies/lock_first.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"

namespace unknot::remedy {
namespace {

sql::Statement lock_for(const WantedLock& wanted) {
  if (wanted.fixed) return *wanted.fixed;
  const Table& table = *wanted.table;
  std::vector<sql::Expression> parts;
  if (!wanted.keys.empty() || !wanted.lookups.empty())
    parts.push_back(
        key_among(table, wanted.keys, wanted.lookups.empty() ? "" : list_variable(table)));
  for (const locking::KeyRange& range : wanted.ranges)
    parts.push_back(sql::parse_expression(locking::to_sql({range}, &table)).value());
  sql::Statement lock =
      select_keys(table, parts.size() == 1 ? parts[0] : sql::operation(sql::Operator::or_, parts));
  if (wanted.keys.size() > 1 || !wanted.lookups.empty() || !wanted.ranges.empty()) {
    for (const std::string& column : table.clustered_index()->columns())
      lock.query.order_by.push_back({sql::column(column)});
  }
  set_lock(lock, wanted.mode);
  return lock;
}

class LockPlacer {
 public:
  LockPlacer(const Subject& subject, std::size_t number, std::vector<WantedLock> locks)
      : subject_(subject),
        number_(number),
        example_(subject.examples()[number]),
        locks_(std::move(locks)) {
    for (WantedLock& lock : locks_) leave_out_new_rows(lock);
    std::erase_if(locks_, std::mem_fn(&WantedLock::empty));
    for (latest_ = next_lock(0);
         !locks_.empty() && takes_it_already(example_.steps[latest_], locks_[0]);
         latest_ = next_lock(earliest_)) {
      earliest_ = latest_ + 1;
      locks_.erase(locks_.begin());
    }
    if (std::ranges::any_of(locks_, &WantedLock::precedes_reads)) latest_ = earliest_;
  }

  LockPlacer(const Subject& subject, Place at, WantedLock lock)
      : subject_(subject),
        number_(at.example),
        example_(subject.examples()[at.example]),
        earliest_(at.step),
        latest_(at.step) {
    leave_out_new_rows(lock);
    if (!lock.empty()) locks_.push_back(std::move(lock));
  }

  Edits edits() {
    Edits lookups;
    std::vector<edit::Add> locks;
    std::size_t position = earliest_;
    for (const WantedLock& wanted : locks_) {
      for (auto [select, made_from] : wanted.lookups) {
        select.query.into = {list_variable(*wanted.table)};
        const Step step{StepKind::collect, sql::to_sql(select)};
        const std::size_t known = known_from({step, subject_.prediction()}, latest_);
        lookups.emplace_back(edit::Add{{number_, known}, step, made_from});
        position = std::max(position, known);
      }
      const Step step{StepKind::sql, sql::to_sql(lock_for(wanted))};
      position = std::max(position, known_from({step, subject_.prediction()}, latest_));
      locks.push_back({{}, step, wanted.made_from});
    }
    Edits all;
    for (const std::size_t read : read_first_) all.emplace_back(edit::ReadFirst{{number_, read}});
    append(all, std::move(lookups));
    for (edit::Add& lock : locks) {
      lock.before = {number_, position};
      all.emplace_back(std::move(lock));
    }
    return all;
  }

 private:
  /// Nobody else can hold a row that the transaction is yet to insert.
  void leave_out_new_rows(WantedLock& lock) const {
    std::erase_if(lock.keys, [&](const sql::Row& key) {
      const Literal literal{
          key[0].value,
          {.domain = workload::domain_of(*lock.table, key[0].column, subject_.catalog())}};
      return key.size() == 1 && subject_.generator_of(literal, example_);
    });
  }

  /// The first step from `start` on that can be in another's way, or else the last.
  [[nodiscard]] std::size_t next_lock(std::size_t start) const {
    const auto is_in_the_way = [&](const locking::Access& access) {
      return access.locks() &&
             (subject_.is_contested(access.definition) ||
              std::ranges::find(locks_, access.definition, &WantedLock::table) != locks_.end()) &&
             (access.mode || has(subject_.awaited(), access.definition));
    };
    while (start + 1 < example_.steps.size() && example_.steps[start].plan.complete() &&
           example_.steps[start].step.kind != StepKind::commit &&
           std::ranges::none_of(example_.steps[start].plan.accesses, is_in_the_way))
      ++start;
    return start;
  }

  /// The place from which its values are known. Reads from `limit` on are done first.
  std::size_t known_from(const PlannedStep& step, std::size_t limit) {
    std::size_t position = 0;
    for (const Literal& literal : step.literals) {
      if (const auto insert = subject_.generator_of(literal, example_)) {
        if (*insert >= limit)
          throw DoesNotFit(
              fmt::format("the code learns {} only from an INSERT", literal.label.column));
        position = std::max(position, *insert + 1);
      }
      for (const std::size_t read : subject_.sources_of(literal, example_)) {
        if (read < limit) {
          position = std::max(position, read + 1);
        } else if (read_first_.insert(read).second) {
          require_repeatable(read);
          known_from(example_.steps[read], 0);
        }
      }
    }
    return position;
  }

  void require_repeatable(std::size_t position) const {
    const PlannedStep& read = example_.steps[position];
    const Table* table = subject_.catalog().table(read.table);
    const bool is_by_key = table != nullptr && read.keyed() &&
                           table->unique_key_within(identifying_columns({read})) != nullptr;
    const auto adds_to_it = [&](const PlannedStep& step) {
      return step.statement.inserts() && read.uses(step.table);
    };
    if ((read.statement.query.limit && !is_by_key) ||
        std::ranges::any_of(std::span(example_.steps).first(position), adds_to_it)) {
      throw DoesNotFit(fmt::format("the keys may come from a read of {} that cannot be done first",
                                   name_in_sql(read.table)));
    }
  }

  const Subject& subject_;
  std::size_t number_;
  const Example& example_;
  std::vector<WantedLock> locks_;
  std::size_t earliest_ = 0;
  std::size_t latest_ = 0;
  std::set<std::size_t> read_first_;
};

}  // namespace

std::vector<sql::Row> keys_in(const locking::KeyRanges& filter,
                              const std::vector<std::string>& columns) {
  constexpr std::size_t max_keys = 1000;
  const bool is_whole = std::ranges::all_of(filter, [&](const locking::KeyRange& range) {
    return std::ranges::all_of(columns, [&](const std::string& column) {
      const locking::Comparison* equality = locking::equality_on(range, column);
      return equality != nullptr && std::ranges::all_of(equality->values, &sql::Value::known) &&
             equality->values[0].kind != sql::Value::Kind::null;
    });
  });
  if (!is_whole || columns.empty()) return {};
  return locking::rows_of(locking::restricted_to(filter, columns), max_keys);
}

sql::Statement select_keys(const Table& table, std::optional<sql::Expression> condition) {
  return keys_of({.query = {.from = {{.name = table.name}}, .where = std::move(condition)}},
                 {.definition = &table});
}

Edits confined_to_keys(Place at, const PlannedStep& step, const locking::Access& target,
                       const std::string& list, bool is_a_poll) {
  const Table& table = *target.definition;
  const sql::TableRef& source = *source_of(step.plan, target);
  sql::Statement write = step.statement;
  const bool joins = sql::flattened(write.query.from).size() > 1;
  sql::add_condition(write.query.where, key_among(table, {}, list, joins ? source.label() : ""));
  // The optimiser could otherwise take the old index again.
  bool is_hinted = false;
  sql::rewrite(
      write, {.table = [&](sql::TableRef& named) {
        if (equal_ignoring_case(named.label(), source.label()) && !std::exchange(is_hinted, true))
          named.hints = {{"FORCE", "", {table.clustered_index()->name}}};
      }});
  if (write.verb == sql::Verb::remove && write.deleted.empty()) {  // Only this form takes a hint.
    write.deleted = {write.query.from.at(0).label()};
    write.query.order_by.clear();
    write.query.limit.reset();
  }
  Edits edits{edit::Rewrite{at, std::move(write),
                            "keep its whole condition, and add that the primary key is among those "
                            "that were read, with FORCE INDEX (PRIMARY)"}};
  // Workers all read the head of the queue, and only one gets it.
  if (is_a_poll && uses_up_its_rows(step) && table.clustered_index()->parts.size() == 1) {
    edits.emplace_back(edit::Add{
        {at.example, at.step + 1},
        {StepKind::retry_unless, fmt::format("ROW_COUNT() > 0 OR COALESCE({}) IS NULL", list)}});
  }
  return edits;
}

bool takes_it_already(const PlannedStep& step, const WantedLock& wanted) {
  const locking::Access* search = search_of(step);
  if (search == nullptr || search->definition != wanted.table ||
      search->mode != LockMode::exclusive || !wanted.lookups.empty() || !wanted.ranges.empty())
    return false;
  if (wanted.fixed)
    return step.plan.tree().query.where == wanted.fixed->query.where && search->limited;
  const std::vector<sql::Row> own =
      keys_in(search->filter, wanted.table->clustered_index()->columns());
  return std::ranges::all_of(wanted.keys, [&](const sql::Row& key) { return has(own, key); });
}

Edits lock_at(const Subject& subject, Place at, WantedLock lock) {
  return LockPlacer(subject, at, std::move(lock)).edits();
}

Edits lock_first(const Subject& subject, std::size_t example, std::vector<WantedLock> locks) {
  return LockPlacer(subject, example, std::move(locks)).edits();
}

}  // namespace unknot::remedy
