#include "remedy/trees.hpp"

#include "model/text.hpp"

namespace unknot::remedy {

std::optional<Tree> tree_in(const Table& table) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (table.column(name) != nullptr) return std::string(name);
    }
    return std::string();
  };
  const std::string left = first_of({"lft", "_lft", "nsleft", "nleft", "left_id", "tree_left"});
  const std::string parent = first_of({"parent_id", "parentid", "parent"});
  const bool has_paths = !first_of({"path", "mpath", "ancestry"}).empty() &&
                         !first_of({"depth", "numchild", "ancestry_depth"}).empty();
  if (left.empty() && !has_paths) return std::nullopt;
  Tree tree{first_of({"tree_id", "root_id", "tree_root", "root"})};
  if (!parent.empty() && table.column(parent)->nullable) {
    tree.root = {{parent, {sql::Value::Kind::null, "NULL"}}};
  } else if (!left.empty() && !tree.scope.empty()) {
    tree.root = {{left, {sql::Value::Kind::number, "1"}}};
  }
  return tree;
}

}  // namespace unknot::remedy
