// InnoDB checks a foreign key when it comes to the key's index, whichever column of that changed.

#include "locking/planning/planner.hpp"

namespace unknot::locking {
namespace {

/// The keys of `rows` in the columns `from`, as keys in the columns `to`. NULL refers to nothing.
KeyRanges carried_over(const KeyRanges& rows, const Access& access,
                       const std::vector<std::string>& from, const std::vector<std::string>& to) {
  KeyRanges keys;
  for (const KeyRange& row : rows) {
    KeyRange key;
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
      const Comparison* given = equality_on(row, from[i]);
      const sql::Value unknown = value_from(access, from[i], sql::readable_name(access.table));
      key.push_back({lowered(to[i]), sql::Operator::equal,
                     given != nullptr ? given->values : std::vector{unknown}});
    }
    const bool has_null = std::ranges::any_of(
        key, [](const Comparison& cell) { return cell.values[0].kind == sql::Value::Kind::null; });
    if (!has_null) keys.push_back(std::move(key));
  }
  return keys;
}

KeyRange nulls_in(const std::vector<std::string>& columns) {
  KeyRange row;
  for (const std::string& column : columns)
    row.push_back({column, sql::Operator::equal, {{sql::Value::Kind::null, "NULL"}}});
  return row;
}

std::string name_or_none(const Index* index) {
  return index != nullptr ? index->name : "";
}

}  // namespace

void Planner::add_parent_checks(const RowChange& change, const Table& child, const Index& index) {
  for (const ForeignKey& key : child.foreign_keys) {
    if (child.index_starting_with(key.columns) != &index || has(cascades_, &key)) continue;
    const Table* parent = catalog().table(key.parent, child.schema);
    const Index* searched =
        parent != nullptr ? parent->index_starting_with(key.parent_columns) : nullptr;
    const KeyRanges keys =
        carried_over(change.after, plan_.accesses[change.access], key.columns, key.parent_columns);
    if (keys.empty()) continue;
    LockRequest request{
        .access = add_access({.table = parent != nullptr ? parent->name : key.parent,
                              .definition = parent,
                              .role = Role::parent_check,
                              .mode = LockMode::shared,
                              .filter = keys,
                              .related = child.name,
                              .foreign_key = &key,
                              .cause = change.access,
                              .index = searched,
                              .search = Search::unique}),
        .index = name_or_none(searched),
        .mode = LockMode::shared,
        .keys = keys,
        .when = change.when,
        .search = Search::unique};
    add_request(request);
    request.kind = LockKind::gap;
    request.when = When::absent;
    request.likelihood = Likelihood::remote;  // The statement then fails.
    if (session_.locks_gaps()) add_request(std::move(request));
  }
}

void Planner::add_child_checks(const RowChange& change, const Table& parent, const Index& index) {
  for (const auto& [child, key] : catalog().references_to(parent)) {
    if (parent.index_starting_with(key->parent_columns) != &index) continue;
    const bool key_goes = change.after.empty() ||
                          std::ranges::any_of(key->parent_columns, [&](const std::string& name) {
                            return has_name(change.columns, name);
                          });
    if (key_goes && !has(cascades_, key) && !is_past_a_limit()) add_children(change, *child, *key);
  }
}

void Planner::add_children(const RowChange& change, const Table& child, const ForeignKey& key) {
  const Table& parent = *plan_.accesses[change.access].definition;
  const ReferenceAction action = change.after.empty() ? key.on_delete : key.on_update;
  const Index* index = child.index_starting_with(key.columns);
  const KeyRanges keys =
      carried_over(change.before, plan_.accesses[change.access], key.parent_columns, key.columns);
  if (keys.empty()) return;
  Access access{.table = child.name,
                .definition = &child,
                .role = Role::child_check,
                .mode = LockMode::shared,
                .filter = keys,
                .related = parent.name,
                .foreign_key = &key,
                .cause = change.access,
                .index = index,
                .search = Search::equality};
  RowChange cascade{.before = keys, .when = When::found};
  if (action != ReferenceAction::restrict) {
    const bool deletes = change.after.empty() && action == ReferenceAction::cascade;
    access.role = Role::cascade;
    access.mode = LockMode::exclusive;
    access.action = deletes ? Action::remove : Action::update;
    if (!deletes) {
      std::ranges::transform(key.columns, std::back_inserter(cascade.columns), lowered);
      cascade.after = action == ReferenceAction::set_null
                          ? KeyRanges{nulls_in(cascade.columns)}
                          : carried_over(change.after, plan_.accesses[change.access],
                                         key.parent_columns, key.columns);
      if (cascade.after.empty()) cascade.after = every_key;
      access.assigned = cascade.after[0];
    }
    access.changed = cascade.columns;
  }
  cascade.access = add_access(std::move(access));
  const LockRequest entry{.access = cascade.access,
                          .index = name_or_none(index),
                          .mode = LockMode::shared,
                          .keys = keys,
                          .when = When::found,
                          .search = Search::equality,
                          .path = name_or_none(index)};
  add_request(entry);
  if (action != ReferenceAction::restrict) {
    LockRequest row = entry;
    row.purpose = Purpose::row;
    row.index = clustered_name(child);
    row.mode = LockMode::exclusive;
    add_request(std::move(row));
    cascades_.push_back(&key);
    add_change(cascade);  // It fires no trigger.
    cascades_.pop_back();
  }
  LockRequest gap = entry;
  gap.kind = LockKind::gap;
  gap.extent = action == ReferenceAction::restrict ? Extent::inside : Extent::above;
  gap.when = action == ReferenceAction::restrict ? When::absent : change.when;
  if (session_.locks_gaps()) add_request(std::move(gap));
}

}  // namespace unknot::locking
