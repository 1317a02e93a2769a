#include "remedy/remedies/wanted_rows.hpp"

#include "remedy/meaning.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::KeyRanges;
using locking::Role;

/// Nothing if that would be the whole table.
std::optional<sql::Statement> keys_within(KeyRanges filter, const Table& table) {
  for (locking::KeyRange& range : filter) {
    std::erase_if(range, [](const locking::Comparison& comparison) {
      return !std::ranges::all_of(comparison.values, &sql::Value::known);
    });
  }
  const auto where = sql::parse_expression(locking::to_sql(filter, &table));
  if (!where || std::ranges::any_of(filter, &locking::KeyRange::empty)) return std::nullopt;
  return select_keys(table, where);
}

std::optional<sql::Statement> keys_found_by(const locking::Plan& step, const Access& access) {
  const sql::TableRef* source = source_of(step, access);
  if (source != nullptr && !ParsedStep(read_of(step.tree())).mentions_a_variable())
    return keys_of(step.tree(), *source);
  if (access.role == Role::duplicate) return std::nullopt;
  return keys_within(access.filter, *access.definition);
}

class WantedRows {
 public:
  WantedRows(const Table& table, const std::vector<sql::Row>& inserted, const Subject& subject,
             std::size_t example)
      : wanted{&table},
        table_(table),
        primary_(table.clustered_index()->columns()),
        inserted_(inserted),
        catalog_(subject.catalog()) {
    const Example& own = subject.examples()[example];
    std::vector<std::size_t> polls;
    // What is assumed goes last, so that it gives only the keys that nothing else does.
    const std::size_t first = own.steps[0].step.is_assumed() ? 1 : 0;
    for (std::size_t i = first; i < first + own.steps.size(); ++i) {
      position_ = i % own.steps.size();
      const PlannedStep& step = own.steps[position_];
      const auto is_polled = [&](const Literal& literal) {
        const std::vector<std::size_t> reads = subject.sources_of(literal, own);
        return literal.label.domain.table == lowered(table.name) && !reads.empty() &&
               has(polls, reads.back());
      };
      if (std::ranges::any_of(step.literals, is_polled)) continue;
      const std::size_t known = wanted.keys.size();
      for (const Access& access : step.plan.accesses) add(step.plan, access);
      if (step.step.is_assumed() && wanted.keys.size() > known) wanted.made_from = position_;
      const Access* search = search_of(step);
      if (search == nullptr || search->definition != &table || !outruns_its_keys(*search)) continue;
      polls.push_back(position_);
      append(confinements,
             confined_to_keys({example, position_}, step, *search, list_variable(table), true));
    }
  }

  WantedLock wanted;
  Edits confinements;

 private:
  void add(const locking::Plan& step, const Access& access) {
    if (access.definition == nullptr || access.role == Role::child_check || !access.locks()) return;
    if (access.definition != &table_) {
      if (access.is_in_text()) add_parents_of(access);
      return;
    }
    if (access.action == locking::Action::insert || add_by_unique_key(access.filter)) return;
    if (auto select = keys_found_by(step, access))
      add_once(wanted.lookups, {std::move(*select), position_});
  }

  /// A key that somebody inserts may be absent, and to lock that would take a gap.
  bool add_by_unique_key(const KeyRanges& filter) {
    const std::vector<sql::Row> keys = keys_in(filter, primary_);
    KeyRanges may_be_absent;
    for (const sql::Row& key : keys)
      has(inserted_, key) ? may_be_absent.push_back(locking::range_of(key))
                          : add_once(wanted.keys, key);
    if (!may_be_absent.empty()) add_lookup(std::move(may_be_absent));
    if (!keys.empty()) return true;
    const auto unique = std::ranges::find_if(table_.indexes, [&](const Index& index) {
      return index.unique && !keys_in(filter, index.columns()).empty();
    });
    if (unique == table_.indexes.end()) return false;
    add_lookup(locking::restricted_to(filter, unique->columns()));
    return true;
  }

  void add_lookup(KeyRanges filter) {
    if (auto select = keys_within(std::move(filter), table_))
      add_once(wanted.lookups, {std::move(*select), position_});
  }

  /// A parent stands for all its children, those that are yet to come too.
  void add_parents_of(const Access& child) {
    for (const ForeignKey& key : references(*child.definition, table_, catalog_)) {
      for (sql::Row row : keys_in(child.filter, key.columns)) {
        for (std::size_t i = 0; i < row.size(); ++i) row[i].column = lowered(key.parent_columns[i]);
        add_by_unique_key({locking::range_of(row)});
      }
    }
  }

  const Table& table_;
  std::vector<std::string> primary_;
  const std::vector<sql::Row>& inserted_;
  const sql::Catalog& catalog_;
  std::size_t position_ = 0;
};

}  // namespace

std::vector<ForeignKey> references(const Table& child, const Table& parent,
                                   const sql::Catalog& catalog) {
  std::vector<ForeignKey> keys = child.foreign_keys;
  std::erase_if(keys, [&](const ForeignKey& key) {
    return !equal_ignoring_case(key.parent, parent.name) ||
           key.columns.size() != key.parent_columns.size();
  });
  if (!keys.empty()) return keys;
  for (const Column& column : child.columns) {
    if (workload::parent_by(child, column.name, catalog) == &parent)
      keys.push_back({.columns = {column.name},
                      .parent_columns = {workload::domain_of(child, column.name, catalog).column}});
  }
  return keys;
}

bool outruns_its_keys(const Access& access) {
  return access.mode && access.role != Role::duplicate && !access.by_foreign_key() &&
         access.search != locking::Search::unique &&
         (access.limited || access.search == locking::Search::scan ||
          (access.search == locking::Search::range &&
           access.index != access.definition->clustered_index()));
}

RowsWanted rows_wanted(const Table& table, const std::vector<sql::Row>& inserted,
                       const Subject& subject, std::size_t example) {
  WantedRows rows(table, inserted, subject, example);
  return {std::move(rows.wanted), std::move(rows.confinements)};
}

std::vector<WantedLock::Lookup> lookups_of_owners(const Table& owner, const Tables& children,
                                                  const Subject& subject, const Example& example) {
  std::vector<WantedLock::Lookup> lookups;
  for (std::size_t i = 0; i < example.steps.size(); ++i) {
    const locking::Plan& plan = example.steps[i].plan;
    for (const Access& access : plan.accesses) {
      if (!access.mode || !access.is_in_text() || !has(children, access.definition) ||
          !has_lockable_rows(access.definition))
        continue;
      for (const ForeignKey& key : references(*access.definition, owner, subject.catalog())) {
        std::optional<sql::Statement> select = keys_found_by(plan, access);
        if (!select || key.parent_columns.size() != 1 ||
            !owner.clustered_index()->has_column(key.parent_columns[0]) ||
            owner.clustered_index()->parts.size() != 1 ||
            !keys_in(access.filter, key.columns).empty())
          continue;
        select->query.items.resize(1);
        select->query.items[0].expression.name = key.columns[0];
        add_once(lookups, {std::move(*select), i});
      }
    }
  }
  return lookups;
}

}  // namespace unknot::remedy
