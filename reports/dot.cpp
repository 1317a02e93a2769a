// The wait-for graph of each group's example, for Graphviz.

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/renderers.hpp"
#include "reports/waits.hpp"

namespace unknot::reports {
namespace {

/// Graphviz reads backslashes and HTML's entities in a label.
std::string label(const TextRow& lines) {
  TextRow escaped;
  for (const std::string& line : lines) {
    const std::string text = replace_all(printable(shortened(squeezed(line), 100)), "\\", "\\\\");
    escaped.push_back(replace_all(replace_all(text, "\"", "\\\""), "&", "&amp;"));
  }
  return "label=\"" + join(escaped, "\\n") + "\"";
}

std::string cluster(const Group& group) {
  const Deadlock& deadlock = group.example;
  const auto node = [&](int number) { return fmt::format("g{}_T{}", group.fingerprint, number); };
  std::string text =
      fmt::format("  subgraph cluster_{} {{\n    {};\n", group.fingerprint,
                  label({fmt::format("{}, seen {}", name_of(group.pattern), how_often(group)),
                         deadlock.story.headline}));
  for (const Party& party : deadlock.parties) {
    const bool is_victim = deadlock.victim() == party.number;
    TextRow lines = caption_of(deadlock, party);
    lines.push_back(deadlock.statement_of(party));
    text += fmt::format("    {} [{}{}{}];\n", node(party.number), label(lines),
                        is_victim ? ", color=red, penwidth=2" : "",
                        party.hidden ? ", style=dashed" : "");
  }
  for (const Edge& edge : deadlock.edges) {
    const bool logged = edge.basis == Basis::logged;
    TextRow lines{
        fmt::format("{} for{}", edge.queued ? "queues" : "waits", logged ? "" : " (inferred)")};
    for (const Target& target : deadlock.story.targets) {
      if (has(target.waiters, edge.from)) lines.push_back(target.description);
    }
    text += fmt::format("    {} -> {} [{}{}];\n", node(edge.from), node(edge.to), label(lines),
                        logged ? "" : ", style=dashed");
  }
  return text + "  }\n";
}

std::string cluster(const LockWait& wait, const WaitGroup& group, const Style& style) {
  std::string text = fmt::format(
      "  subgraph cluster_w{} {{\n    {};\n", wait.fingerprint,
      label({fmt::format("{}, seen {}", wait.pattern(), how_often(group)), wait.headline}));
  std::vector<std::size_t> path;  // The nodes from the root down to the last one.
  std::size_t node = 0;
  for (const Branch& branch : tree_of(wait, style)) {
    text += fmt::format("    w{}_{} [{}];\n", wait.fingerprint, node,
                        label({branch.who, branch.state, branch.statement}));
    path.resize(branch.depth);
    if (!path.empty())
      text += fmt::format("    w{0}_{1} -> w{0}_{2}{3};\n", wait.fingerprint, node, path.back(),
                          wait.blocker.evidence == Basis::logged ? "" : " [style=dashed]");
    path.push_back(node++);
  }
  return text + "  }\n";
}

}  // namespace

std::string analysis_as_dot(const Analysis& analysis, const Style& style) {
  std::string text =
      fmt::format("digraph deadlocks {{\n  {};\n  labelloc=t;\n  node [shape=box];\n",
                  label({verdict_on(analysis)}));
  for (const Group& group : analysis.groups) text += cluster(group);
  for (const WaitGroup& group : analysis.wait_groups)
    text += cluster(analysis.lock_waits[group.example], group, style);
  return text + "}\n";
}

}  // namespace unknot::reports
