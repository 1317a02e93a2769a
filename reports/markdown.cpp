// For a pull request or a ticket: GitHub's and GitLab's Markdown, with Mermaid graphs.

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/diffs.hpp"
#include "reports/overview.hpp"
#include "reports/places.hpp"
#include "reports/plans.hpp"
#include "reports/problems.hpp"
#include "reports/renderers.hpp"
#include "reports/trials.hpp"
#include "reports/waits.hpp"

namespace unknot::reports {
namespace {

/// GitHub takes a comment of up to 65,536 characters.
constexpr std::size_t max_size = 55'000;
constexpr std::size_t max_overview_lines = 20;

/// Only for text that does not start a line. Nothing in it becomes a tag, a link or a mention.
std::string escaped(std::string_view text) {
  const auto is_word = [](char c) { return is_letter(c) || is_digit(c); };
  const std::string clean = printable(text);
  std::string result;
  for (std::size_t i = 0; i < clean.size(); ++i) {
    const char c = clean[i];
    const char next = clean[i + 1];
    const bool inside_a_word = i > 0 && is_word(clean[i - 1]) && is_word(next);
    if (c == '<' || c == '>' || c == '&') {
      result += escape_markup({&c, 1});
    } else if ((c == '@' || c == '#') && is_word(next)) {
      result += fmt::format("\\{}&#8203;", c);
    } else {
      const bool marks_up = has(std::string_view("\\`*[]|~$!#"), c) ||
                            (c == '_' && !inside_a_word) || (c == ':' && next == '/') ||
                            (c == '.' && result.ends_with("www"));
      result.append(marks_up ? "\\" : "").append(1, c);
    }
  }
  return result;
}

std::string sentence(std::string_view text) {
  std::string result;
  for (const auto& [piece, is_name] : pieces_of(text))
    result += is_name && !result.ends_with('`') ? fmt::format("`{}`", piece) : escaped(piece);
  return result;
}

/// The fence is longer than any run of backticks inside it.
std::string code_block(std::string_view language, std::string_view code) {
  if (code.empty()) return "";
  std::string fence = "```";
  while (contains(code, fence)) fence += fence;
  std::string text = fmt::format("{}{}\n", fence, language);
  for (const std::string_view line : split(code, '\n')) text += printable(line) + "\n";
  return text + fence + "\n\n";
}

std::string table(const std::vector<TextRow>& rows) {
  std::string text;
  for (const TextRow& row : rows) {
    for (const std::string& cell : row) text += "| " + sentence(cell) + " ";
    text += "|\n";
    if (&row == rows.data()) text += replace_all(std::string(row.size(), '-'), "-", "|---") + "|\n";
  }
  return text + "\n";
}

std::string item(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("- **{}**: {}\n", label, sentence(text));
}

std::string item_on(const Claim& claim, const Style& style) {
  return item(name_of(claim.basis),
              claim.text + (claim.sources.empty() ? "" : " (" + cite(claim.sources, style) + ")"));
}

/// Mermaid's own entities, for all but what is plainly harmless.
std::string mermaid_label(const TextRow& lines) {
  TextRow escaped_lines;
  for (const std::string& line : lines) {
    std::string& text = escaped_lines.emplace_back();
    for (const char c : printable(shortened(line, 60))) {
      const bool plain = is_letter(c) || is_digit(c) || has(std::string_view(" ,()"), c) ||
                         static_cast<unsigned char>(c) > 127;
      text += plain ? std::string(1, c) : fmt::format("#{};", int{c});
    }
  }
  return '"' + join(escaped_lines, "<br>") + '"';
}

std::string mermaid_graph(const Deadlock& deadlock) {
  if (deadlock.edges.empty()) return "";
  std::string text = "flowchart LR";
  for (const Party& party : deadlock.parties) {
    text += fmt::format("\n  T{}[{}]", party.number, mermaid_label(caption_of(deadlock, party)));
    if (deadlock.victim() == party.number)
      text += fmt::format("\n  style T{} stroke:#d1242f,stroke-width:3px", party.number);
  }
  for (const Edge& edge : deadlock.edges) {
    const bool logged = edge.basis == Basis::logged;
    text += fmt::format("\n  T{} {}|\"{} for {}{}\"| T{}", edge.from, logged ? "-->" : "-.->",
                        edge.queued ? "queues" : "waits", deadlock.label_awaited_by(edge.from),
                        logged ? "" : " (inferred)", edge.to);
  }
  return code_block("mermaid", text);
}

std::string diff_block(std::string_view diff) {
  constexpr std::size_t width = 140;
  TextRow lines;
  for (const DiffLine& line : lines_of_diff(diff, width)) lines.push_back(line.whole());
  return diff.empty() ? "" : code_block("diff", join(lines, "\n"));
}

std::string remedies_of(const std::vector<Advice>& remedies) {
  if (remedies.empty()) return "";
  const Advice& best = remedies.front();
  TextRow others;
  for (const Advice& other : std::span(remedies).subspan(1)) others.push_back("`" + other.id + "`");
  std::string places;
  for (const std::string& place : places_of(best.edits)) places += item("Where", place);
  return item("Fix", fmt::format("{} (`{}`)", best.summary, best.id)) + item("Cost", best.cost) +
         item("But", best.caveat) + places + item("Or", join(others, ", ")) + "\n" +
         diff_block(diff_of(best)) + code_block(best.language, best.code);
}

std::string heading(std::string_view tag, std::string_view title,
                    std::optional<bool> in_baseline = {}) {
  return fmt::format("### `{}`: {}{}\n\n", tag, sentence(title),
                     in_baseline ? fmt::format(" ({})", novelty_of(in_baseline)) : "");
}

std::string section_on(const Group& group, const Style& style) {
  const Deadlock& deadlock = group.example;
  const Story& story = deadlock.story;
  std::string text =
      heading(name_of(group.pattern), story.headline, deadlock.in_baseline) +
      item("Seen", fmt::format("{}; fingerprint `{}`", how_often(group), group.fingerprint)) +
      item("Example",
           fmt::format("{} ({})", place_of(deadlock.report), cite(deadlock.report.source, style)));
  for (const Target& target : story.targets) text += item(target.label, target.description);
  text += item(fmt::format("Cause ({})", name_of(story.root_cause.basis)), story.root_cause.text);
  for (const Cause& cause : story.causes)
    text += item(fmt::format("Also ({})", name_of(cause.claim.basis)), cause.claim.text);
  for (const std::string& place : places_of(deadlock)) text += item("Code", place);
  text += item("Retries", retries_of(group)) + "\n" + mermaid_graph(deadlock);
  for (const Party& party : deadlock.parties) {
    text += fmt::format("**T{}**: {}\n\n", party.number,
                        escaped(join(identity_of(deadlock, party), ", "))) +
            code_block("sql", shortened(deadlock.statement_of(party), 1000));
  }
  text += "<details><summary>Evidence</summary>\n\n";
  for (const Claim& claim : story.claims) text += item_on(claim, style);
  return text + "\n</details>\n\n" + (style.verbose ? remedies_of(group.remedies) : "");
}

std::string section_on(const ToldProblem& problem, const Style& /*style*/) {
  std::string text =
      fmt::format("### {}\n\n", escaped(problem.title)) + item("What", problem.cause);
  for (const std::string& place : problem.code) text += item("Code", place);
  for (const Task& task : problem.tasks)
    text += (task.label == "fix" ? "" : fmt::format("\n#### The plan's {}\n\n", task.label)) +
            remedies_of({task.advice});
  return text;
}

std::string section_on(const VictimGroup& group, const Style& style) {
  const UnreportedVictim& first = group.victims.front();
  return heading("unreported", headline_of(group), group.in_baseline) +
         code_block("sql", shortened(group.statement, 1000)) + item("In", group.mapper) +
         item("At", group.frame) + item("Inferred", group.at_commit ? certification_conflict : "") +
         item("First", fmt::format("{} ({})", who(first.trace, first.message_id),
                                   cite(first.source, style))) +
         "\n";
}

std::string section_on(const std::pair<const LockWait*, WaitGroup>& entry, const Style& style) {
  const auto& [wait, group] = entry;
  std::string text =
      heading(wait->pattern(), wait->headline, wait->in_baseline) +
      code_block("text", drawn(tree_of(*wait, style), style)) +
      item("Seen", fmt::format("{}; fingerprint `{}`", how_often(group), wait->fingerprint));
  for (const Claim& claim : wait->claims) text += item_on(claim, style);
  for (const std::string& wanted : wait->to_capture) text += item("Capture", wanted);
  return text + item("To end it", wait->kill) + remedies_of(wait->remedies) + "\n";
}

std::string section_on(const Finding& finding, const Style& style) {
  std::string text = heading(name_of(finding.rule), finding.summary, finding.in_baseline) +
                     item(finding.severity == Severity::note ? "Note" : "Error",
                          fmt::format("seen {}; fingerprint `{}`", counted(finding.count, "time"),
                                      finding.fingerprint)) +
                     item("Hazard (inferred)", finding.hazard);
  for (const std::string& doubt : finding.doubts) text += item("Unknown", doubt);
  for (const std::string& other : others_of(finding, style))
    text += item("The same fix ends", other);
  text += item("On a server", confirmation_of(finding)) + "\n";
  for (const Witness& witness : finding.witnesses) {
    TextRow lines;
    for (const WitnessStep& step : witness.steps)
      append(lines, {"-- " + squeezed(describe(step) + ", " + cite(step.source, style)),
                     shortened(squeezed(step.sql), 1000)});
    text += fmt::format("**Logged**: {}\n\n", escaped(who(witness))) +
            code_block("sql", join(lines, "\n"));
  }
  return text + remedies_of(finding.remedies);
}

std::string section_on(const Verification& verification, const Style& /*style*/) {
  std::string text = heading(tag_of(verification), verification.scenario.title);
  if (verification.original)
    text += table(remedy_table(verification)) + fmt::format("{}.\n\n", remedy_table_key);
  for (const auto& [id, why] : failures_of(verification))
    text += item("Failed", concat({code(id), ": ", why}));
  for (const std::string& assumption : texts_of(verification.scenario.assumptions))
    text += item("Assumed", assumption);
  for (const std::string& attempt : texts_of(verification.attempts)) text += item("Tried", attempt);
  for (const std::string& lack : texts_of(verification.missing)) text += item("Missing", lack);
  const RemedyResult* best = verification.remedy(verification.recommended);
  return text + (best != nullptr ? remedies_of({best->advice}) : "\n");
}

void add_sections(std::string& text, const auto& items, const Style& style) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (text.size() > max_size && !style.verbose) {
      text += fmt::format("{} more are left out, to fit a comment; `-v` shows them.\n\n",
                          items.size() - i);
      return;
    }
    text += section_on(items[i], style);
  }
}

std::string opening(const std::string& verdict, const std::vector<Warning>& warnings) {
  constexpr std::size_t shown = 10;
  std::string text = fmt::format("## unknot: {}\n\n", escaped(verdict));
  for (const Warning& warning : std::span(warnings).first(std::min(shown, warnings.size())))
    text += item("Warning", (warning.source.file.empty() ? "" : to_string(warning.source) + ": ") +
                                warning.message());
  if (warnings.size() > shown)
    text += item("Warning", fmt::format("{} more", warnings.size() - shown));
  return warnings.empty() ? text : text + "\n";
}

}  // namespace

std::string analysis_as_markdown(const Analysis& analysis, const Style& style) {
  std::string text = opening(verdict_on(analysis), analysis.warnings);
  if (analysis.problems.size() > 1) text += table(problem_table(analysis, max_overview_lines));
  std::vector<ToldProblem> problems;
  problems.reserve(analysis.problems.size());
  for (const Problem& problem : analysis.problems)
    problems.push_back(tell(problem, analysis, style));
  add_sections(text, problems, style);
  const std::vector<OverviewLine> lines = overview_of(analysis);
  if (lines.size() > 1)
    text +=
        table(overview_table(std::span(lines).first(std::min(lines.size(), max_overview_lines))));
  add_sections(text, analysis.groups, style);
  add_sections(text, analysis.unreported_victims, style);
  std::vector<std::pair<const LockWait*, WaitGroup>> waits;
  waits.reserve(analysis.wait_groups.size());
  for (const WaitGroup& group : analysis.wait_groups)
    waits.emplace_back(&analysis.lock_waits[group.example], group);
  add_sections(text, waits, style);
  return text;
}

std::string proof_as_markdown(const Proof& proof, const Style& style) {
  std::string text = opening(verdict_on(proof), proof.analysis.warnings);
  if (proof.verifications.size() == 1)
    text += "**Verdict**: " + escaped(conclusion_on(proof.verifications[0], proof.server)) + "\n\n";
  add_sections(text, proof.verifications, style);
  return text;
}

std::string plan_as_markdown(const FixPlan& plan, const Style& style) {
  std::string text = opening(verdict_on(plan), plan.warnings) + item("Proof", proof_of(plan));
  for (const std::string& rule : plan.rules) text += item("Rule", rule);
  for (const PlanStep& step : plan.steps) {
    text += fmt::format("\n### Step {}: {}\n\n", &step - plan.steps.data() + 1,
                        sentence(step.summary)) +
            item("Remedy", code(step.remedy)) + item("Ends", effect_of(step, plan)) +
            item("Cost", step.cost);
    for (const std::string& note : step.notes) text += item("Note", note);
    text += "\n" + diff_block(diff_of(step, plan, style));
  }
  if (!plan.unresolved.empty()) text += "\n### What is left\n\n";
  for (const Leftover& leftover : plan.unresolved) text += item("Left", describe(leftover));
  return text;
}

std::string lint_as_markdown(const Lint& lint, const Style& style) {
  std::string text = opening(verdict_on(lint), lint.warnings);
  add_sections(text, lint.findings, style);
  return text;
}

}  // namespace unknot::reports
