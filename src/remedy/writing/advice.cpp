#include "remedy/writing/advice.hpp"

#include <fmt/core.h>

#include "remedy/writing/sketch.hpp"
#include "sql/ddl.hpp"

namespace unknot::remedy {
namespace {

constexpr std::string_view unchanged_lines = "  -- more statements, unchanged";

using Texts = std::vector<std::string>;

/// One message's work, before and after.
struct MessageWork {
  std::string name;
  std::vector<ListedLine> before{};
  std::vector<std::vector<ListedLine>> after{};  ///< By transaction.
};

void mark_inferred(const Step& guess, std::vector<ListedLine>& lines) {
  for (ListedLine& line : lines) line.inferred = line.step == guess;
}

std::vector<MessageWork> changed_paths(const Scenario& before, const Scenario& after) {
  std::vector<MessageWork> paths;
  for (const Actor& actor : before.actors) {
    if (has(after.actors, actor)) continue;
    Lister lister(after);
    MessageWork& path = paths.emplace_back(MessageWork{squeezed(actor.name)});
    for (const TransactionSteps& transaction : actor.transactions)
      append(path.before, lister.lines_of(transaction));
    for (const Actor& part : after.actors) {
      if (part.name != actor.name &&
          (part.lane.empty() || !part.name.starts_with(actor.name + "_")))
        continue;
      for (const TransactionSteps& transaction : part.transactions)
        path.after.push_back(lister.lines_of(transaction));
    }
    if (!has(before.provenance.guessed, actor.name)) continue;
    mark_inferred(actor.transactions[0][0], path.before);
    for (std::vector<ListedLine>& lines : path.after)
      mark_inferred(actor.transactions[0][0], lines);
  }
  return paths;
}

std::string text_of(const ListedLine& line, const std::string& text) {
  if (!line.is_sql()) return "-- " + text;
  if (!line.list.empty()) return fmt::format("{};  -- gives :{}", text, line.list);
  return text + (line.inferred ? ";  -- inferred: no log shows it, so yours may differ" : ";");
}

/// Each line after "- ", "+ " or two spaces.
Texts compare(const std::vector<ListedLine>& old, const std::vector<ListedLine>& now) {
  // The length of the longest common subsequence of what is left of each.
  std::vector common(old.size() + 1, std::vector<int>(now.size() + 1));
  const auto is_same = [&](std::size_t i, std::size_t j) {
    return old[i].step.kind == now[j].step.kind && old[i].named == now[j].named;
  };
  for (std::size_t i = old.size(); i-- > 0;) {
    for (std::size_t j = now.size(); j-- > 0;)
      common[i][j] =
          is_same(i, j) ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
  }
  Texts lines;
  const auto add = [&](const char* mark, const ListedLine& line) {
    lines.push_back(mark + text_of(line, line.named));
  };
  for (std::size_t i = 0, j = 0; i < old.size() || j < now.size();) {
    if (i < old.size() && j < now.size() && is_same(i, j)) {
      add("  ", old[i++]);
      ++j;
    } else if (j == now.size() || (i < old.size() && common[i + 1][j] >= common[i][j + 1])) {
      add("- ", old[i++]);
    } else {
      add("+ ", now[j++]);
    }
  }
  return lines;
}

/// Leaves out the unchanged lines that are far from any change.
Texts near_changes(const Texts& lines) {
  constexpr std::size_t context = 3;
  Texts kept;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto near = std::span(lines)
                          .first(std::min(lines.size(), i + context + 1))
                          .subspan(i - std::min(i, context));
    if (i + 1 == lines.size() ||
        std::ranges::any_of(near, [](const std::string& line) { return line[0] != ' '; })) {
      kept.push_back(lines[i]);
    } else if (kept.empty() || kept.back() != unchanged_lines) {
      kept.emplace_back(unchanged_lines);
    }
  }
  return kept;
}

/// Blocks of lines, of which those that are alike are written once, under all their owners' names.
class Blocks {
 public:
  void add(const std::string& owner, const Texts& lines, const std::string& likeness) {
    const auto known = std::ranges::find(blocks_, likeness, &Block::likeness);
    add_once(
        (known != blocks_.end() ? *known : blocks_.emplace_back(Block{likeness, lines})).owners,
        owner);
  }

  void write(std::string_view margin, Texts& all) const {
    for (const Block& block : blocks_) {
      if (blocks_.size() > 1 || block.owners.size() == 1)
        all.push_back(fmt::format("{}-- in the code of {}", margin, listed(block.owners)));
      append(all, block.lines);
    }
  }

 private:
  struct Block {
    std::string likeness;
    Texts lines;
    Texts owners{};
  };
  std::vector<Block> blocks_;
};

/// A statement that is repeated is written once.
Texts runnable(const std::vector<ListedLine>& transaction) {
  Texts lines;
  for (std::size_t i = 0; i < transaction.size(); ++i) {
    const ListedLine& line = transaction[i];
    if (i == 0 || line.plain != transaction[i - 1].plain) {
      lines.push_back(text_of(line, line.plain));
    } else {
      lines.back() =
          line.plain + ";  -- for each" + (line.list.empty() ? "" : ", and gives :" + line.list);
    }
  }
  return lines;
}

std::string likeness_of(const std::vector<ListedLine>& transaction) {
  Texts plain;
  for (const ListedLine& line : transaction) add_once(plain, line.plain);
  return join(plain, "\n");
}

Texts opening(const Scenario& before, const Change& change) {
  Texts lines;
  for (const std::string& statement : migration(before, change.scenario)) {
    for (const std::string_view line : split(statement, '\n')) lines.emplace_back(line);
  }
  if (change.scenario.isolation != before.isolation) {
    lines.push_back(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {};",
                                name_of(change.scenario.isolation)));
  }
  for (const std::string& note : change.notes) lines.push_back("-- " + note);
  return lines;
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

std::vector<std::string> migration(const Scenario& before, const Scenario& after) {
  const sql::Catalog old = catalog_of(before);
  Texts changes;
  for (const Table& table : after.tables) {
    const Table* known = old.table(table.name);
    if (known == nullptr) {
      changes.push_back(sql::create_table(table) + ";");
      continue;
    }
    for (const Column& column : std::span(table.columns).subspan(known->columns.size())) {
      changes.push_back(fmt::format("ALTER TABLE {} ADD COLUMN {};", sql::quote_name(table.name),
                                    sql::column_definition(column)));
    }
    for (const Index& index : std::span(table.indexes).subspan(known->indexes.size())) {
      changes.push_back(fmt::format("ALTER TABLE {} ADD {};", sql::quote_name(table.name),
                                    sql::index_definition(index).value_or("")));
    }
  }
  return changes;
}

Advice general_advice(const Remedy& remedy, const Application& application) {
  Advice advice{std::string(remedy.id), std::string(remedy.title), std::string(remedy.summary),
                std::string(remedy.cost)};
  if (remedy.id == "retry") add_retry_sketch(application, advice);
  return advice;
}

Advice write_advice(const Remedy& remedy, const Scenario& before, const Change& change,
                    const Application& application) {
  Advice advice = general_advice(remedy, application);
  advice.summary = replace_all(change.summary, "message id", message_key_of(application));
  if (change.serialises_by_key && before.pattern == Pattern::gap_insert) {
    advice.add_caveat(
        "it keeps apart only transactions that name the same row. Two for different rows can still "
        "meet in one gap, so keep a retry");
  }
  if (change.scenario.split && !before.provenance.guessed.empty()) {
    advice.add_caveat(
        "no log shows the earlier statements, and this fix is right only if they are independent "
        "counts too. If they belong together, as in a move from one row to another, keep the "
        "transaction whole and take sort_keys");
  }
  Texts sql = opening(before, change);
  Texts diff;
  for (const std::string& line : sql) diff.push_back("+ " + line);
  Blocks statements;
  Blocks differences;
  const std::vector<MessageWork> paths = changed_paths(before, change.scenario);
  for (const MessageWork& path : paths) {
    std::vector<ListedLine> now;
    for (const std::vector<ListedLine>& transaction : path.after) {
      statements.add(path.name, runnable(transaction), likeness_of(transaction));
      append(now, transaction);
    }
    differences.add(path.name, near_changes(compare(path.before, now)), likeness_of(now));
  }
  statements.write("", sql);
  differences.write("  ", diff);
  advice.sql = join(sql, "\n");
  advice.diff = join(diff, "\n");
  if (!paths.empty() && !paths[0].after.empty()) {
    add_sketch({change, paths[0].before, paths[0].after[0]}, application, advice);
  } else if (change.scenario.isolation != before.isolation) {
    add_isolation_sketch(application, advice);
  }
  return advice;
}

}  // namespace unknot::remedy
