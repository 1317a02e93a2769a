#include "lint/races.hpp"

#include <utility>

#include "lint/row_keys.hpp"
#include "model/time.hpp"
#include "sql/outline.hpp"
#include "workload/relations.hpp"

namespace unknot::lint {
namespace {

using sql::Expression;
using sql::Verb;

constexpr std::string_view behind_a_version =
    "whether the check of a version, elsewhere in the transaction, keeps a second one out";

/// Whether the WHERE of `write` has `column op something`, either way round.
bool compares(const RowAccess& write, const std::string& column, sql::Operator op,
              sql::Operator mirrored) {
  const auto is_it = [&](const sql::Expression& side) {
    return side.is(sql::Expression::Kind::column) && equal_ignoring_case(side.name, column);
  };
  return std::ranges::any_of(sql::conjuncts_of(write.profile->tree().query.where),
                             [&](const sql::Expression* condition) {
                               return (condition->is(op) && is_it(condition->operands[0])) ||
                                      (condition->is(mirrored) && is_it(condition->operands[1]));
                             });
}

bool mentions(const Expression& expression, const std::string& column) {
  bool found = false;
  sql::walk(expression, {.expression = [&](const Expression& part) {
              found |= part.is(Expression::Kind::column) && equal_ignoring_case(part.name, column);
            }});
  return found;
}

/// Null if the new row does not have it.
const Expression* inserted_in(const sql::Statement& insert, std::string_view column) {
  for (std::size_t i = 0;
       !insert.rows.empty() && i < std::min(insert.columns.size(), insert.rows[0].size()); ++i) {
    if (equal_ignoring_case(insert.columns[i], column)) return &insert.rows[0][i];
  }
  return nullptr;
}

/// What VALUES(n), new.n or the first branch of a CASE stands for.
const Expression* source_of(const sql::Assignment& assignment, const sql::Statement& statement) {
  const Expression& value = assignment.value;
  if ((value.calls("values") || value.calls("value")) && value.operands.size() == 1)
    return inserted_in(statement, value.operands[0].name);
  if (value.is(Expression::Kind::column) && !value.qualifier.empty() &&
      value.qualifier == statement.into.alias)
    return inserted_in(statement, value.name);
  const auto then = std::ranges::find(value.operands, "THEN", &Expression::name);
  if (!value.is(Expression::Kind::phrase) || then == value.operands.end()) return &value;
  const auto looks_at_it = [&](const Expression& part) {
    return mentions(part, assignment.column());
  };
  return std::any_of(value.operands.begin(), then, looks_at_it) ? nullptr : &then[1];
}

/// The values that the code itself has put in place of a row's old ones.
sql::Row written_by(const RowAccess& write) {
  const sql::Statement& tree = write.profile->tree();
  sql::Row row;
  const auto add = [&](std::string column, const Expression* source) {
    if (source != nullptr && source->value.slot >= 0)
      row.push_back({std::move(column), write.values->bind(source->value)});
  };
  for (const std::string& column :
       tree.verb == Verb::replace ? tree.columns : std::vector<std::string>()) {
    if (!has(write.target->key, lowered(column))) add(lowered(column), inserted_in(tree, column));
  }
  for (const sql::Assignment& assignment : tree.assignments) {
    if (has(write.target->access.changed, assignment.column()))
      add(assignment.column(), source_of(assignment, tree));
  }
  return row;
}

bool names_a_version(const std::string& column) {
  return has_word(column, {"version", "revision", "rev", "lockversion", "rowversion"});
}

/// Whether `write` gives `column` another value than `old`, or has the server do so.
bool changes(const RowAccess& write, const std::string& column, const sql::Value& old) {
  if (write.is(Verb::remove)) return true;
  if (has(write.target->access.changed, column)) {
    const sql::Row written = written_by(write);
    const sql::Value* value = value_in(written, column);
    return value == nullptr || !old.known() || value->text != old.text;
  }
  const Table* table = write.target->access.definition;
  if (table == nullptr)
    return has_word(column, {"update", "updated", "updatetime", "updatedat", "modified", "modify"});
  return (table->column(column) != nullptr && table->column(column)->set_on_update) ||
         (names_a_version(column) && !write.profile->plan->programs.empty());
}

/// Whether its WHERE compares `column` with the value that was read, and it changes that. A floor,
/// such as `n > 0`, would still match a row that another has written.
bool compares_and_sets(const RowAccess& write, const std::string& column) {
  using enum sql::Operator;
  if (std::ranges::any_of(write.key, [&](const Cell& cell) { return cell.column->name == column; }))
    return false;
  const sql::Row equalities = sql::equalities_of(write.profile->tree());
  if (const sql::Value* old = value_in(equalities, column))
    return changes(write, column, write.values->bind(*old));
  return has(write.target->access.changed, column) &&
         (compares(write, column, less, greater) || compares(write, column, not_equal, not_equal) ||
          compares(write, column, less_or_equal, greater_or_equal));
}

bool compares_before_setting(const RowAccess& write) {
  return std::ranges::any_of(write.target->where_columns,
                             std::bind_front(compares_and_sets, std::cref(write)));
}

bool checks_a_version(const RowAccess& write) {
  return write.use() == Use::exclusive &&
         std::ranges::any_of(write.target->where_columns, [&](const std::string& column) {
           return names_a_version(column) && compares_and_sets(write, column);
         });
}

/// An ORM finds a row by any key, or with a join, and then writes it by the id that it read.
bool has_read_the_row(const RowAccess& read, const RowAccess& write) {
  const Selection& selection = read.target->selection;
  return same_row(read, write) || (!write.key.empty() && may_be_same_row(read, write) &&
                                   std::ranges::all_of(write.key, [&](const Cell& cell) {
                                     return selection.all ||
                                            has(selection.columns, cell.column->name);
                                   }));
}

/// A number there names a state or a row, and is worked out from nothing.
bool is_a_code(const std::string& column) {
  return names_a_state(column) || has_word(column, {"by"}) || column.ends_with("_id");
}

bool names_an_amount(const std::string& column) {
  return has_word(column, {"amount",  "available", "balance", "count",     "counter", "credit",
                           "credits", "hits",      "left",    "likes",     "num",     "points",
                           "qty",     "quantity",  "quota",   "remaining", "score",   "stock",
                           "sum",     "total",     "used",    "uses",      "views",   "votes"});
}

bool is_a_date(const sql::Value& value) {
  return parse_timestamp(value.text) || parse_timestamp(value.text + " 00:00:00");
}

/// It is read off a clock, whatever the old one was.
bool is_a_time(const sql::Binding& cell) {
  const std::string& digits = cell.value.text;
  const bool is_an_epoch = (digits.size() == 10 || digits.size() == 13) && digits.starts_with('1');
  return is_an_epoch || cell.column.ends_with("time") ||
         has_word(cell.column, {"at", "date", "duration", "elapsed", "expires", "expiry", "ms",
                                "time", "timestamp", "ts"});
}

/// Whether another statement of the transaction has the same number for another column.
bool is_copied(const sql::Binding& cell, const RowAccess& write, std::span<const RowAccess> all) {
  return cell.value.text.size() > 1 && std::ranges::any_of(all, [&](const RowAccess& other) {
           return other.table() != write.table() &&
                  std::ranges::any_of(other.key, [&](const Cell& own) {
                    return own.value.text == cell.value.text;
                  });
         });
}

/// Only a number is likely to have been worked out from the one that was read. An ORM that writes
/// back a whole row says little about any of its numbers.
Check overwritten_columns(const RowAccess& write, const RowAccess& read,
                          std::span<const RowAccess> all) {
  constexpr std::size_t few_columns = 3;
  const Selection& selection = read.target->selection;
  const sql::Row written = written_by(write);
  Breach counts{&read};
  Breach others{&read, Severity::note};
  std::vector<std::string> amounts;
  for (const sql::Binding& cell : written) {
    const bool named = has(selection.columns, cell.column);
    if (cell.value.kind != sql::Value::Kind::number || is_a_code(cell.column)) {
      if (named && !is_a_date(cell.value)) others.columns.push_back(cell.column);
    } else if (named || selection.all) {
      counts.overwritten.push_back(cell.column);
      if (names_an_amount(cell.column)) amounts.push_back(cell.column);
      if (is_a_time(cell) || is_copied(cell, write, all)) continue;
      if (counts.columns.empty()) counts.number = to_number<double>(cell.value.text);
      counts.columns.push_back(cell.column);
    }
  }
  if (!amounts.empty())
    return Breach{.first = &read, .columns = amounts, .overwritten = counts.overwritten};
  if (written.size() > few_columns) counts.severity = Severity::note;
  if (!counts.columns.empty()) return counts;
  return others.columns.empty() ? std::nullopt : Check(others);
}

/// A check for one row asks for no more than whether it is there, or has more than its parent.
bool lists_children(const RowAccess& read, const Occasion& now) {
  const auto inserted = std::ranges::count_if(now.all, [&](const RowAccess& other) {
    return other.use() == Use::insert && inserts_what_is_sought(other, read);
  });
  const Table* table = read.target->access.definition;
  const auto has_longer_key = [&](const Index& index) {
    return index.unique && has(read.target->where_columns, lowered(index.parts[0].column));
  };
  const bool is_by_a_parent = read.key.size() == 1 && read.target->selection.all &&
                              !workload::stem_of_reference(read.key[0].column->name).empty();
  return inserted > 1 || (!read.target->selection.only_asks && table != nullptr &&
                          (is_by_a_parent || std::ranges::any_of(table->indexes, has_longer_key)));
}

/// Whether it looks under a parent that its own transaction creates, and so nobody else knows of.
bool is_under_a_new_row(const RowAccess& read, const Occasion& now) {
  return std::ranges::any_of(read.key, [&](const Cell& cell) {
    const std::string parent = workload::stem_of_reference(cell.column->name);
    return !parent.empty() && std::ranges::any_of(now.all, [&](const RowAccess& insert) {
      const Table* table = insert.target->access.definition;
      if (insert.use() != Use::insert || table == nullptr || table->clustered_index() == nullptr ||
          insert.table() == read.table() || !contains(lowered(table->name), lowered(parent)))
        return false;
      return std::ranges::any_of(insert.key, [&](const Cell& own) {
        return table->clustered_index()->has_column(own.column->name) &&
               own.value.text == cell.value.text;
      });
    });
  });
}

Check unless_behind_a_version(Breach breach, const Occasion& now) {
  if (breach.severity == Severity::note || std::ranges::none_of(now.all, checks_a_version))
    return breach;
  return Breach{breach.first, Severity::note, breach.columns, behind_a_version, breach.overwritten};
}

}  // namespace

Check lost_update(const Occasion& now) {
  const RowAccess& write = now.access;
  const bool overwrites =
      write.is(Verb::update) || (write.profile->tree().upsert && write.target->access.is_in_text());
  if (!overwrites || write.use() != Use::exclusive || write.fresh) return std::nullopt;
  Check breach;
  const RowAccess* read = latest(now.earlier, [&](const RowAccess& earlier) {
    if (earlier.use() != Use::read || !has_read_the_row(earlier, write)) return false;
    breach = overwritten_columns(write, earlier, now.all);
    return breach.has_value();
  });
  if (!breach || compares_before_setting(write)) return std::nullopt;
  const bool locked = std::ranges::any_of(now.earlier, [&](const RowAccess& lock) {
    if (lock.use() == Use::read || lock.target->access.by_foreign_key() ||
        lock.statement == write.statement || !may_be_same_row(lock, write))
      return false;
    // A transaction sees the rows that it has written as they are now.
    if (!lock.is(Verb::select)) return &lock < read || compares_before_setting(lock);
    return &lock < now.start_of(read) || overwritten_columns(write, lock, now.all).has_value();
  });
  return locked ? std::nullopt : unless_behind_a_version(*breach, now);
}

Check check_then_insert(const Occasion& now) {
  const RowAccess& insert = now.access;
  if (insert.use() != Use::insert) return std::nullopt;
  const RowAccess* check = latest(now.earlier, [&](const RowAccess& earlier) {
    return earlier.use() != Use::insert && earlier.statement < insert.statement &&
           !earlier.target->selection.summarises && inserts_what_is_sought(insert, earlier);
  });
  if (check == nullptr || check->use() != Use::read) return std::nullopt;
  const bool picks_one = std::ranges::any_of(check->key, [](const Cell& cell) {
    const std::string& name = cell.column->name;
    return name != "tenant_id" && !is_soft_delete_flag(name) &&
           (name.ends_with("_id") || !is_a_code(name));
  });
  if (!picks_one) return std::nullopt;
  const Table* table = check->target->access.definition;
  if (table != nullptr) {
    std::vector<std::string> compared;
    for (const locking::Comparison& comparison : check->target->access.filter.at(0)) {
      if (comparison.is_equality()) compared.push_back(comparison.column);
    }
    if (table->unique_key_within(compared) != nullptr) return std::nullopt;
  } else if (insert.profile->tree().upsert || has(check->target->key, "id")) {
    return std::nullopt;
  }
  if (lists_children(*check, now) || is_under_a_new_row(*check, now)) return std::nullopt;
  return unless_behind_a_version({check, table != nullptr ? Severity::error : Severity::note}, now);
}

void NumberHistory::add(std::uint64_t row, double number) {
  constexpr std::size_t max_rows = 64;
  const double distance = number - mean_;
  mean_ += distance / ++count_;
  squares_ += distance * (number - mean_);
  const auto last = std::ranges::find(last_, row, &std::pair<std::uint64_t, double>::first);
  if (last != last_.end()) {
    const double step = number - std::exchange(last->second, number);
    ++steps_;
    squared_steps_ += step * step;
  } else if (last_.size() < max_rows) {
    last_.emplace_back(row, number);
  }
}

/// Between two numbers that owe nothing to each other, the step's square is twice the variance.
std::optional<bool> NumberHistory::follows_itself() const {
  constexpr double enough = 12;
  if (steps_ < enough) return std::nullopt;
  return squared_steps_ > 0 && squared_steps_ / steps_ < squares_ / count_;
}

}  // namespace unknot::lint
