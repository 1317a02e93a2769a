#include "workload/batches.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "sql/parser.hpp"
#include "sql/prepared.hpp"

namespace unknot::workload {
namespace {

/// A message may name one key twice, so a repeat is an execution only if nothing like it follows
/// or, when a long batch is sent in parts, if it took time.
bool is_execution(const std::vector<AppStatement>& statements,
                  const std::vector<std::string>& digests, std::size_t at) {
  std::size_t next = at + 1;
  while (next < statements.size() && statements[next].batch != 0 && digests[next] != digests[at])
    ++next;
  if (next == statements.size() || statements[next].batch == 0) return true;
  return statements[next].sql != statements[at].sql &&
         statements[at].end - statements[at].start > std::chrono::milliseconds(2);
}

int last_batch_of(const std::vector<AppStatement>& statements) {
  return std::ranges::max_element(statements, {}, &AppStatement::batch)->batch;
}

bool may_be_several(const AppStatement& statement) {
  return contains(statement.sql, ";") && !sql::command_in(statement.sql);
}

void split_strings(std::vector<AppStatement>& statements) {
  int batches = last_batch_of(statements);
  std::vector<AppStatement> single;
  for (AppStatement& whole : statements) {
    const std::string text = std::exchange(whole.sql, {});
    std::vector<std::string_view> parts = sql::split_statements(text);
    if (parts.size() < 2) parts = {text};
    if (parts.size() > 1 && whole.batch == 0) whole.batch = ++batches;
    for (const std::string_view part : parts) single.emplace_back(whole).sql = part;
  }
  statements = std::move(single);
}

void drop_executions(std::vector<AppStatement>& statements) {
  std::vector<std::string> digests;
  digests.reserve(statements.size());
  for (const AppStatement& statement : statements)
    digests.push_back(sql::signature_of(statement.sql).digest);

  std::vector<AppStatement> sent;
  std::map<std::string, std::vector<AppStatement>> added;  // Each prepared statement has its own.
  int batches = 0;
  for (std::size_t at = 0; at < statements.size(); ++at) {
    const AppStatement& line = statements[at];
    std::vector<AppStatement>& entries = added[digests[at]];
    if (line.batch == 0) {
      sent.push_back(line);
    } else if (entries.empty() || entries.back().sql != line.sql ||
               !is_execution(statements, digests, at)) {
      entries.push_back(line);
    } else {
      ++batches;
      for (const AppStatement& entry : entries) {
        sent.push_back({.sql = entry.sql,
                        .start = line.start,
                        .end = line.end,
                        .batch = batches,
                        .source = entry.source,
                        .ansi_quotes = entry.ansi_quotes,
                        .database = entry.database});
      }
      entries.clear();
    }
  }
  for (const auto& unsent : added) {  // The log ends before their execution, or leaves it out.
    ++batches;
    for (AppStatement entry : unsent.second) {
      entry.batch = batches;
      sent.push_back(std::move(entry));
    }
  }
  statements = std::move(sent);
}

}  // namespace

void resolve_batches(std::vector<AppStatement>& statements) {
  if (std::ranges::any_of(statements, &AppStatement::batch)) drop_executions(statements);
  if (std::ranges::any_of(statements, may_be_several)) split_strings(statements);
}

void join_deferred(std::vector<AppStatement>& statements, const locking::LockModel& model) {
  constexpr std::chrono::milliseconds at_once{20};
  int batches = last_batch_of(statements);
  for (std::size_t i = statements.size(); i-- > 1;) {
    AppStatement& earlier = statements[i - 1];
    AppStatement& later = statements[i];
    if (earlier.end_exact || earlier.batch != 0 || later.start - earlier.start >= at_once) continue;
    const sql::Prepared prepared = model.prepare(earlier.sql);
    if (!prepared.tree().writes() || prepared.shared()->id != model.prepare(later.sql).shared()->id)
      continue;
    if (later.batch == 0) later.batch = ++batches;
    earlier.batch = later.batch;
    earlier.end = later.end;
    earlier.returned = later.returned;
  }
}

}  // namespace unknot::workload
