#include "analysis/cycle/fingerprint.hpp"

#include <fmt/core.h>

#include <set>

#include "analysis/cycle/graph.hpp"
#include "model/text.hpp"
#include "sql/statement.hpp"

namespace unknot::analysis {
namespace {

/// The WHERE decides which locks are taken. The SET list does not, so it is left out.
std::string describe_statement(std::string_view text) {
  sql::Statement statement = sql::parse_statement(text);
  std::ranges::sort(statement.where_columns);
  return fmt::format("{}{} {} [{}]", name_of(statement.verb), statement.upsert ? "+" : "",
                     lowered(statement.table()), join(statement.where_columns, ","));
}

/// Record and next-key locks count as one: servers and isolation levels differ in that.
std::string describe_wait(const Report& report, const Transaction& transaction) {
  if (!transaction.waits_for) return "";
  const Lock& lock = *transaction.waits_for;
  const Transaction* holder = next_in_ring(report, transaction);
  std::string_view what = "row";
  if (lock.kind == LockKind::table) {
    what = "table";
  } else if (lock.kind == LockKind::insert_intention) {
    what = "gap";
  } else if (holder != nullptr && !lock.records.empty() &&
             same_awaited_target(transaction, *holder)) {
    what = "same row";
  }
  return fmt::format("{} {} {} {}", lowered(lock.table), lowered(lock.index.value_or("")),
                     name_of(lock.mode), what);
}

}  // namespace

std::string fingerprint_of(const Report& report) {
  std::set<std::string> sides;  // A set, so that a longer ring of the same statements is alike.
  for (const Transaction& transaction : report.transactions) {
    sides.insert(describe_statement(transaction.statement.value_or("")) + " waits " +
                 describe_wait(report, transaction));
  }
  if (report.too_deep) sides.insert("too deep");
  return fingerprint_from(join({sides.begin(), sides.end()}, "\n"));
}

std::string fingerprint_of_statement(std::string_view text) {
  return fingerprint_from(describe_statement(text));
}

}  // namespace unknot::analysis
