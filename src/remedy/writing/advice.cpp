#include "remedy/writing/advice.hpp"

#include <fmt/core.h>

#include "remedy/ranking.hpp"
#include "remedy/writing/sketch.hpp"
#include "remedy/writing/spelling.hpp"

namespace unknot::remedy {
namespace {

constexpr std::string_view unchanged_lines = "  -- more statements, unchanged";

using Texts = std::vector<std::string>;

std::string text_of(const ListedLine& line, const std::string& text) {
  if (!line.is_sql) return concat({"-- ", text, line.remark.empty() ? "" : "  -- ", line.remark});
  return concat({text, line.remark.empty() ? ";" : ";  -- ", line.remark});
}

/// Without the unchanged lines that are far from any change, and give no key to one.
Texts diff_of(Listing listing) {
  constexpr std::size_t context = 2;
  std::vector<ListedLine>& lines = listing.lines;
  std::erase_if(lines, [](const ListedLine& line) { return line.is_a_reminder; });
  const auto is_changed = [](const ListedLine& line) {
    return line.mark != ListedLine::Mark::kept;
  };
  Texts kept;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto near = std::span(lines)
                          .first(std::min(lines.size(), i + context + 1))
                          .subspan(i - std::min(i, context));
    if (i + 1 == lines.size() || lines[i].gives_a_key || std::ranges::any_of(near, is_changed)) {
      kept.push_back(fmt::format("{} {}", static_cast<char>(lines[i].mark),
                                 text_of(lines[i], lines[i].text.named)));
    } else if (kept.empty() || kept.back() != unchanged_lines) {
      kept.emplace_back(unchanged_lines);
    }
  }
  return kept;
}

/// The transactions that a fix changes. Those that are alike are written once.
class Blocks {
 public:
  /// With `likeness` the same, only the first one's lines are written.
  void add(const std::string& owner, const Texts& lines, const std::string& likeness,
           bool is_the_same) {
    const auto known = std::ranges::find(blocks_, likeness, &Block::likeness);
    if (known == blocks_.end()) {
      blocks_.push_back({likeness, lines, {owner}});
    } else if (!has(known->owners, owner)) {
      add_once(is_the_same && known->followers.empty() ? known->owners : known->followers, owner);
    }
  }

  /// One block for all the transactions of a deadlock needs no names.
  void write(std::string_view margin, const Scenario& scenario, Texts& all) const {
    for (const Block& block : blocks_) {
      if (blocks_.size() > 1 || block.owners.size() < scenario.actors.size() ||
          scenario.provenance.has_bystanders)
        all.push_back(fmt::format("{}-- in the code of {}", margin, listed(block.owners)));
      append(all, block.lines);
      if (!block.followers.empty())
        all.push_back(
            fmt::format("{}-- and likewise in the code of {}", margin, listed(block.followers)));
    }
  }

 private:
  struct Block {
    std::string likeness;
    Texts lines;
    Texts owners;
    Texts followers{};  ///< They get the same change, among other statements.
  };
  std::vector<Block> blocks_;
};

/// All of the transaction as it is to be.
Texts runnable(const Listing& listing) {
  Texts lines;
  for (const ListedLine& line : listing.lines) {
    if (line.mark != ListedLine::Mark::removed) lines.push_back(text_of(line, line.text.plain));
  }
  return lines;
}

/// The same however many turns a loop has, and however many items a list.
std::string likeness_of(const Listing& listing, bool only_changes) {
  Texts plain;
  for (const ListedLine& line : listing.lines) {
    if (line.is_a_reminder) continue;
    if (only_changes && line.mark == ListedLine::Mark::kept) continue;
    const std::string text =
        replace_all(replace_all(line.text.plain, " /* and more */", ""), ", ?", "");
    add_once(plain, static_cast<char>(line.mark) + text);
  }
  return join(plain, "\n");
}

/// Of each example that `fix` changes, by its owner. Two values of one may be equal by chance, so
/// where several run one code, all are shown as the one that tells most values apart.
std::vector<std::pair<std::string, Listing>> listings_of(const Subject& subject, const Fix& fix) {
  std::vector<std::pair<std::string, Listing>> all;
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    const auto is_its_own = [&](const Edit& edit) {
      return place_of(edit).value_or(Place{i + 1}).example == i;
    };
    if (std::ranges::any_of(fix.edits, is_its_own))
      all.emplace_back(squeezed(subject.scenario().actors[subject.examples()[i].actor].name),
                       listing_of(subject, i, fix));
  }
  for (auto& [owner, listing] : all) {
    for (const auto& [name, other] : all) {
      if (other.names > listing.names && likeness_of(other, false) == likeness_of(listing, false))
        listing = {other.lines, listing.edits, other.names};
    }
  }
  return all;
}

/// The edits of the schema and the level, and what else the code has to do.
Texts opening(const Fix& fix, Advice& advice) {
  Texts lines;
  for (const Edit& edit : fix.edits) {
    if (place_of(edit)) continue;
    const std::string statement = statement_for(edit);
    advice.edits.push_back({.type = std::string(type_of(edit)), .after = statement});
    if (statement.empty()) continue;
    const std::string whole = statement + ";";
    for (const std::string_view line : split(whole, '\n')) lines.emplace_back(line);
  }
  for (const std::string& note : fix.notes) lines.push_back("-- " + note);
  return lines;
}

bool has_edit(const Fix& fix, std::string_view type) {
  return std::ranges::find(fix.edits, type, type_of) != fix.edits.end();
}

void add_caveats(const Scenario& scenario, const Fix& fix, Advice& advice) {
  for (const std::string& caveat : fix.caveats) advice.add_caveat(caveat);
  if (!fix.harm.empty()) advice.add_caveat(fix.harm + ", so it is not recommended");
  if (is_only_for_one_key(fix, scenario)) {
    advice.add_caveat(
        "it keeps apart only transactions that name the same row. Two for different rows can still "
        "meet in one gap, so keep a retry");
  }
  if (cuts_any(fix.edits) && std::ranges::any_of(scenario.actors, &Actor::guess)) {
    advice.add_caveat(
        "no log shows the earlier statements, and this fix is right only if they are independent "
        "counts too. If they belong together, as in a move from one row to another, keep the "
        "transaction whole and take sort_keys");
  }
}

/// What the user knows as the id that a redelivery keeps.
std::string_view message_key_of(const Application& application) {
  if (application.broker == "kafka") return "topic-partition@offset";
  return application.broker == "rocketmq" ? "UNIQ_KEY" : "message id";
}

}  // namespace

Application application_of(const Deadlock& deadlock) {
  Application application;
  for (const Party& party : deadlock.parties) {
    if (!party.link) continue;
    const AppTransaction& transaction = party.link->transaction;
    const bool threw_in_java = transaction.error && (!transaction.error->mapper.empty() ||
                                                     contains(transaction.error->frame, ".java:"));
    if (threw_in_java) application.framework = Framework::java;
    if (transaction.framework != Framework::unknown) application.framework = transaction.framework;
    if (party.link->message) application.broker = party.link->message->broker;
  }
  return application;
}

Advice general_advice(const Remedy& remedy, const Application& application) {
  Advice advice{std::string(remedy.id), std::string(remedy.title), std::string(remedy.summary),
                std::string(remedy.cost)};
  if (remedy.id == "retry") add_retry_sketch(application, advice);
  return advice;
}

Advice write_advice(const Remedy& remedy, const Subject& subject, const Fix& fix,
                    const Application& application) {
  Advice advice = general_advice(remedy, application);
  advice.summary = replace_all(fix.summary, "message id", message_key_of(application));
  add_caveats(subject.scenario(), fix, advice);
  Texts sql = opening(fix, advice);
  Texts diff;
  for (const std::string& line : sql) diff.push_back("+ " + line);
  Blocks statements;
  Blocks differences;
  std::vector<ChangedTransaction> distinct;
  Texts likenesses;
  for (auto& [owner, listing] : listings_of(subject, fix)) {
    const std::string likeness = likeness_of(listing, false);
    statements.add(owner, runnable(listing), likeness, true);
    differences.add(owner, diff_of(listing), likeness_of(listing, true), has(likenesses, likeness));
    append(advice.edits, std::move(listing.edits));
    if (!has(likenesses, likeness)) distinct.push_back({owner, std::move(listing.lines)});
    likenesses.push_back(likeness);
  }
  for (AdvisedEdit& edit : advice.edits) edit.spelling = spelling_of(edit, application.framework);
  statements.write("", subject.scenario(), sql);
  differences.write("  ", subject.scenario(), diff);
  advice.sql = join(sql, "\n");
  advice.diff = join(diff, "\n");
  add_sketch({fix, std::move(distinct), has_edit(fix, "set_level"), has_edit(fix, "split"),
              has_edit(fix, "sort") || has_edit(fix, "sort_rows")},
             application, advice);
  return advice;
}

}  // namespace unknot::remedy
