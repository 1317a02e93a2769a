#include "lint/footprint.hpp"

#include <ranges>

#include "model/bytes.hpp"
#include "sql/collation.hpp"

namespace unknot::lint {
namespace {

bool is_within(std::span<const Cell> part, std::span<const Cell> whole) {
  return std::ranges::all_of(part, [&](const Cell& cell) {
    return std::ranges::find(whole, cell.hash, &Cell::hash) != whole.end();
  });
}

bool has_column(std::span<const Cell> cells, const Cell& like) {
  return std::ranges::any_of(
      cells, [&](const Cell& cell) { return cell.column->hash == like.column->hash; });
}

/// A key that the insert does not give is one that the server chose, and the code was then told.
bool may_have_inserted(const RowAccess& insert, const RowAccess& later) {
  const bool by_generated_key = later.key.size() == 1 && !has_column(insert.key, later.key[0]);
  return !insert.profile->tree().upsert && !insert.profile->tree().ignores && !later.key.empty() &&
         (by_generated_key || is_within(later.key, insert.key));
}

bool in_one_table(const RowAccess& a, const RowAccess& b) {
  const std::string& x = a.target->access.schema;
  const std::string& y = b.target->access.schema;
  return a.target->shard_id == b.target->shard_id &&
         (x.empty() || y.empty() || equal_ignoring_case(x, y));
}

std::string role_suffix(const locking::Access& access) {
  if (access.program != nullptr) return concat({", by a ", access.program->kind(), ","});
  if (access.role == locking::Role::cascade) return ", by a cascade,";
  return access.by_foreign_key() ? ", by a foreign key," : "";
}

std::string_view take_number(std::string_view& text) {
  while (text.size() > 1 && text[0] == '0' && is_digit(text[1])) text.remove_prefix(1);
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// The code may have its keys from those, so a fix cannot use the keys before them.
std::vector<std::string> reads_among(const std::vector<AppStatement>& statements, std::size_t first,
                                     std::size_t end) {
  constexpr std::size_t max_statements = 20;
  std::vector<std::string> reads;
  for (std::size_t i = std::max(first, end - std::min(end, max_statements)); i < end; ++i) {
    const std::string& text = statements[i].sql;
    if (!statements[i].ansi_quotes && equal_ignoring_case(trim(text).substr(0, 6), "select"))
      reads.push_back(text);
  }
  return reads;
}

}  // namespace

bool same_row(const RowAccess& a, const RowAccess& b) {
  if (!in_one_table(a, b) || a.key.empty() || b.key.empty()) return false;
  if (a.key.size() == b.key.size()) return a.row == b.row;
  return a.key.size() < b.key.size() ? is_within(a.key, b.key) : is_within(b.key, a.key);
}

bool may_be_same_row(const RowAccess& a, const RowAccess& b) {
  return in_one_table(a, b) && std::ranges::all_of(a.key, [&](const Cell& cell) {
           return !has_column(b.key, cell) || is_within({&cell, 1}, b.key);
         });
}

bool rules_out(const RowAccess& earlier, const RowAccess& later) {
  const auto is_taken = [&](const locking::Branching& branch) {
    return branch.opposite && std::ranges::count(earlier.target->access.branches, branch.opposite,
                                                 &locking::Branching::condition) > 0;
  };
  return earlier.statement == later.statement &&
         std::ranges::any_of(later.target->access.branches, is_taken);
}

/// A column that is searched but not inserted, such as a status, is left to its default.
bool inserts_what_is_sought(const RowAccess& insert, const RowAccess& search) {
  if (insert.target->shard_id != search.target->shard_id) return false;
  bool agrees = false;
  for (const Cell& cell : search.key) {
    const bool is_a_bound =
        locking::equality_on(search.target->access.filter.at(0), cell.column->name) == nullptr;
    if (is_a_bound || !has_column(insert.key, cell)) continue;
    if (!is_within({&cell, 1}, insert.key)) return false;
    agrees = true;
  }
  return agrees;
}

void Footprint::read(const AppTransaction& transaction, Profiles& profiles, std::size_t part) {
  transaction_ = &transaction;
  plan_statements(profiles);
  std::size_t cells = 0;
  overflowed_ = false;
  for (const Profile* profile : profiles_) {
    overflowed_ |= profile->plan->past_a_limit;
    for (const TableUse& target : profile->targets) {
      for (const std::vector<KeyColumn>& row : target.rows) cells += row.size();
    }
  }
  cells_.clear();
  cells_.reserve(cells);  // Accesses point into it.
  accesses_.clear();
  parts_ = 1;
  bounds_ = transaction.bounds;
  for (std::size_t i = 0; i < profiles_.size(); ++i) {
    for (const TableUse& target : profiles_[i]->targets) {
      if (parts_ - 1 + target.boundaries_before == part) add_accesses(target, i);
    }
    for (const locking::Boundary& boundary : profiles_[i]->plan->boundaries) {
      if (parts_++ == part) bounds_ = boundary.begins ? Basis::logged : bounds_;
    }
  }
  guards_.clear();
  claims_.clear();
  snapshot_ = nullptr;
  if (bounds_ != Basis::unknown) relate_accesses();
}

void Footprint::relate_accesses() {
  for (RowAccess& access : accesses_) {
    access.use() == Use::insert ? add_claim(access) : relate_to_earlier(access);
    if (snapshot_ == nullptr && access.use() == Use::read &&
        isolation_ == Isolation::repeatable_read)
      snapshot_ = &access;
  }
}

void Footprint::add_claim(const RowAccess& insert) {
  constexpr std::size_t reach = 200;
  const Table* table = insert.target->access.definition;
  const std::span<const RowAccess> earlier = before(insert);
  if (table == nullptr || earlier.empty()) return;
  for (const RowAccess& check :
       earlier.last(std::min(earlier.size(), reach)) | std::views::reverse) {
    if (check.use() != Use::read || check.table() != insert.table() || check.key.empty() ||
        !is_within(check.key, insert.key) || table->unique_key_within(check.target->key) == nullptr)
      continue;
    RowAccess& claim = claims_.emplace_back(insert);
    std::tie(claim.key, claim.row, claim.key_kind) = std::tie(check.key, check.row, check.key_kind);
    claim.claims = true;
    return;
  }
}

void Footprint::plan_statements(Profiles& profiles) {
  const locking::LockModel& model = profiles.model();
  const std::string usual = locking::usual_database(model.catalog());
  locking::Session session =
      model.session({transaction_->isolation.value_or(Isolation::repeatable_read)});
  isolation_ = session.isolation.value_or(Isolation::repeatable_read);
  statements_.clear();
  profiles_.clear();
  for (const AppStatement& sent : transaction_->statements) {
    session.database = sent.database.empty() ? usual : sent.database.text();
    profiles_.push_back(&profiles.of(statements_.emplace_back(model.plan(sent, session))));
  }
  crosses_tenants_ = has_one_table_in_two_databases();
  for (std::size_t i = 0; crosses_tenants_ && i < profiles_.size(); ++i)
    profiles_[i] = &profiles.of(statements_[i], transaction_->statements[i].database.text());
}

std::string_view Footprint::database_of(const TableUse& target, std::size_t statement) const {
  return target.database.empty() ? transaction_->statements[statement].database.text()
                                 : target.database;
}

bool Footprint::has_one_table_in_two_databases() const {
  std::vector<std::pair<std::uint64_t, std::string_view>> seen;
  for (std::size_t i = 0; i < profiles_.size(); ++i) {
    for (const TableUse& target : profiles_[i]->targets) {
      const std::string_view database = database_of(target, i);
      if (database.empty()) continue;
      const auto same =
          std::ranges::find(seen, target.table_id, [](const auto& entry) { return entry.first; });
      if (same == seen.end()) {
        seen.emplace_back(target.table_id, database);
      } else if (!equal_ignoring_case(same->second, database)) {
        return true;
      }
    }
  }
  return false;
}

void Footprint::add_accesses(const TableUse& target, std::size_t statement) {
  const std::size_t first = accesses_.size();
  overflowed_ |=
      first + target.rows.size() > max_accesses || target.rows.size() == Profiles::max_rows;
  for (std::size_t row = 0; row < target.rows.size() && accesses_.size() < max_accesses; ++row) {
    RowAccess access{profiles_[statement], &target, statement, &statements_[statement].statement};
    access.first_of_target = first;
    const std::size_t start = cells_.size();
    for (const KeyColumn& column : target.rows[row]) {
      sql::Value value = access.values->bind(column.value);
      if (!value.known()) continue;
      const std::uint64_t hash = sql::collation_hash(value, column.definition, column.hash);
      cells_.push_back({&column, std::move(value), hash});
      access.row += hash ^ target.shard_id;
      access.key_kind += column.hash ^ target.table_id;
    }
    access.key = std::span(cells_).subspan(start);
    access.lacks_values = access.key.empty() && !target.rows[row].empty();
    accesses_.push_back(access);
  }
  if (!target.is_search() || target.rows.size() == 1) return;
  const std::span rows = std::span(accesses_).subspan(first);
  std::ranges::stable_sort(rows, [](const RowAccess& a, const RowAccess& b) {
    return std::ranges::lexicographical_compare(a.key, b.key, [](const Cell& x, const Cell& y) {
      return compare_naturally(x.value.text, y.value.text) < 0;
    });
  });
  if (target.access.descending) std::ranges::reverse(rows);
}

void Footprint::relate_to_earlier(RowAccess& access) {
  constexpr std::size_t max_guards = 3;
  bool first_of_its_table = true;
  for (const RowAccess& earlier : before(access)) {
    if (earlier.target->shard_id != access.target->shard_id) continue;
    if (earlier.use() == Use::insert) {
      access.fresh |= earlier.statement < access.statement && may_have_inserted(earlier, access);
    } else if (earlier.use() != Use::read) {
      first_of_its_table &= earlier.fresh;
      // A parent goes only once it has no child left, so the code has deleted them all.
      access.held |=
          access.target->access.role == locking::Role::child_check && earlier.is(sql::Verb::remove);
      // It goes on with the rows that it got.
      access.held |= earlier.target->access.waiting == sql::Waiting::skip_locked;
      access.held |= earlier.use() >= access.use() && !earlier.key.empty() &&
                     is_within(earlier.key, access.key);
    }
  }
  if (!first_of_its_table || access.fresh || access.use() == Use::read) return;
  if (access.use() == Use::exclusive && access.row != 0 && access.target->rows.size() == 1 &&
      guards_.size() < max_guards)
    guards_.push_back(&access);
}

Witness Footprint::witness(
    std::span<const std::pair<std::string_view, const RowAccess*>> steps) const {
  Witness witness{transaction_->trace,
                  transaction_->thread,
                  transaction_->message_id,
                  {},
                  transaction_->isolation};
  std::size_t next = 0;
  for (const auto& [role, access] : steps) {
    sql::Row row;
    for (const Cell& cell : access->use() == Use::insert ? std::span<const Cell>() : access->key)
      row.push_back({cell.column->spelling(), cell.value});
    const AppStatement& statement = transaction_->statements[access->statement];
    witness.steps.push_back(
        {concat({role, role_suffix(access->target->access)}), access->target->table,
         sql::to_sql(row),
         statement.ansi_quotes
             ? sql::in_plain_dialect(statement.sql, {.ansi_quotes = true}).value_or(statement.sql)
             : statement.sql,
         statement.source, statement.met_duplicate,
         crosses_tenants_ ? access->target->database : "",
         reads_among(transaction_->statements, next, access->statement)});
    next = access->statement + 1;
  }
  return witness;
}

std::weak_ordering compare_naturally(std::string_view a, std::string_view b) {
  if (a.size() == b.size() && has_only_digits(a) && has_only_digits(b)) return a <=> b;
  const auto is_signed = [](std::string_view text) {
    return text.starts_with('-') || contains(text, ".");
  };
  if (is_signed(a) || is_signed(b)) {
    const auto x = to_number<double>(a);
    const auto y = to_number<double>(b);
    if (x && y) return std::weak_order(*x, *y);
  }
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return std::pair(x.size(), x) <=> std::pair(y.size(), y);
    } else {
      if (to_lower(a[0]) != to_lower(b[0]))
        return static_cast<unsigned char>(to_lower(a[0])) <=>
               static_cast<unsigned char>(to_lower(b[0]));
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.size() <=> b.size();
}

}  // namespace unknot::lint
