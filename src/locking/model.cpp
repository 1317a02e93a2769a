#include "locking/model.hpp"

namespace unknot::locking {
namespace {

std::uint64_t key_of(std::uint64_t id, const Session& session) {
  const auto level = session.isolation ? 1 + static_cast<unsigned>(*session.isolation) : 0;
  const auto version = static_cast<std::uint64_t>(session.version.number);
  return quick_hash(session.database,
                    id + (8 * version) + (session.version.mariadb ? 4 : 0) + level);
}

}  // namespace

std::string usual_database(const Catalog& catalog) {
  return catalog.empty() ? "" : catalog.schema().tables.front().schema;
}

Session LockModel::session(ServerFacts shown, std::string database) const {
  return {stated_.isolation ? stated_.isolation : shown.isolation,
          stated_.version.value_or(shown.version.value_or(ServerVersion{})), std::move(database)};
}

PlannedStatement LockModel::plan(std::string_view text, const Session& session, bool cut) const {
  return plan(templates_.prepare(text, cut, {session.version}), text, session, false);
}

PlannedStatement LockModel::plan(const AppStatement& sent, const Session& session) const {
  return plan(templates_.prepare(sent.sql, false, {session.version, sent.ansi_quotes}), sent.sql,
              session, sent.met_duplicate);
}

PlannedStatement LockModel::plan(sql::Prepared statement, std::string_view text,
                                 const Session& session, bool met_duplicate) const {
  // A plan takes some hundred times the memory of its text.
  constexpr std::size_t max_bytes = std::size_t{256} * 1024;
  std::uint64_t key = key_of(statement.shared()->id, session) + (met_duplicate ? 1 : 0);
  auto found = plans_.find(key);
  if (found != plans_.end() && found->second->depends_on_values)
    found = plans_.find(key = quick_hash(text, key));
  if (found != plans_.end()) return {std::move(statement), found->second, met_duplicate};

  if ((bytes_ += text.size()) > room_ * max_bytes) {
    plans_.clear();
    bytes_ = text.size();
  }
  sql::Statement tree = statement.with_own_values(statement.tree());
  // A write that fails as a duplicate leaves the locks of one that passes over it.
  tree.ignores |= met_duplicate;
  auto made = std::make_shared<const Plan>(plan_locks(std::move(tree), catalog_, session));
  return {std::move(statement), plans_[key] = std::move(made), met_duplicate};
}

}  // namespace unknot::locking
