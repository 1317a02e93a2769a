#include "reports/phrases.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/places.hpp"

namespace unknot::reports {
namespace {

std::string why_nothing(const Analysis& analysis) {
  if (analysis.filtered_out > 0 && !analysis.lock_waits.empty())
    return "No deadlock matches the filter.";
  if (analysis.filtered_out > 0)
    return "Nothing matches the filter, though the input has deadlocks or lock waits.";
  if (analysis.only_views)
    return analysis.lock_waits.empty()
               ? "Nobody waits for a lock in these views. They do not show past deadlocks."
               : "These views do not show past deadlocks.";
  if (analysis.only_statements && !analysis.lock_waits.empty())
    return "These logs do not show whether there was a deadlock.";
  if (analysis.only_statements)
    return "Inconclusive: the input has statements, but no report of InnoDB's; see the warning.";
  if (analysis.incomplete)
    return "Inconclusive: the input has only a fragment of the server's output; see the warning.";
  if (analysis.inputs.empty()) return "Nothing was written to the input.";
  if (analysis.has_server_output) return "No InnoDB deadlock is reported in the input.";
  return "No \"Deadlock found\" error is in the application logs. The server's own output was not "
         "given.";
}

template <typename Items>
std::size_t count_of(const Items& items, const auto& fits) {
  return static_cast<std::size_t>(std::ranges::count_if(items, fits));
}

}  // namespace

std::string verdict_on(const Analysis& analysis) {
  const auto cycles = count_of(analysis.lock_waits, &LockWait::deadlock);
  const std::size_t waits = analysis.lock_waits.size() - cycles;
  if (!analysis.found_any())
    return (waits > 0 ? counted(waits, "lock wait") + ". " : "") + why_nothing(analysis);
  TextRow parts;
  if (analysis.count > 0)
    parts.push_back(fmt::format("{} in {}", counted(analysis.count, "deadlock"),
                                counted(analysis.groups.size(), "group")));
  std::size_t victims = 0;
  std::vector<std::optional<bool>> known;
  for (const Group& group : analysis.groups) known.push_back(group.example.in_baseline);
  for (const VictimGroup& group : analysis.unreported_victims) {
    victims += group.victims.size();
    known.push_back(group.in_baseline);
  }
  if (victims > 0) parts.push_back(counted(victims, "victim") + " with no InnoDB report");
  for (const WaitGroup& group : analysis.wait_groups)
    known.push_back(analysis.lock_waits[group.example].in_baseline);
  if (cycles > 0) parts.push_back(counted(cycles, "metadata deadlock"));
  if (waits > 0) parts.push_back(counted(waits, "lock wait"));
  if (!known.front()) return listed(parts) + ".";
  const std::size_t fresh =
      count_of(known, [](std::optional<bool> is_known) { return is_known == false; });
  return fmt::format(
      "{}; {}.", listed(parts),
      fresh == 0 ? "all are in the baseline" : counted(fresh, "kind is", "kinds are") + " new");
}

std::string verdict_on(const Lint& lint) {
  const std::size_t errors =
      count_of(lint.findings, [](const Finding& f) { return f.severity == Severity::error; });
  TextRow parts;
  if (errors > 0) parts.push_back(counted(errors, "error"));
  if (errors < lint.findings.size())
    parts.push_back(counted(lint.findings.size() - errors, "note"));
  std::string text =
      fmt::format("{} in {} and {}", parts.empty() ? "No findings" : listed(parts),
                  counted(lint.statements, "statement"), counted(lint.transactions, "transaction"));
  if (const std::size_t known =
          count_of(lint.findings, [](const Finding& f) { return f.in_baseline == true; }))
    text += fmt::format("; {} in the baseline", known);
  if (!lint.server.empty())
    text += fmt::format("; {} confirmed on {}", count_of(lint.findings, &Finding::confirmed),
                        lint.server);
  if (std::ranges::find(lint.warnings, "no_transactions", &Warning::code) != lint.warnings.end())
    text += "; the rules on locks could not be checked";
  if (std::ranges::find(lint.warnings, "past_limit", &Warning::code) != lint.warnings.end())
    text += "; part of the input was not checked";
  if (!lint.steps.empty())
    text +=
        fmt::format("; {} of the plan's {} done",
                    std::ranges::count(lint.steps, StepProgress::State::done, &StepProgress::state),
                    counted(lint.steps.size(), "step"));
  return text + ".";
}

std::string verdict_on(const Proof& proof) {
  const auto& all = proof.verifications;
  if (all.size() != 1)
    return fmt::format("{} of {} passed on {}.", count_of(all, &Verification::passed),
                       counted(all.size(), "case"), proof.server);
  if (all[0].scenario.expectation == Expectation::safe)
    return fmt::format("The scenario is {}.", tag_of(all[0]));
  if (!all[0].reproduced) return "Not reproduced, so nothing is proved.";
  return all[0].passed()
             ? fmt::format("Reproduced on {}, and fixed by {}.", proof.server, all[0].recommended)
             : fmt::format("Reproduced on {}, but no remedy held.", proof.server);
}

std::string_view tag_of(const Verification& verification) {
  if (verification.scenario.expectation == Expectation::safe) {
    if (!verification.original) return "not proved";
    return verification.passed() ? "safe" : "not safe";
  }
  return verification.reproduced ? "reproduced" : "not reproduced";
}

std::string how_often(const Group& group) {
  if (group.count == 1) return "once";
  if (!group.first_seen || !group.last_seen) return fmt::format("{} times", group.count);
  return fmt::format("{} times, from {} to {}", group.count, format_time(group.first_seen->wall),
                     format_time(group.last_seen->wall));
}

std::string retries_of(const Group& group) {
  const std::size_t victims = group.retries_succeeded + group.retries_unseen;
  if (victims == 0) return "";
  std::string text =
      fmt::format("{} of {} succeeded later", group.retries_succeeded, counted(victims, "victim"));
  if (victims < group.count)
    text +=
        fmt::format("; the retries of the other {} could not be followed", group.count - victims);
  return text;
}

std::string_view novelty_of(std::optional<bool> in_baseline) {
  if (!in_baseline) return "";
  return *in_baseline ? "in the baseline" : "new";
}

std::string place_of(const Report& report) {
  std::vector<std::string> tables;
  std::vector<std::string> indexes;
  std::vector<std::string> kinds;
  for (const Transaction& transaction : report.transactions) {
    if (!transaction.waits_for) continue;
    const Lock& lock = *transaction.waits_for;
    add_once(tables, lock.schema ? concat({*lock.schema, ".", lock.table}) : lock.table);
    if (lock.index) add_once(indexes, *lock.index);
    add_once(kinds, describe_kind(lock));
  }
  std::vector<std::string> parts;
  if (const auto& time = report.time) {
    parts.push_back(format_time(time->wall));
    if (time->zone)
      parts.back() += " " + (time->zone == Micros{} ? "UTC" : format_zone(*time->zone));
  }
  if (!tables.empty()) parts.push_back(listed(tables));
  if (!indexes.empty())
    parts.push_back((indexes.size() > 1 ? "indexes " : "index ") + listed(indexes));
  if (!kinds.empty()) parts.push_back(listed(kinds) + " locks");
  return join(parts, ", ");
}

TextRow identity_of(const Deadlock& deadlock, const Party& party) {
  TextRow ids;
  if (const Transaction* printed = party.hidden ? nullptr : deadlock.report.find(party.number)) {
    if (printed->trx_id) ids.push_back("trx " + *printed->trx_id);
    if (printed->thread_id) ids.push_back(fmt::format("thread {}", *printed->thread_id));
  }
  TextRow lines{party.hidden ? "not in the report" : join(ids, ", ")};
  if (const std::string name = code_name_of(party); !name.empty()) lines.push_back("in " + name);
  if (!party.link) return lines;
  const Link& link = *party.link;
  if (!link.transaction.trace.empty()) lines.push_back("trace " + link.transaction.trace.text());
  if (link.message)
    lines.push_back("message " +
                    (link.message->id.empty() ? "from " + link.message->topic : link.message->id));
  return lines;
}

TextRow caption_of(const Deadlock& deadlock, const Party& party) {
  TextRow lines{
      fmt::format("T{}{}", party.number, deadlock.victim() == party.number ? " (victim)" : "")};
  append(lines, identity_of(deadlock, party));
  return lines;
}

std::string account_of(const Transaction& transaction) {
  return concat(
      {transaction.user, "@", transaction.ip.empty() ? transaction.host : transaction.ip});
}

std::string who(const std::string& trace, const std::string& message_id,
                const std::string& thread) {
  TextRow names;
  if (!trace.empty()) names.push_back("trace " + trace);
  if (!message_id.empty()) names.push_back("message " + message_id);
  if (!thread.empty()) names.push_back("thread " + thread);
  return names.empty() ? "a transaction with no trace" : join(names, ", ");
}

std::string who(const Witness& witness) {
  const std::string name = code_name_of(witness);
  std::string request = who(witness.trace, witness.message_id, witness.thread);
  if (name.empty()) return request;
  const bool has_ids = !(witness.trace + witness.message_id + witness.thread).empty();
  return has_ids ? fmt::format("{} ({})", name, request) : name;
}

std::string headline_of(const VictimGroup& group) {
  return counted(group.victims.size(), "deadlock victim") + " with no InnoDB report";
}

std::string describe(const WitnessStep& step) {
  return fmt::format("{} {}{}{}", step.role,
                     step.database.empty() ? step.table : step.database + "." + step.table,
                     step.row.empty() ? "" : " (" + shortened(step.row, 120) + ")",
                     step.code.empty() ? "" : " " + describe(step.code));
}

TextRow others_of(const Finding& finding, const Style& style) {
  constexpr std::size_t few = 3;
  TextRow lines;
  for (const Symptom& other : finding.others) {
    if (lines.size() == few && !style.verbose) {
      lines.push_back(fmt::format("and {} more (-v lists them)", finding.others.size() - few));
      break;
    }
    lines.push_back(other.summary);
  }
  return lines;
}

std::string confirmation_of(const Finding& finding) {
  if (!finding.confirmation) return "";
  const Verification& run = *finding.confirmation;
  if (!run.reproduced) {
    TextRow reasons = texts_of(run.attempts);
    append(reasons, texts_of(run.missing));
    return fmt::format("not confirmed{}: {}",
                       run.scenario.actors.empty() ? ", since it was not run" : "",
                       join(reasons, "; "));
  }
  const bool deadlocked = run.scenario.expectation == Expectation::deadlock ||
                          (run.original && run.original->deadlocks > 0);
  std::string text = deadlocked ? "confirmed: the server deadlocked"
                                : "confirmed: the data differed from that of a serial run";
  TextRow held;
  for (const RemedyResult& result : run.remedies) {
    if (result.trial && result.trial->holds()) held.push_back(result.advice.id);
  }
  return held.empty() ? text : fmt::format("{}, and did not with {}", text, join(held, " or "));
}

std::string describe(const ClockReading& clock, const Style& style) {
  std::string files = cite(Source{clock.files.front()}, style);
  if (clock.files.size() > 1)
    files += fmt::format(" (and {})", counted(clock.files.size() - 1, "more file"));
  TextRow facts;
  if (clock.zone) facts.push_back("is in UTC" + format_zone(*clock.zone));
  if (clock.offset != Micros{}) {
    facts.push_back(fmt::format("is {} {} the server's reports",
                                format_zone(abs(clock.offset)).substr(1),
                                clock.offset > Micros{} ? "ahead of" : "behind"));
  }
  facts.push_back(clock.skew == Micros{}
                      ? fmt::format("{}agrees with the server's clock to {}",
                                    clock.offset == Micros{} ? "" : "otherwise ",
                                    format_duration(clock.uncertainty * 2))
                      : fmt::format("runs {} {}, give or take {}", format_duration(abs(clock.skew)),
                                    clock.skew > Micros{} ? "fast" : "slow",
                                    format_duration(clock.uncertainty)));
  const bool shifted = clock.offset != Micros{} || clock.skew != Micros{};
  return fmt::format("{} {} (inferred from {}){}", files, listed(facts),
                     counted(clock.support, "transaction"),
                     shifted ? ". The timelines show its times on the server's clock" : "");
}

std::string cite(const Source& source, const Style& style) {
  for (std::size_t start = source.file.size(); start > 0;) {
    start = source.file.rfind('/', start - 1);
    if (start == std::string_view::npos) break;
    const std::string_view tail = source.file.substr(start);
    const auto shares_it = [&](std::string_view other) {
      return other != source.file && (other.ends_with(tail) || other == tail.substr(1));
    };
    if (std::ranges::none_of(style.inputs, shares_it))
      return to_string({tail.substr(1), source.line});
  }
  return to_string(source);
}

std::string cite(const std::vector<Source>& sources, const Style& style) {
  TextRow places;
  for (const Source& source : sources) add_once(places, cite(source, style));
  return join(places, ", ");
}

std::vector<Piece> pieces_of(std::string_view sentence) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  std::vector<Piece> pieces;
  for (std::size_t open = sentence.find('`'); open != std::string_view::npos;) {
    const std::size_t close = sentence.find('`', open + 1);
    const std::string_view name = sentence.substr(open + 1, close - open - 1);
    if (close == std::string_view::npos || name.empty() || !std::ranges::all_of(name, is_plain)) {
      open = close;
      continue;
    }
    append(pieces, {{sentence.substr(0, open)}, {name, true}});
    sentence.remove_prefix(close + 1);
    open = sentence.find('`');
  }
  pieces.push_back({sentence});
  return pieces;
}

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const std::string_view line : split(text, '\n')) {
    for (const char c : printable(line)) {
      switch (c) {
        case '&': escaped += "&amp;"; break;
        case '<': escaped += "&lt;"; break;
        case '>': escaped += "&gt;"; break;
        case '"': escaped += "&quot;"; break;
        default: escaped += c;
      }
    }
    escaped += '\n';
  }
  escaped.pop_back();
  return escaped;
}

}  // namespace unknot::reports
