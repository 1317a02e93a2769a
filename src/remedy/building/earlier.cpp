// Stand-ins for what a side ran before, by the kinds of statement that can have left its lock.

#include <fmt/core.h>

#include <array>

#include "remedy/building/history.hpp"
#include "remedy/building/population.hpp"
#include "remedy/building/values.hpp"

namespace unknot::remedy {
namespace {

using locking::OriginKind;
using sql::Row;
using sql::Statement;
using Kind = sql::Value::Kind;

sql::ReadLock read_lock_for(LockMode mode) {
  return mode == LockMode::shared ? sql::ReadLock::shared : sql::ReadLock::exclusive;
}

/// The leading columns of `index` that `cells` has.
Row key_in(const Row& cells, const Index* index) {
  Row key;
  for (const std::string& column :
       index != nullptr ? index->columns() : std::vector<std::string>()) {
    const sql::Value* value = value_in(cells, column);
    if (value == nullptr || !value->known()) break;
    key.push_back({lowered(column), *value});
  }
  return key;
}

Statement write_of(sql::Verb verb, const Table& table, const Row& key) {
  return {.verb = verb,
          .query = {.from = {{.name = table.name}}, .where = sql::condition_for(key)}};
}

/// The rows that `statement` inserts into `table`, or looks for there.
std::vector<Row> rows_named_by(const locking::PlannedStatement& statement, const Table& table) {
  constexpr std::size_t max_rows = 4;
  std::vector<Row> rows;
  for (const locking::Access& access : statement.plan->accesses) {
    if (access.definition != &table || access.role == locking::Role::duplicate ||
        (statement.tree().inserts() && access.role == locking::Role::source))
      continue;
    for (const Row& row : locking::rows_of(access.filter, max_rows))
      add_once(rows, statement.statement.bind(row));
  }
  return rows;
}

class EarlierStatements {
 public:
  EarlierStatements(const History& waiting, const ReportedSide& holder, const ReportedSide& waiter,
                    const std::string& waiters_statement)
      : waiting_(waiting),
        holder_(holder),
        lock_(waiter.awaited),
        table_(waiter.table()),
        index_(table_.index(lock_.index.value_or(""))),
        model_(holder.catalog),
        waiters_text_(waiters_statement),
        own_(model_.plan(waiting.statements[waiting.waiting].text, holder.session)),
        waiters_(model_.plan(waiters_statement, holder.session)),
        wanted_(locking::wanted_by(waiters_, lock_)) {
    const auto& holds = holder.printed.holds;
    const auto held =
        std::ranges::find_if(holds, [&](const Lock& own) { return blocks(own, lock_); });
    if (held != holds.end()) wanted_.blocker = held->mode;
    if (held == holds.end() && !wanted_.is_gap() && !lock_.records.empty() &&
        same_target(lock_, holder.awaited) && holder.awaited.kind != LockKind::insert_intention)
      wanted_.blocker = LockMode::shared;  // Two can wait for one record only if both share it.
    origins_ =
        locking::origins_of({holder.printed, own_, locking::awaited_request(own_, holder.printed),
                             held == holds.end() ? nullptr : &*held},
                            lock_, wanted_, holder.catalog);
    record_ = lock_.record() != nullptr ? cells_of(*lock_.record()) : Row();
    if (record_.empty()) record_ = waiter.key();
  }

  std::vector<History> find() {
    constexpr std::array own_costs{unlikely + 1, 4, 1, 0};  // By certainty.
    found_.emplace_back(waiting_).cost +=
        own_costs.at(static_cast<std::size_t>(origins_.own.certainty));
    if (lock_.kind == LockKind::table) return found_;
    add_known_statements();
    if (wanted_.is_gap()) {
      add_gap_locks();
    } else {
      if (wanted_.blocker != LockMode::shared) add_exclusive_locks();
      if (wanted_.blocker != LockMode::exclusive && lock_.mode == LockMode::exclusive)
        add_shared_locks();
    }
    return found_;
  }

 private:
  void add(const std::string& text, std::initializer_list<OriginKind> kinds, int cost) {
    if (std::ranges::any_of(found_, [&](const History& other) {
          return other.took_lock && other.statements[0].text == text;
        }))
      return;
    const bool fits = std::ranges::any_of(
        origins_.earlier, [&](const locking::Origin& origin) { return has(kinds, origin.kind); });
    History& history = found_.emplace_back(waiting_);
    history.statements.insert(history.statements.begin(),
                              {.text = text, .wording = {Evidence::assumed}});
    if (!history.sent.empty()) history.sent.insert(history.sent.begin(), {Micros::min(), 0});
    ++history.waiting;
    history.took_lock = 0;
    history.cost += cost + (fits ? 0 : unlikely);
    history.assumptions.push_back(
        {fmt::format("no log shows how {} got its lock; it is taken to have run", holder_.name()),
         {UserData::sql(text)}});
  }

  void add(const Statement& statement, std::initializer_list<OriginKind> kinds, int cost) {
    // With no primary key, a lock on one row is as a rule left by a read of them all.
    const bool may_scan =
        statement.verb == sql::Verb::select && table_.clustered_index() == nullptr;
    if (statement.inserts() || statement.query.where || may_scan)
      add(sql::to_sql(statement), kinds, cost);
  }

  /// Where both sides run one piece of code, the holder ran what the waiter is running now, or its
  /// own statement for another key.
  void add_known_statements() {
    const auto add_if_it_blocks = [this](const std::string& text, int cost) {
      const locking::PlannedStatement planned = model_.plan(text, holder_.session);
      const locking::Cover cover = locking::cover_of(planned, wanted_);
      if (cover.request == nullptr) return;
      const locking::Access& access = planned.plan->access_of(*cover.request);
      cost += cover.certainty == locking::Certainty::maybe || !access.is_in_text() ? 2 : 0;
      add(text,
          {kind_of(planned.tree(), access, *cover.request),
           access.mode == LockMode::exclusive && access.action != locking::Action::read
               ? OriginKind::idle_write
               : OriginKind::table_lock},
          cost);
    };
    add_if_it_blocks(waiters_text_, waiters_.tree().writes() ? 1 : 2);
    const ParsedStep own(waiting_.statements[waiting_.waiting]);
    const Row key = key_in(record_, index_);
    if (own.keyed() && own.uses(table_.name) && !key.empty()) {
      Statement again = own.statement;
      again.query.where = sql::condition_for(key);
      add_if_it_blocks(sql::to_sql(again), 2);
    }
    if (own.statement.upsert) add_if_it_blocks(own.step.text, 3);
  }

  static OriginKind kind_of(const Statement& statement, const locking::Access& access,
                            const locking::LockRequest& request) {
    if (access.role == locking::Role::parent_check) return OriginKind::parent_check;
    if (request.mode == LockMode::shared) {
      if (request.purpose == locking::Purpose::duplicate_check) return OriginKind::duplicate_check;
      return statement.writes() ? OriginKind::source : OriginKind::shared_read;
    }
    if (access.action == locking::Action::read) return OriginKind::exclusive_read;
    if (statement.inserts()) return statement.upsert ? OriginKind::upsert : OriginKind::insert;
    return access.action == locking::Action::remove ? OriginKind::remove : OriginKind::update;
  }

  /// Of the row's primary key, where the dump has it.
  [[nodiscard]] Row row_key() const {
    const Index* primary = table_.clustered_index();
    const Row key = key_in(record_, primary);
    return primary != nullptr && key.size() == primary->parts.size() ? key : record_key();
  }

  [[nodiscard]] Row record_key() const {
    const Row key = key_in(record_, index_);
    return key.empty() && lock_.key() == nullptr ? record_ : key;
  }

  /// It changes a column of the locked index or, for the row itself, one that no index has.
  [[nodiscard]] std::optional<Statement> update_of_row() const {
    const bool moves_entry = !lock_.on_clustered_index() && index_ != nullptr;
    const auto fits = [&](const Column& column) {
      const bool indexed = std::ranges::any_of(
          table_.indexes, [&](const Index& index) { return index.has_column(column.name); });
      const bool refers = std::ranges::any_of(table_.foreign_keys, [&](const ForeignKey& key) {
        return has_name(key.columns, column.name);
      });
      return !column.generated && !refers &&
             (moves_entry ? index_->has_column(column.name) : !indexed);
    };
    const Column* chosen = nullptr;
    for (const Column& column : table_.columns) {
      if (fits(column) && (chosen == nullptr ||
                           (column.family <= TypeFamily::floating && !column.has_few_values())))
        chosen = &column;
    }
    if (chosen == nullptr) return std::nullopt;
    Statement update = write_of(sql::Verb::update, table_, row_key());
    const sql::Expression column = sql::column(chosen->name);
    const bool counts = chosen->family <= TypeFamily::floating;
    const sql::Value other = chosen->members.empty()
                                 ? any_value(*chosen)
                                 : sql::Value{Kind::string, chosen->members.back()};
    update.assignments = {
        {column,
         counts ? sql::operation(sql::Operator::plus, {column, sql::literal({Kind::number, "1"})})
                : sql::literal(other)}};
    return update;
  }

  /// An INSERT that waits in a secondary index has got past the primary key.
  [[nodiscard]] bool would_stop_it_earlier(const sql::Binding& cell) const {
    const Index* primary = table_.clustered_index();
    return waiters_.tree().inserts() && !lock_.on_clustered_index() && primary != nullptr &&
           primary->parts.size() == 1 && primary->has_column(cell.column);
  }

  /// With the values that the waiter looks for, so that it comes to the row.
  [[nodiscard]] Row row_to_insert() const {
    Row row = record_;
    std::erase_if(row, [this](const sql::Binding& cell) {
      return std::ranges::none_of(
          table_.indexes, [&](const Index& index) { return index.has_column(cell.column); });
    });
    for (const Row& named : rows_named_by(waiters_, table_)) {
      for (const sql::Binding& cell : agree(named, row, table_) ? named : Row()) {
        if (cell.value.known() && value_in(row, cell.column) == nullptr &&
            !would_stop_it_earlier(cell))
          row.push_back(cell);
      }
    }
    return row;
  }

  void add_exclusive_locks() {
    const bool is_deleted = lock_.record() != nullptr && lock_.record()->deleted;
    if (!record_.empty())
      add(insert_with(table_, row_to_insert()), {OriginKind::insert},
          origins_.trace == locking::Trace::inserted ? 0 : 3);
    if (const auto update = update_of_row(); update && (is_deleted != lock_.on_clustered_index()))
      add(*update, {OriginKind::update}, 2);
    if (is_deleted) {
      add(write_of(sql::Verb::remove, table_, row_key()), {OriginKind::remove}, 2);
      if (!lock_.on_clustered_index() && !record_key().empty())
        add(write_of(sql::Verb::remove, table_, {record_key()[0]}), {OriginKind::remove}, 3);
    }
    const bool only_locked = origins_.trace >= locking::Trace::unchanged;
    add(select_of(table_.name, record_key(), sql::ReadLock::exclusive),
        {OriginKind::exclusive_read}, only_locked ? 1 : 3);
    if (record_key().size() > 1)
      add(select_of(table_.name, {record_key()[0]}, sql::ReadLock::exclusive),
          {OriginKind::exclusive_read}, 5);
  }

  void add_shared_locks() {
    for (const auto& [kind, child] : origins_.earlier) {
      if (kind == OriginKind::parent_check)
        add_child_insert(holder_.catalog.table(child, lock_.schema.value_or("")));
    }
    if (index_ != nullptr && index_->unique && !record_key().empty()) {
      Statement insert = insert_with(table_, record_key());
      insert.ignores = true;
      add(insert, {OriginKind::duplicate_check}, lock_.on_clustered_index() ? 4 : 1);
    }
    add(select_of(table_.name, record_key(), sql::ReadLock::shared), {OriginKind::shared_read}, 2);
  }

  void add_child_insert(const Table* child) {
    for (const ForeignKey& key :
         child != nullptr ? child->foreign_keys : std::vector<ForeignKey>()) {
      Row row = record_key();
      if (!equal_ignoring_case(key.parent, table_.name) || key.columns.size() != row.size())
        continue;
      for (std::size_t i = 0; i < row.size(); ++i) row[i].column = lowered(key.columns[i]);
      // Each side has a row of its own, and parents of its own for the other foreign keys.
      const sql::Value own{Kind::number, std::to_string(100 + holder_.printed.number)};
      for (const Column& column : child->columns) {
        const bool tells_apart = std::ranges::any_of(child->indexes, [&](const Index& index) {
          return index.unique && index.has_column(column.name);
        });
        if (tells_apart && !column.auto_increment && value_in(row, column.name) == nullptr &&
            (column.family <= TypeFamily::floating || column.family == TypeFamily::text))
          row.push_back(
              {lowered(column.name),
               {column.family == TypeFamily::text ? Kind::string : Kind::number, own.text}});
      }
      add(insert_with(*child, row), {OriginKind::parent_check}, 1);
    }
  }

  void add_gap_locks() {
    const sql::ReadLock mode = read_lock_for(wanted_.blocker.value_or(LockMode::exclusive));
    const std::initializer_list<OriginKind> search{OriginKind::exclusive_read,
                                                   OriginKind::shared_read};
    // A check before an insert looks for the holder's own key.
    const bool same_gap =
        same_target(lock_, holder_.awaited) && holder_.awaited.kind == LockKind::insert_intention;
    for (const locking::PlannedStatement* inserter : {&own_, &waiters_}) {
      for (const Row& row :
           inserter == &own_ && !same_gap ? std::vector<Row>() : rows_named_by(*inserter, table_))
        add(select_of(table_.name, key_in(row, index_), mode), search,
            inserter == &own_ || !same_gap ? 1 : 2);
    }
    const Row next = lock_.key() != nullptr ? key_in(record_, index_) : Row();
    if (!next.empty() && index_->unique && waiters_.tree().upsert) {
      Statement upsert = insert_with(table_, next);
      upsert.assignments = {{sql::column(next[0].column), sql::column(next[0].column)}};
      upsert.upsert = true;
      add(upsert, {OriginKind::upsert}, 2);
    }
    if (!next.empty()) add(select_of(table_.name, {next[0]}, mode), search, 3);
    if (index_ == nullptr) return;
    const Column* first = table_.column(index_->parts[0].column);
    if (first == nullptr) return;
    Statement scan = select_of(table_.name, {}, mode);
    if (first->auto_increment) {
      scan.query.where = sql::operation(
          sql::Operator::greater,
          {sql::column(first->name),
           sql::literal({Kind::number, first->type == "bigint" ? "1000000000000" : "2000000000"})});
      add(scan, search, 2);
    }
    scan = select_of(table_.name, {}, sql::ReadLock::shared);
    select_column(scan, first->name);
    scan.query.from[0].hints = {{"FORCE", "", {index_->name}}};
    add(sql::to_sql(scan), search, unlikely);
  }

  const History& waiting_;
  const ReportedSide& holder_;
  const Lock& lock_;
  const Table& table_;
  const Index* index_;
  locking::LockModel model_;
  const std::string& waiters_text_;
  locking::PlannedStatement own_;
  locking::PlannedStatement waiters_;
  locking::WantedLock wanted_;
  locking::Origins origins_;
  Row record_;
  std::vector<History> found_;
};

}  // namespace

sql::Statement insert_with(const Table& table, sql::Row row) {
  std::erase_if(row, [&](const sql::Binding& cell) {
    return table.column(cell.column) == nullptr || table.column(cell.column)->generated;
  });
  for (const Column& column : table.columns) {
    if (column.nullable || column.has_default || column.auto_increment || column.generated ||
        value_in(row, column.name) != nullptr)
      continue;
    // A parent that is numbered 0 cannot be put in.
    row.push_back({lowered(column.name), column.family == TypeFamily::integer
                                             ? sql::Value{Kind::number, "1"}
                                             : any_value(column)});
  }
  return insert_of(table.name, {row});
}

std::vector<History> with_earlier_statements(const History& waiting, const ReportedSide& holder,
                                             const ReportedSide& waiter,
                                             const std::string& waiters_statement) {
  return EarlierStatements(waiting, holder, waiter, waiters_statement).find();
}

std::vector<std::string> gates_for(const ReportedSide& side, const std::string& statement) {
  const Table& table = side.table();
  std::vector<std::string> gates;
  const Row key = side.awaited.kind != LockKind::insert_intention ? side.key() : Row();
  if (!key.empty()) {
    // A shared read of an index alone leaves the row behind the entry free.
    const bool shares =
        side.awaited.mode == LockMode::exclusive && !side.awaited.on_clustered_index();
    Statement read =
        select_of(table.name, key, shares ? sql::ReadLock::shared : sql::ReadLock::exclusive);
    select_column(read, key[0].column);
    gates.push_back(sql::to_sql(read));
  }
  // Of several new rows, the gate can have inserted one first.
  Statement insert = sql::parse_statement(statement);
  if (insert.rows.size() > 1) {
    insert.rows = {insert.rows[1]};
    gates.push_back(sql::to_sql(insert));
  }
  return gates;
}

}  // namespace unknot::remedy
