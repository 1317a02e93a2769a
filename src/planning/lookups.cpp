#include "planning/lookups.hpp"

#include "remedy/meaning.hpp"
#include "remedy/remedies/parts.hpp"

namespace unknot::planning {
namespace {

using locking::Access;
using remedy::Example;
using remedy::WantedLock;

/// The stretch of the primary keys of `table` that `access` comes to, or whose children it does;
/// empty unless it has both ends.
locking::KeyRange stretch_of(const Access& access, const Table& table,
                             const sql::Catalog& catalog) {
  const Index& primary = *table.clustered_index();
  if (!access.mode || !access.is_in_text() || access.definition == nullptr ||
      access.filter.size() != 1 || primary.parts.size() != 1)
    return {};
  const workload::Domain key{lowered(table.name), lowered(primary.parts[0].column)};
  locking::KeyRange stretch;
  for (const locking::Comparison& bound : access.filter[0]) {
    if (!bound.is_equality() && bound.op >= sql::Operator::less &&
        bound.op <= sql::Operator::greater_or_equal && bound.values.at(0).known() &&
        workload::domain_of(*access.definition, bound.column, catalog) == key)
      stretch.emplace_back(bound).column = key.column;
  }
  const bool has_both_ends =
      stretch.size() == 2 && stretch[0].is_lower_bound() != stretch[1].is_lower_bound();
  return has_both_ends ? stretch : locking::KeyRange();
}

std::vector<sql::Expression> parts_of(const sql::Expression& condition, sql::Operator joint) {
  return condition.is(joint) ? condition.operands : std::vector{condition};
}

/// Whether `wide` holds for every row for which `narrow` does, since it asks for no more.
bool takes_in(const sql::Expression& wide, const sql::Expression& narrow) {
  std::vector<std::string> asked;
  for (const sql::Expression& part : parts_of(narrow, sql::Operator::and_))
    asked.push_back(sql::to_sql(part));
  return std::ranges::all_of(parts_of(wide, sql::Operator::and_), [&](const sql::Expression& part) {
    return has(asked, sql::to_sql(part));
  });
}

void add_alternative(sql::Expression& where, sql::Expression added) {
  std::vector<sql::Expression> all = parts_of(where, sql::Operator::or_);
  if (std::ranges::any_of(all, [&](const sql::Expression& own) { return takes_in(own, added); }))
    return;
  std::erase_if(all, [&](const sql::Expression& own) { return takes_in(added, own); });
  all.push_back(std::move(added));
  where = all.size() == 1 ? std::move(all[0]) : sql::operation(sql::Operator::or_, std::move(all));
}

}  // namespace

void add_stretches(WantedLock& lock, const Example& example, const sql::Catalog& catalog) {
  for (std::size_t i = 0; i < example.steps.size(); ++i) {
    for (const Access& access : example.steps[i].plan.accesses) {
      const locking::KeyRange stretch = stretch_of(access, *lock.table, catalog);
      if (stretch.empty()) continue;
      add_once(lock.ranges, stretch);
      std::erase_if(lock.lookups,
                    [&](const WantedLock::Lookup& lookup) { return lookup.made_from == i; });
    }
  }
}

void condense(std::vector<WantedLock::Lookup>& lookups, const remedy::Subject& subject,
              const Example& example) {
  const auto is_plain = [](const sql::Query& query) {
    return query.where && !query.limit && query.from.size() == 1 && query.from[0].nested.empty();
  };
  std::vector<WantedLock::Lookup> kept;
  for (WantedLock::Lookup& lookup : lookups) {
    const sql::Statement bound = sql::bind(lookup.select, subject.catalog()).tree;
    const bool is_for_a_poll = lookup.made_from &&
                               remedy::polls_a_queue(example.steps[*lookup.made_from], subject) &&
                               !example.steps[*lookup.made_from].is(sql::Verb::remove);
    if (is_for_a_poll ||
        std::ranges::any_of(remedy::literals_of(bound, subject.catalog()),
                            [&](const auto& literal) {
                              return subject.generator_of(literal, example).has_value();
                            }))
      continue;
    sql::Query& query = lookup.select.query;
    if (const Table* table = subject.catalog().table(sql::main_table(bound));
        table != nullptr && query.from.size() == 1 && sql::has_only_equalities(bound) &&
        remedy::ParsedStep(bound).keyed() &&
        table->unique_key_within(sql::where_columns_of(bound)) != nullptr)
      query.limit.reset();
    const auto same = std::ranges::find_if(kept, [&](const WantedLock::Lookup& other) {
      const sql::Query& own = other.select.query;
      return is_plain(own) && is_plain(query) &&
             own.items[0].expression.name == query.items[0].expression.name &&
             own.from[0].name == query.from[0].name && own.from[0].label() == query.from[0].label();
    });
    if (same == kept.end()) {
      kept.push_back(std::move(lookup));
      continue;
    }
    add_alternative(*same->select.query.where, std::move(*query.where));
  }
  lookups = std::move(kept);
}

}  // namespace unknot::planning
