#include "reports/waits.hpp"

#include <fmt/core.h>

#include "model/text.hpp"

namespace unknot::reports {
namespace {

constexpr std::size_t max_shown = 8;
constexpr std::size_t max_depth = 12;

std::string state_of(const LockWait& wait) {
  const Blocker& blocker = wait.blocker;
  TextRow facts;
  if (wait.deadlock) facts.emplace_back("rolled back");
  if (blocker.idle && !wait.deadlock) facts.emplace_back(*blocker.idle ? "idle" : "at work");
  if (blocker.open_for) facts.push_back("open for " + format_duration(*blocker.open_for));
  if (blocker.rows_locked > 0U) facts.push_back(counted(*blocker.rows_locked, "row lock"));
  return join(facts, ", ");
}

std::string state_of(const Waiter& waiter) {
  std::string text = "waited";
  if (waiter.waited)
    text += *waiter.waited > Micros{} ? " " + format_duration(*waiter.waited) : " under 1 s";
  if (!waiter.table.empty()) {
    text +=
        fmt::format(" for {}{}", waiter.kind == WaitKind::metadata ? "table " : "", waiter.table);
    if (!waiter.target.empty()) text += fmt::format(" ({})", shortened(waiter.target, 120));
  }
  return waiter.timed_out == true ? text + ", and timed out" : text;
}

}  // namespace

std::string who(const Client& client) {
  TextRow names;
  if (client.thread_id) names.push_back(fmt::format("thread {}", *client.thread_id));
  if (!client.thread_id && !client.trx_id.empty()) names.push_back("trx " + client.trx_id);
  if (!client.user.empty()) names.push_back(client.user + "@" + client.host);
  if (names.empty() || !client.trace.empty() || !client.message_id.empty())
    names.push_back(who(client.trace, client.message_id));
  return join(names, ", ");
}

std::vector<Branch> tree_of(const LockWait& wait, const Style& style) {
  const Client& root = wait.blocker.client;
  std::vector<Branch> tree{{0, "an unknown blocker"}};
  if (wait.blocker.evidence != Basis::unknown)
    tree[0] = {0, who(root), state_of(wait), root.statement, root.source};
  for (const Waiter& waiter : wait.waiters) {
    if (tree.size() > max_shown && !style.verbose) {
      tree.push_back(
          {1, fmt::format("and {} more (-v lists them)", wait.waiters.size() - max_shown)});
      break;
    }
    tree.push_back({std::min(waiter.behind ? tree[*waiter.behind + 1].depth + 1 : 1, max_depth),
                    who(waiter.client), state_of(waiter), waiter.client.statement,
                    waiter.client.source});
  }
  return tree;
}

std::string drawn(const std::vector<Branch>& tree, const Style& style) {
  TextRow lines;
  std::string_view above;
  for (const Branch& branch : tree) {
    const std::string indent(branch.depth == 0 ? 0 : 3 * (branch.depth - 1), ' ');
    const std::string margin(3 * branch.depth, ' ');
    lines.push_back(concat({indent, branch.depth == 0 ? "" : "+- ", squeezed(branch.who)}));
    if (!branch.state.empty()) lines.push_back(margin + squeezed(branch.state));
    if (branch.statement.empty()) continue;
    lines.push_back(margin + (branch.statement == above ? "the same statement"
                                                        : shortened(squeezed(branch.statement),
                                                                    style.verbose ? 3000 : 240)));
    above = branch.statement;
  }
  return join(lines, "\n");
}

std::string how_often(const WaitGroup& group) {
  std::string text = group.count == 1 ? "once" : fmt::format("{} times", group.count);
  if (group.first_seen && group.last_seen) {
    text += group.count == 1 ? ", at " + format_time(*group.first_seen)
                             : fmt::format(", from {} to {}", format_time(*group.first_seen),
                                           format_time(*group.last_seen));
  }
  text += "; " + counted(group.waiters, "waiter");
  return group.timeouts == 0 ? text
                             : fmt::format("{}, of which {} timed out", text, group.timeouts);
}

}  // namespace unknot::reports
