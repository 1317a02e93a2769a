// The reasoner, with real servers as its judges.

#include <fmt/core.h>

#include <cstdlib>

#include "sql/ddl.hpp"
#include "sql/parser.hpp"
#include "support/pairs.hpp"
#include "support/servers.hpp"
#include "support/support.hpp"
#include "workload/simulation.hpp"

namespace unknot::test {
namespace {

using workload::Answer;

unsigned number_from(const char* variable, unsigned otherwise) {
  const char* given = std::getenv(variable);
  return to_number<unsigned>(given != nullptr ? given : "").value_or(otherwise);
}

workload::Forecast forecast_for(const Pair& pair, const ServerVersion& version) {
  static const sql::Catalog catalog(sql::parse_schema(join(pair_tables(), ";\n")));
  std::vector<workload::Script> scripts{{"A"}, {"B"}};
  for (std::size_t side = 0; side < 2; ++side) {
    for (const std::string& text : pair.statements.at(side))
      scripts[side].statements.push_back(sql::parse_statement(text));
  }
  return workload::Simulation(catalog, {pair.level, version}, pair_rows()).forecast(scripts);
}

struct Agreement {
  unsigned claimed = 0;
  unsigned replayed = 0;
  unsigned found = 0;
  unsigned allowed = 0;
  unsigned not_known = 0;
};

void judge_pair(Referee& referee, unsigned seed, Agreement& agreement) {
  const Pair pair = random_pair(seed);
  const workload::Forecast forecast = forecast_for(pair, referee.version());
  bool deadlocks = referee.finds_deadlock(pair);
  if (!deadlocks && forecast.answer == Answer::cycle) {
    std::array<std::size_t, 2> positions{};
    for (const workload::Stall& stall : forecast.witness)
      positions.at(stall.script) = stall.statement;
    deadlocks = referee.finds_deadlock_by_a_gate(pair, positions);
  }
  agreement.claimed += forecast.answer == Answer::cycle ? 1 : 0;
  agreement.replayed += forecast.answer == Answer::cycle && deadlocks ? 1 : 0;
  agreement.found += deadlocks ? 1 : 0;
  agreement.allowed += deadlocks && forecast.answer != Answer::none ? 1 : 0;
  agreement.not_known += forecast.answer == Answer::not_known ? 1 : 0;
  CHECK_MESSAGE(forecast.answer != (deadlocks ? Answer::none : Answer::cycle), "seed ", seed,
                std::string(deadlocks ? " deadlocks" : " does not deadlock"),
                std::string(forecast.is_a_race ? " (race)" : ""), " at ", pair.text());
}

void judge_the_reasoner(const lab::MysqlAddress& server) {
  Referee referee(server);
  const unsigned first = number_from("UNKNOT_TEST_FIRST_SEED", 0);
  const unsigned pairs = number_from("UNKNOT_TEST_SEEDS", 200);
  Agreement agreement;
  for (unsigned seed = first; seed < first + pairs; ++seed) judge_pair(referee, seed, agreement);
  MESSAGE(fmt::format(
      "{}, {} pairs: {} of {} claimed cycles replay; {} of {} deadlocks are allowed; {} not known",
      name_of(referee.version()), pairs, agreement.replayed, agreement.claimed, agreement.allowed,
      agreement.found, agreement.not_known));
  CHECK(agreement.found > pairs / 10);
  CHECK(agreement.not_known <= pairs / 20);
}

TEST_SUITE_BEGIN("reasoner");

TEST_CASE("MariaDB deadlocks where the reasoner says, and nowhere else") {
  judge_the_reasoner(lab::PrivateMysql("").address());
}

TEST_CASE("MySQL 8.4 deadlocks where the reasoner says, and nowhere else") {
  if (const std::string program = mysql_program(); !program.empty())
    judge_the_reasoner(lab::PrivateMysql(program, {"--performance-schema=ON"}).address());
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
