#include "locking/coverage.hpp"

#include "model/bytes.hpp"
#include "sql/collation.hpp"

namespace unknot::locking {
namespace {

using sql::Operator;
using sql::Value;

/// Compares the keys of one access of one statement with a record.
class Comparer {
 public:
  Comparer(const PlannedStatement& statement, const Access& access)
      : statement_(statement.statement), access_(access) {}

  [[nodiscard]] Certainty within(const KeyRanges& ranges, const sql::Row& key,
                                 const sql::Row& hints) const {
    Certainty best = Certainty::no;
    for (const KeyRange& range : ranges) best = std::max(best, within(range, key, hints));
    return best;
  }

  /// Whether all of `ranges` lies above the record, and so beyond the gap below it.
  [[nodiscard]] bool all_above(const KeyRanges& ranges, const sql::Row& key) const {
    return !key.empty() && std::ranges::all_of(ranges, [&](const KeyRange& range) {
      return std::ranges::any_of(range, [&](Comparison bound) {
        if (bound.column != key[0].column || (!bound.is_equality() && !bound.is_lower_bound()))
          return false;
        bound.op = Operator::greater_or_equal;
        return holds(bound, key) == false;
      });
    });
  }

 private:
  [[nodiscard]] std::optional<bool> holds(const Comparison& comparison, const sql::Row& row) const {
    const Value* value = value_in(row, comparison.column);
    if (value == nullptr) return std::nullopt;
    const Column* column =
        access_.definition != nullptr ? access_.definition->column(comparison.column) : nullptr;
    std::optional<bool> result = false;
    for (const Value& bound : comparison.values) {
      const auto passed = passes(*value, comparison.op, statement_.bind(bound), column);
      if (passed == true) return true;
      if (!passed) result.reset();
    }
    return result;
  }

  [[nodiscard]] Certainty within(const KeyRange& range, const sql::Row& key,
                                 const sql::Row& hints) const {
    bool by_key = false;
    bool by_hint = false;
    bool doubted = false;
    for (const Comparison& comparison : range) {
      const auto firm = holds(comparison, key);
      // With no indexes to go by, the record may be the entry that an UPDATE has just added.
      if (firm == false &&
          (access_.definition != nullptr || !has(access_.changed, comparison.column)))
        return Certainty::no;
      by_key |= firm == true;
      const auto hinted = firm ? std::nullopt : holds(comparison, hints);
      by_hint |= hinted == true;
      doubted |= hinted == false && !has(access_.changed, comparison.column);
    }
    if (by_key || (by_hint && !doubted)) return Certainty::yes;
    return range.empty() && access_.search == Search::scan ? Certainty::probably : Certainty::maybe;
  }

  const sql::Prepared& statement_;
  const Access& access_;
};

bool is_on(const Access& access, const LockRequest& request, const WantedLock& wanted) {
  if (!equal_ignoring_case(access.table, wanted.table)) return false;
  const bool known = access.definition != nullptr && !wanted.index.empty() &&
                     (access.definition->index(wanted.index) != nullptr ||
                      wanted.index == clustered_name(*access.definition));
  return !known || request.index.empty() || equal_ignoring_case(request.index, wanted.index);
}

Certainty on_record(const Comparer& comparer, const LockRequest& request,
                    const WantedLock& wanted) {
  const Certainty inside = comparer.within(request.keys, wanted.key, wanted.hints);
  if (request.extent == Extent::inside || request.extent == Extent::first) return inside;
  const bool beyond = inside == Certainty::yes || (request.extent == Extent::above &&
                                                   comparer.all_above(request.keys, wanted.key));
  return beyond ? Certainty::no : Certainty::maybe;
}

/// A report shows only the upper end of a gap.
Certainty on_gap(const Comparer& comparer, const LockRequest& request, const WantedLock& wanted) {
  const bool by_search = request.purpose == Purpose::search;
  if (!by_search) {
    const bool on_it = request.purpose == Purpose::duplicate_check &&
                       comparer.within(request.keys, wanted.key, {}) == Certainty::yes;
    return on_it || request.when == When::no_duplicate ? Certainty::probably : Certainty::maybe;
  }
  for (const sql::Row& row : rows_of(wanted.inserted, 20)) {
    if (comparer.within(request.keys, row, {}) == Certainty::yes) return Certainty::yes;
  }
  if (request.kind == LockKind::next_key && request.extent == Extent::inside &&
      comparer.within(request.keys, wanted.key, {}) == Certainty::yes)
    return Certainty::yes;
  if (comparer.all_above(request.keys, wanted.key)) return Certainty::no;
  return request.search == Search::unique && request.when == When::found ? Certainty::maybe
                                                                         : Certainty::probably;
}

Certainty blocks(const PlannedStatement& statement, const LockRequest& request,
                 const WantedLock& wanted) {
  const Access& access = statement.plan->access_of(request);
  if (request.when == When::in_passing || wanted.blocker.value_or(request.mode) != request.mode ||
      (request.kind == LockKind::table) != (wanted.kind == LockKind::table) ||
      !must_wait(LockType{wanted.mode, wanted.kind}, LockType{request.mode, request.kind}) ||
      !is_on(access, request, wanted))
    return Certainty::no;
  if (wanted.kind == LockKind::table) return Certainty::yes;
  const Comparer comparer(statement, access);
  const Certainty certainty =
      wanted.is_gap() ? on_gap(comparer, request, wanted) : on_record(comparer, request, wanted);
  if (statement.met_duplicate && request.purpose == Purpose::duplicate_check &&
      comparer.within(request.keys, wanted.key, {}) == Certainty::yes)
    return Certainty::yes;
  if (request.likelihood == Likelihood::remote && (!access.mode || certainty < Certainty::yes))
    return std::min(certainty, Certainty::maybe);
  return certainty;
}

/// Without the schema, any write of the row's key may be that of a child.
bool may_refer_to(const PlannedStatement& statement, const WantedLock& wanted) {
  const sql::Row& key = wanted.key.empty() ? wanted.hints : wanted.key;
  const auto is_undefined_insert = [](const Access& access) {
    return access.action == Action::insert && access.definition == nullptr;
  };
  return wanted.blocker == LockMode::shared && !key.empty() &&
         std::ranges::any_of(statement.plan->accesses, is_undefined_insert) &&
         std::ranges::any_of(statement.statement.bindings(), [&](const sql::Binding& binding) {
           return sql::same_value(binding.value, key[0].value, nullptr);
         });
}

Cover best_cover(const PlannedStatement& statement, const WantedLock& wanted, const auto& counts) {
  Cover best;
  for (const LockRequest& request : statement.plan->requests) {
    if (!counts(request)) continue;
    const Certainty certainty = blocks(statement, request, wanted);
    if (certainty > best.certainty) best = {certainty, &request};
    if (certainty == Certainty::yes) break;
  }
  return best;
}

bool has_one_row(const Access& access) {
  return access.filter.size() == 1 &&
         (access.action == Action::insert || access.search == Search::unique) &&
         std::ranges::all_of(access.filter[0],
                             [](const Comparison& part) { return part.values.size() == 1; });
}

bool is_at_first_row(const PlannedStatement& statement, const Transaction& transaction,
                     const LockRequest& awaited) {
  const Plan& plan = *statement.plan;
  const Access& first = plan.accesses.front();
  const bool one_range =
      awaited.keys.size() == 1 && std::ranges::all_of(awaited.keys[0], [](const Comparison& part) {
        return part.values.size() == 1;
      });
  return (has_one_row(first) && !statement.tree().from_select && plan.complete() &&
          (awaited.access == 0 || has_one_row(plan.access_of(awaited)))) ||
         (awaited.access == 0 && one_range && awaited.purpose == Purpose::search &&
          transaction.operation == "starting index read" && transaction.tables_in_use <= 1 &&
          first.definition != nullptr);
}

Value value_of(const KeyPart& part) {
  if (!part.value) return {Value::Kind::null, "NULL"};
  if (part.quoted) return {Value::Kind::string, *part.value};
  if (!part.value->empty() && has_only_digits(*part.value))
    return {Value::Kind::number, *part.value};
  return sql::value_of(sql::tokenize(*part.value));
}

bool is_writing(const Transaction& transaction) {
  return transaction.operation == "inserting" || transaction.operation == "updating or deleting";
}

}  // namespace

sql::Row row_of(const std::vector<KeyPart>& parts) {
  sql::Row row;
  for (const KeyPart& part : parts) {
    if (part.column.empty() || part.partial || part.prefix) continue;
    row.push_back({lowered(part.column), value_of(part)});
  }
  return row;
}

WantedLock wanted_on(const Lock& lock, const Record* record) {
  WantedLock wanted{lock.table, lock.index.value_or(""), lock.mode, lock.kind};
  if (record == nullptr || !record->key) return wanted;
  wanted.is_live = !record->deleted;
  wanted.key = row_of(record->key->parts);
  const bool ends_in_its_key =
      !lock.on_clustered_index() && !record->key->guessed && !record->writer();
  append(ends_in_its_key ? wanted.key : wanted.hints, row_of(record->key->rest));
  // A time may be in another zone.
  for (sql::Row* row : {&wanted.key, &wanted.hints}) {
    std::erase_if(*row, [](const sql::Binding& cell) {
      return cell.value.kind == Value::Kind::string && parse_timestamp(cell.value.text);
    });
  }
  return wanted;
}

WantedLock wanted_by(const PlannedStatement& waiting, const Lock& lock) {
  WantedLock wanted = wanted_on(lock, lock.record());
  for (const LockRequest& request : waiting.plan->requests) {
    const Access& access = waiting.plan->access_of(request);
    const bool tells = wanted.is_gap()
                           ? request.purpose == Purpose::insertion
                           : wanted.key.empty() && wanted.hints.empty() &&
                                 access.action != Action::insert && request.kind != LockKind::table;
    if (!tells || !is_on(access, request, wanted)) continue;
    if (wanted.is_gap()) {
      append(wanted.inserted, bound(request.keys, waiting.statement));
    } else {
      wanted.hints = fixed_columns(access.filter, waiting.statement);
    }
  }
  return wanted;
}

WantedLock wanted_by(const PlannedStatement& waiting) {
  for (const Access& access : waiting.plan->accesses) {
    if (access.action == Action::insert) {
      return {.table = access.table,
              .kind = LockKind::insert_intention,
              .inserted = bound(access.filter, waiting.statement)};
    }
    if (access.mode) {
      return {.table = access.table,
              .mode = *access.mode,
              .hints = fixed_columns(access.filter, waiting.statement)};
    }
  }
  return {};
}

const LockRequest* awaited_request(const PlannedStatement& statement,
                                   const Transaction& transaction) {
  if (!transaction.waits_for) return nullptr;
  const Lock& lock = *transaction.waits_for;
  const WantedLock place = wanted_on(lock, nullptr);
  const bool on_a_record = !place.is_gap() && place.kind != LockKind::table;
  std::vector<const LockRequest*> fitting;
  fitting.reserve(statement.plan->requests.size());
  for (const LockRequest& request : statement.plan->requests) {
    if (request.mode == place.mode && request.purpose != Purpose::new_entry &&
        (on_a_record ? request.locks_record() : request.kind == place.kind) &&
        is_on(statement.plan->access_of(request), request, place))
      fitting.push_back(&request);
  }
  const auto keep_best = [&](const auto& merit) {
    if (fitting.size() < 2) return;
    const auto best = merit(*std::ranges::max_element(fitting, {}, merit));
    std::erase_if(fitting, [&](const LockRequest* request) { return merit(request) != best; });
  };
  keep_best([&](const LockRequest* request) {
    const Access& access = statement.plan->access_of(*request);
    const bool by_write = access.by_foreign_key() || access.action == Action::insert ||
                          (request->purpose != Purpose::search && request->purpose != Purpose::row);
    return by_write == is_writing(transaction);
  });
  if (on_a_record && fitting.size() > 1) {
    keep_best([&, wanted = wanted_on(lock, lock.record())](const LockRequest* request) {
      return on_record({statement, statement.plan->access_of(*request)}, *request, wanted);
    });
  }
  keep_best([&](const LockRequest* request) {
    return std::pair(request->kind == place.kind, request->likelihood == Likelihood::expected);
  });
  return fitting.empty() ? nullptr : fitting.front();
}

Cover cover_of(const PlannedStatement& statement, const WantedLock& wanted) {
  const Cover best = best_cover(statement, wanted, [](const LockRequest&) { return true; });
  if (best.certainty == Certainty::no &&
      (!statement.plan->complete() || may_refer_to(statement, wanted)))
    return {Certainty::maybe};
  return best;
}

Cover cover_so_far(const PlannedStatement& statement, const Transaction& transaction,
                   const LockRequest* awaited, const WantedLock& wanted) {
  const bool at_first_row = awaited != nullptr && is_at_first_row(statement, transaction, *awaited);
  const Cover best = best_cover(statement, wanted, [&](const LockRequest& request) {
    return !at_first_row || &request < awaited;
  });
  // In the middle of a search, the optimiser's choice is known less well than that it locks there.
  const bool may_have_strayed =
      transaction.operation == "fetching rows" &&
      std::ranges::any_of(statement.plan->accesses, [&](const Access& access) {
        return equal_ignoring_case(access.table, wanted.table) && access.mode &&
               wanted.blocker.value_or(*access.mode) == access.mode && !has_one_row(access);
      });
  const bool cut_before_its_search =
      !statement.plan->complete() && (!statement.tree().inserts() || statement.tree().from_select);
  if (best.certainty != Certainty::no) return best;
  if (may_have_strayed) return {Certainty::probably};
  return {cut_before_its_search ? Certainty::maybe : Certainty::no};
}

bool locks_table(const PlannedStatement& statement, std::string_view table) {
  return std::ranges::any_of(statement.plan->accesses, [&](const Access& access) {
    return equal_ignoring_case(access.table, table) && access.locks();
  });
}

bool may_wait_for(const PlannedStatement& statement, const Lock& lock) {
  WantedLock place = wanted_on(lock, lock.record());
  if (place.is_gap()) return locks_table(statement, place.table);
  place.mode = LockMode::exclusive;
  return cover_of(statement, place).certainty != Certainty::no;
}

bool names_row(const PlannedStatement& statement, const WantedLock& wanted) {
  return std::ranges::any_of(statement.plan->accesses, [&](const Access& access) {
    return access.is_in_text() && equal_ignoring_case(access.table, wanted.table) &&
           Comparer(statement, access).within(access.filter, wanted.key, wanted.hints) ==
               Certainty::yes;
  });
}

Session session_of(const Report& report, const LockModel& model) {
  ServerFacts shown;
  if (report.layout == Layout::last_hop) shown.version = mysql_5_7;
  if (report.mariadb) shown.version = mariadb_10_11;
  return model.session(shown, report.database());
}

}  // namespace unknot::locking
