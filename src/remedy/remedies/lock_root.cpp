// `lock_owner` for trees: each transaction first locks a root.

#include <fmt/core.h>

#include "remedy/naming.hpp"
#include "remedy/remedies/lock_first.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/trees.hpp"

namespace unknot::remedy {
namespace {

/// Nothing if it names no tree, or somebody moves nodes to another.
std::optional<WantedLock> own_roots(const Table& table, const Tree& tree, const Subject& subject,
                                    const Example& example) {
  const bool has_moves = subject.anyone([&](const PlannedStep& step) {
    return step.locks_in(&table) && sql::assigns(step.statement, tree.scope);
  });
  if (tree.scope.empty() || tree.root.empty() || has_moves) return std::nullopt;
  WantedLock wanted{.table = &table, .precedes_reads = true};
  for (std::size_t i = 0; i < example.steps.size(); ++i) {
    for (const auto& [value, label] : example.steps[i].literals) {
      if (label.domain != workload::Domain{lowered(table.name), tree.scope}) continue;
      sql::Row root = tree.root;
      root.insert(root.begin(), {tree.scope, value});
      add_once(wanted.lookups, {select_keys(table, sql::condition_for(root)), i});
    }
  }
  return wanted.empty() ? std::nullopt : std::optional(wanted);
}

/// Where all trees share their numbers or their nodes, the first root stands for them all.
WantedLock first_root(const Table& table, const Tree& tree) {
  const bool has_parents = !tree.root.empty() && tree.root[0].value.kind == sql::Value::Kind::null;
  sql::Statement lock =
      select_keys(table, sql::condition_for(has_parents ? tree.root : sql::Row()));
  lock.query.order_by = {{lock.query.items[0].expression}};
  lock.query.limit = sql::literal({sql::Value::Kind::number, "1"});
  set_lock(lock, sql::ReadLock::exclusive);
  return {.table = &table, .fixed = std::move(lock)};
}

/// Nothing unless each transaction can tell its own tree in time.
std::optional<Edits> locks_by_tree(const Table& table, const Tree& tree, const Subject& subject) {
  Edits edits;
  try {
    for (std::size_t i = 0; i < subject.examples().size(); ++i) {
      const std::optional<WantedLock> own = own_roots(table, tree, subject, subject.examples()[i]);
      if (!own) return std::nullopt;
      append(edits, lock_first(subject, i, {*own}));
    }
  } catch (const DoesNotFit&) {
    return std::nullopt;
  }
  return edits;
}

}  // namespace

WantedLock root_lock_of(const Table& table, const Subject& subject, const Example& example,
                        bool by_tree) {
  const Tree tree = tree_of(table);
  if (!by_tree) return first_root(table, tree);
  std::optional<WantedLock> own = own_roots(table, tree, subject, example);
  if (!own) throw DoesNotFit("it names no tree");
  return std::move(*own);
}

Fix root_locks(const Subject& subject, const Table& table) {
  const Tree tree = tree_of(table);
  const std::string name = name_in_sql(table.name);
  if (std::optional<Edits> edits = locks_by_tree(table, tree, subject)) {
    return {
        std::move(*edits),
        fmt::format("in every transaction that changes a tree of {}, first lock that tree's root",
                    name),
        Standing::foremost,
        {fmt::format("if a node has another {} once you have the lock, roll back and start again",
                     tree.scope)}};
  }
  Fix fix{.summary = fmt::format("in every transaction that changes {}, first lock one fixed root, "
                                 "which stands for all its trees",
                                 name),
          .standing = Standing::foremost};
  fix.caveats.emplace_back(on_a_fixed_root);
  for (std::size_t i = 0; i < subject.examples().size(); ++i)
    append(fix.edits, lock_first(subject, i, {first_root(table, tree)}));
  return fix;
}

}  // namespace unknot::remedy
