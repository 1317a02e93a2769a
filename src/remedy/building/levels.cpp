#include "remedy/building/levels.hpp"

namespace unknot::remedy {

std::optional<Isolation> known_level(const Deadlock& deadlock, const ServerFacts& server) {
  std::optional<Isolation> level = server.isolation;
  for (const Party& party : deadlock.parties) {
    const auto own = party.link ? party.link->transaction.isolation : std::nullopt;
    // Where they differ, a test has to have the gaps that either locks.
    if (own && !server.isolation &&
        level.value_or(Isolation::read_committed) == Isolation::read_committed)
      level = own;
  }
  return level;
}

std::vector<std::pair<Isolation, int>> likely_levels(const std::vector<ReportedSide>& sides) {
  const locking::LockModel model(sides.at(0).catalog);
  std::vector<std::pair<Isolation, int>> all{{Isolation::repeatable_read, 0},
                                             {Isolation::read_committed, 1},
                                             {Isolation::serializable, 9}};
  for (auto& [level, cost] : all) {
    for (const ReportedSide& side : sides) {
      locking::Session session = side.session;
      session.isolation = level;
      const locking::PlannedStatement planned =
          model.plan(side.printed.text(), session, side.printed.statement_cut);
      const locking::LockRequest* request = locking::awaited_request(planned, side.printed);
      const bool has_gap =
          side.awaited.kind != LockKind::record && side.awaited.kind != LockKind::table;
      const bool differs = request != nullptr ? request->kind != side.awaited.kind
                                              : planned.tree().verb == sql::Verb::select;
      cost += (differs ? 5 : 0) + (has_gap && level == Isolation::read_committed ? 2 : 0);
    }
  }
  return all;
}

bool shows_more_than_read_committed(const Deadlock& deadlock) {
  const auto is_a_searchs = [](const Lock& lock) {
    return lock.kind == LockKind::next_key && lock.mode == LockMode::exclusive &&
           lock.on_clustered_index();
  };
  return deadlock.pattern == Pattern::gap_insert ||
         std::ranges::any_of(deadlock.report.transactions, [&](const Transaction& side) {
           const sql::Statement statement = sql::parse_statement(side.text(), side.statement_cut);
           const Lock& awaited = side.waits_for.value();
           const bool is_shared = awaited.mode == LockMode::shared;
           if (statement.inserts() && !statement.from_select)
             return std::ranges::any_of(side.holds, is_a_searchs);
           return (awaited.kind == LockKind::next_key && (!is_shared || !statement.writes())) ||
                  (is_shared && statement.writes() && sql::names_table(statement, awaited.table)) ||
                  std::ranges::any_of(side.holds, [](const Lock& lock) {
                    return lock.kind == LockKind::next_key && lock.mode == LockMode::exclusive;
                  });
         });
}

}  // namespace unknot::remedy
