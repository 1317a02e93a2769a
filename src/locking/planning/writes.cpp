// What it takes to put a row into each index, or to take it out.

#include "locking/partitioning.hpp"
#include "locking/planning/planner.hpp"
#include "sql/outline.hpp"

namespace unknot::locking {
namespace {

using sql::Expression;
using sql::Operator;
using sql::Value;

const Value generated{Value::Kind::unknown, "(a new number)"};
const Value by_default{Value::Kind::unknown, "DEFAULT"};

/// InnoDB's order: the clustered one, which may be hidden, then the unique ones.
std::vector<const Index*> indexes_in_order(const Table& table) {
  std::vector<const Index*> indexes;
  for (const Index& index : table.indexes) {
    if (&index != table.clustered_index()) indexes.push_back(&index);
  }
  std::ranges::stable_partition(indexes, &Index::unique);
  indexes.insert(indexes.begin(), table.clustered_index());
  return indexes;
}

bool has_any(const Index* index, const std::vector<std::string>& columns) {
  return index != nullptr && std::ranges::any_of(index->parts, [&](const IndexPart& part) {
           return has_name(columns, part.column) ||
                  std::ranges::any_of(part.sources, [&](const std::string& name) {
                    return has_name(columns, name);
                  });
         });
}

/// What a column gets where an INSERT gives it no value, or asks for a new number.
std::optional<Value> default_for(const Column& column, const Comparison* given) {
  const bool left_out = given == nullptr || given->values[0] == by_default;
  if (column.auto_increment && (left_out || given->values[0].kind == Value::Kind::null))
    return generated;
  if (!left_out) return std::nullopt;
  if (column.default_value) {
    return Value{column.family <= TypeFamily::floating ? Value::Kind::number : Value::Kind::string,
                 *column.default_value};
  }
  if (column.nullable && !column.has_default && !column.generated)
    return Value{Value::Kind::null, "NULL"};
  return by_default;
}

KeyRange new_row(const sql::Statement& insert, const std::vector<Expression>& cells,
                 const Known& known) {
  KeyRange row;
  for (std::size_t i = 0; i < insert.columns.size(); ++i) {
    const auto values = i < cells.size() ? known.values_of(cells[i]) : std::nullopt;
    row.push_back(
        {lowered(insert.columns[i]), Operator::equal, values.value_or(std::vector{Value{}})});
  }
  if (insert.into.definition == nullptr) return row;
  for (const Column& column : insert.into.definition->columns) {
    const std::string name = lowered(column.name);
    const auto value = default_for(column, equality_on(row, name));
    if (!value) continue;
    std::erase_if(row, [&](const Comparison& cell) { return cell.column == name; });
    row.push_back({name, Operator::equal, {*value}});
  }
  return row;
}

KeyRanges new_rows(const sql::Statement& insert, Known known) {
  KeyRanges rows;
  for (const std::vector<Expression>& cells : insert.rows)
    rows.push_back(new_row(insert, cells, known));
  if (!rows.empty()) return rows;
  known.learn_constants(sql::conjuncts_of(insert.query.where));
  std::vector<Expression> cells;
  for (const sql::SelectItem& item : insert.query.items) cells.push_back(item.expression);
  if (cells.size() != insert.columns.size()) cells.clear();
  return {new_row(insert, cells, known)};
}

/// Those of `rows` that can have the same key as another: NULLs and new numbers never do.
KeyRanges keys_that_can_collide(const KeyRanges& rows, const Index& index) {
  KeyRanges keys = restricted_to(rows, index.columns());
  std::erase_if(keys, [](const KeyRange& key) {
    return std::ranges::any_of(key, [](const Comparison& cell) {
      return cell.values[0] == generated || cell.values[0].kind == Value::Kind::null;
    });
  });
  return keys;
}

/// `id = id` and `id = LAST_INSERT_ID(id)` leave the row as it is. An upsert's `new.id` does not.
bool keeps_its_value(const sql::Assignment& assignment, const sql::Statement& statement) {
  const Expression& value = assignment.value;
  const Expression& kept =
      value.calls("last_insert_id") && value.operands.size() == 1 ? value.operands[0] : value;
  if (!kept.qualifier.empty() && kept.qualifier == statement.into.alias) return false;
  return kept.is(Expression::Kind::column) && kept.source == assignment.target.source &&
         equal_ignoring_case(kept.name, assignment.target.name);
}

void add_dependent_columns(const Table& table, std::vector<std::string>& changed) {
  for (const Column& column : table.columns) {
    const bool follows = std::ranges::any_of(
        column.sources, [&](const std::string& source) { return has_name(changed, source); });
    if (follows || (column.set_on_update && !changed.empty()))
      add_once(changed, lowered(column.name));
  }
}

/// These releases lock more gaps in a duplicate check, for the sake of statement-based replication.
bool keeps_places_of_keys(const Session& session) {
  return session.locks_gaps() && session.version.is_mysql_from(50704) &&
         !session.version.is_mysql_from(50726);
}

}  // namespace

void Planner::add_insert(const Known& known) {
  const sql::Statement& insert = *statement_;
  Access access{.schema = insert.into.schema,
                .table = insert.into.name,
                .definition = insert.into.definition,
                .action = Action::insert,
                .filter = new_rows(insert, known),
                .source = insert.into.id};
  const RowChange change{.access = add_access(access),
                         .after = access.filter,
                         .duplicate_mode = insert.upsert ? LockMode::exclusive : LockMode::shared};
  add_triggers(change, true);
  add_auto_increment(change.access);
  add_change(change);
  add_triggers(change, false);
  if (!insert.upsert && !insert.ignores) return;
  access.role = Role::duplicate;
  access.mode = change.duplicate_mode;
  access.action = insert.verb == sql::Verb::replace ? Action::remove : Action::update;
  if (!insert.upsert) access.action = Action::read;
  const std::size_t duplicate = add_access(std::move(access));
  if (insert.upsert) add_upsert(change, duplicate, known);
}

/// What becomes of the row that has the key already.
void Planner::add_upsert(const RowChange& insertion, std::size_t duplicate, const Known& known) {
  const Table* table = plan_.accesses[duplicate].definition;
  const RowChange update = update_of(duplicate, {}, known);
  plan_.accesses[duplicate].changed = update.columns;
  plan_.accesses[duplicate].assigned = update.assigned;
  if (table == nullptr) return;
  KeyRanges rows;
  for (const Index& index : table->indexes) {
    if (index.unique) append(rows, keys_that_can_collide(insertion.after, index));
  }
  if (rows.empty()) return;
  for (const sql::Assignment& assignment : statement_->assignments)
    add_subqueries(assignment.value, known, {Role::subquery, mode_of_reads()});
  RowChange change = statement_->verb == sql::Verb::replace
                         ? RowChange{.access = duplicate, .before = rows}
                         : update_of(duplicate, rows, known);
  change.when = When::duplicate;
  change.duplicate_mode = LockMode::exclusive;
  add_triggers(change, true);
  add_change(change);
  add_triggers(change, false);
}

/// With innodb_autoinc_lock_mode = 1, which was the default before MySQL 8 and still is MariaDB's.
void Planner::add_auto_increment(std::size_t access) {
  const Table* table = plan_.accesses[access].definition;
  if (table != nullptr && std::ranges::none_of(table->columns, &Column::auto_increment)) return;
  const bool is_default = table != nullptr && !session_.version.is_mysql_from(80000);
  add_request({.access = access,
               .purpose = Purpose::auto_increment,
               .mode = LockMode::auto_inc,
               .kind = LockKind::table,
               .when = statement_->from_select ? When::always : When::bulk_insert_runs,
               .likelihood = is_default ? Likelihood::expected : Likelihood::remote});
}

RowChange Planner::update_of(std::size_t access, const KeyRanges& rows, const Known& known) const {
  const Table* table = plan_.accesses[access].definition;
  const std::string& name = plan_.accesses[access].table;
  RowChange change{.access = access, .before = rows, .after = rows, .when = When::changed};
  KeyRange& assigned = change.assigned;
  for (const sql::Assignment& assignment : statement_->assignments) {
    const sql::TableRef* target = sql::table_of(*statement_, assignment.target);
    if ((target != nullptr && target->name != name) || keeps_its_value(assignment, *statement_))
      continue;
    add_once(change.columns, assignment.column());
    const auto values = known.values_of(assignment.value);
    if (values) assigned.push_back({assignment.column(), Operator::equal, *values});
  }
  if (table != nullptr) add_dependent_columns(*table, change.columns);
  for (KeyRange& row : change.after) {
    std::erase_if(row, [&](const Comparison& old) { return has(change.columns, old.column); });
    append(row, assigned);
  }
  return change;
}

void Planner::add_change(const RowChange& change) {
  const Table* table = plan_.accesses[change.access].definition;
  if (table == nullptr) {
    add_change_without_definition(change);
    return;
  }
  if (!table->innodb) return;
  // Every secondary entry ends in the primary key and is in the row's partition, so all move.
  const bool all =
      change.before.empty() || change.after.empty() ||
      has_any(table->clustered_index(), change.columns) ||
      std::ranges::any_of(Partitioning(*table).columns(),
                          [&](const std::string& name) { return has_name(change.columns, name); });
  for (const Index* index : indexes_in_order(*table)) {
    if (all || has_any(index, change.columns)) add_entry(change, *table, index);
  }
}

/// Whether an UPDATE or a DELETE has any entry to keep up is then not known.
void Planner::add_change_without_definition(const RowChange& change) {
  const bool inserts = change.before.empty();
  const auto add = [&](Purpose purpose, LockMode mode, LockKind kind, const KeyRanges& keys) {
    if (keys.empty()) return;
    add_request({change.access, purpose, "", mode, kind, keys, Extent::inside,
                 purpose == Purpose::duplicate_check ? When::duplicate : When::always,
                 inserts ? Likelihood::expected : Likelihood::remote});
  };
  add(Purpose::old_entry, LockMode::exclusive, LockKind::record, change.before);
  if (inserts)
    add(Purpose::duplicate_check, change.duplicate_mode, LockKind::next_key, change.after);
  add(Purpose::insertion, LockMode::exclusive, LockKind::insert_intention, change.after);
  if (inserts) add(Purpose::new_entry, LockMode::exclusive, LockKind::record, change.after);
}

void Planner::add_entry(const RowChange& change, const Table& table, const Index* index) {
  const std::string name = index != nullptr ? index->name : clustered_name(table);
  const auto add = [&](Purpose purpose, LockKind kind, const KeyRanges& keys) {
    add_request({change.access, purpose, name, LockMode::exclusive, kind, keys, Extent::inside,
                 change.when});
  };
  if (!change.before.empty()) {
    if (index != table.clustered_index()) add(Purpose::old_entry, LockKind::record, change.before);
    if (index != nullptr) add_child_checks(change, table, *index);
  }
  if (change.after.empty()) return;
  if (index != nullptr) add_parent_checks(change, table, *index);
  if (index != nullptr && index->unique) add_duplicate_check(change, table, *index);
  add(Purpose::insertion, LockKind::insert_intention, change.after);
  add(Purpose::new_entry, LockKind::record, change.after);
  add_split_gap();
}

/// For the entry that was just added. An index with a gap lock listed already needs no other.
void Planner::add_split_gap() {
  LockRequest split = plan_.requests.back();
  const Access& access = plan_.access_of(split);
  const auto is_there = [&](const LockRequest& held, LockKind kind) {
    return held.kind == kind && held.index == split.index &&
           held.likelihood != Likelihood::remote &&
           plan_.access_of(held).definition == access.definition;
  };
  const auto wide = std::ranges::find_if(plan_.requests, [&](const LockRequest& held) {
    return is_there(held, LockKind::next_key) &&
           (held.purpose == Purpose::search || statement_->verb == sql::Verb::replace);
  });
  if (wide == plan_.requests.end() ||
      std::ranges::any_of(plan_.requests, [&](const LockRequest& held) {
        return is_there(held, LockKind::gap) && held.mode == wide->mode &&
               held.when != When::absent && held.when != When::no_duplicate;
      }))
    return;
  split.purpose = Purpose::split_gap;
  split.mode = wide->mode;
  split.kind = LockKind::gap;
  split.when = When::in_own_gap;
  add_request(std::move(split));
}

/// MySQL 5.7 before 5.7.26 keeps the place of an upsert's key even if no row has it.
void Planner::add_gap_of_old_upsert(LockRequest check) {
  const bool may_be_old = session_.version == mysql_5_7 && session_.locks_gaps();
  if (!statement_->upsert || (!keeps_places_of_keys(session_) && !may_be_old)) return;
  check.kind = LockKind::gap;
  check.when = When::no_duplicate;
  if (may_be_old) check.likelihood = Likelihood::remote;
  add_request(std::move(check));
}

/// In a secondary index it locks gaps at every isolation level.
void Planner::add_duplicate_check(const RowChange& change, const Table& table, const Index& index) {
  const bool is_clustered = &index == table.clustered_index();
  LockRequest request{
      change.access,
      Purpose::duplicate_check,
      index.name,
      change.duplicate_mode,
      is_clustered && !keeps_places_of_keys(session_) ? LockKind::record : LockKind::next_key,
      keys_that_can_collide(change.after, index),
      Extent::inside,
      When::duplicate};
  request.path = index.name;
  if (request.keys.empty()) return;
  add_request(request);
  if (is_clustered || !change.before.empty()) return;
  add_gap_of_old_upsert(request);
  // The old entry is marked deleted, so the second check goes on to the next.
  if (statement_->verb == sql::Verb::replace) {
    LockRequest next = request;
    next.extent = Extent::above;
    next.kind = session_.version.is_mysql_from(80000) ? LockKind::gap : LockKind::next_key;
    add_request(std::move(next));
  }
  request.index = clustered_name(table);
  if (session_.locks_gaps() && session_.version.is_mysql_from(80000)) {
    add_request({change.access, Purpose::undone_row, request.index, LockMode::exclusive,
                 LockKind::gap, change.after, Extent::inside, When::duplicate});
  }
  request.purpose = Purpose::row;
  request.kind = LockKind::record;
  if (statement_->upsert) add_request(std::move(request));
}

}  // namespace unknot::locking
