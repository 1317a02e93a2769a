#include "analysis/linking/batches.hpp"

#include <algorithm>
#include <map>

#include "sql/signature.hpp"

namespace unknot::analysis {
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

}  // namespace

void resolve_batches(std::vector<AppStatement>& statements) {
  if (std::ranges::none_of(statements, &AppStatement::batch)) return;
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
        sent.push_back({entry.sql, line.start, line.end, true, batches, entry.source});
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

}  // namespace unknot::analysis
