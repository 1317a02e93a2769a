#include "locking/model.hpp"

namespace unknot::locking {
namespace {

std::uint64_t key_of(std::uint64_t id, const Session& session) {
  const auto level = session.isolation ? 1 + static_cast<unsigned>(*session.isolation) : 0;
  const auto version = static_cast<std::uint64_t>(session.version.number);
  return quick_hash(session.database,
                    id + (8 * version) + (session.version.mariadb ? 4 : 0) + level);
}

/// The statement's own tree, in which the literals still know their places.
sql::Statement tree_with_values(const sql::Prepared& statement) {
  sql::Statement tree = statement.tree();
  sql::rewrite(tree, {.expression = [&](sql::Expression& part) {
                 if (part.value.slot < 0) return;
                 const sql::Value own = statement.bind(part.value);
                 part.value.kind = own.kind;
                 part.value.text = own.text;
               }});
  return tree;
}

}  // namespace

Session LockModel::session(ServerFacts shown, std::string database) const {
  return {stated_.isolation ? stated_.isolation : shown.isolation,
          stated_.version.value_or(shown.version.value_or(ServerVersion{})), std::move(database)};
}

PlannedStatement LockModel::plan(std::string_view text, const Session& session, bool cut) const {
  // A plan takes some hundred times the memory of its text.
  constexpr std::size_t max_bytes = std::size_t{256} * 1024;
  sql::Prepared statement(text, cut);
  std::uint64_t key = key_of(statement.shared()->id, session);
  auto found = plans_.find(key);
  if (found != plans_.end() && found->second->depends_on_values)
    found = plans_.find(key = quick_hash(text, key));
  if (found == plans_.end()) {
    if ((bytes_ += text.size()) > max_bytes) {
      plans_.clear();
      bytes_ = text.size();
    }
    found = plans_
                .emplace(key, std::make_shared<Plan>(
                                  plan_locks(tree_with_values(statement), schema_, session)))
                .first;
  }
  return {std::move(statement), found->second};
}

}  // namespace unknot::locking
