#include "remedy/trees.hpp"

#include "model/text.hpp"
#include "workload/relations.hpp"

namespace unknot::remedy {
namespace {

std::string first_column_of(const Table& table, std::initializer_list<std::string_view> names) {
  const auto* const found = std::ranges::find_if(
      names, [&](std::string_view name) { return table.column(name) != nullptr; });
  return found == names.end() ? "" : std::string(*found);
}

std::string left_bound_of(const Table& table) {
  return first_column_of(table, {"lft", "_lft", "nsleft", "nleft", "left_id", "tree_left"});
}

}  // namespace

bool is_a_tree(const Table& table) {
  const bool has_paths = !first_column_of(table, {"path", "mpath", "ancestry"}).empty() &&
                         !first_column_of(table, {"depth", "numchild", "ancestry_depth"}).empty();
  return has_paths || table.column("mpath") != nullptr || !left_bound_of(table).empty();
}

const Table* nodes_of(const Table& table, const sql::Catalog& catalog) {
  if (is_a_tree(table)) return &table;
  const auto named = [&](std::string_view word) {
    return std::ranges::find_if(
        table.columns, [&](const Column& column) { return has_word(column.name, {word}); });
  };
  const auto ancestor = named("ancestor");
  if (ancestor == table.columns.end() || named("descendant") == table.columns.end()) return nullptr;
  if (const Table* parent = workload::parent_by(table, ancestor->name, catalog)) return parent;
  // `tag_hierarchies` and `tag_closure` are of `tag` or `tags`.
  const std::string stem = table.name.substr(0, table.name.rfind('_'));
  return catalog.table(stem) != nullptr ? catalog.table(stem) : catalog.table(stem + "s");
}

Tree tree_of(const Table& nodes) {
  Tree tree{first_column_of(nodes, {"tree_id", "root_id", "tree_root", "root"})};
  const std::string parent = first_column_of(nodes, {"parent_id", "parentid", "parent"});
  if (!parent.empty() && nodes.column(parent)->nullable) {
    tree.root = {{parent, {sql::Value::Kind::null, "NULL"}}};
  } else if (!left_bound_of(nodes).empty() && !tree.scope.empty()) {
    tree.root = {{left_bound_of(nodes), {sql::Value::Kind::number, "1"}}};
  }
  return tree;
}

}  // namespace unknot::remedy
