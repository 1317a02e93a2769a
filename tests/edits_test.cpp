// Every remedy on generated transactions: what must hold of any edit.

#include <fmt/core.h>

#include "lab/run.hpp"
#include "remedy/scenario_file.hpp"
#include "remedy/writing/advice.hpp"
#include "remedy/writing/listing.hpp"
#include "sql/signature.hpp"
#include "support/random_kinds.hpp"
#include "support/servers.hpp"
#include "support/support.hpp"
#include "support/verdicts.hpp"

namespace unknot::test {
namespace {

using remedy::EditedStep;
using remedy::Fix;
using remedy::Subject;

class SerialRunner {
 public:
  /// The rows after each message has run once, in order. New rows have no number.
  std::multiset<std::string> data_after(const Scenario& scenario,
                                        const std::vector<Table>& tables) {
    if (has_run_) sandbox_.reset();
    sandbox_.load(scenario);
    sandbox_.reset();
    has_run_ = true;
    lab::RunPlan plan;
    for (std::size_t i = 0; i < scenario.actors.size(); ++i) plan.slots.push_back(i);
    lab::run_plan(plan, scenario, sandbox_, workers_);
    std::multiset<std::string> rows;
    const lab::TableContents contents = sandbox_.snapshot(tables);
    for (const Table& table : tables) {
      for (const lab::ResultRow& row : contents.at(table.name)) {
        std::string text = table.name;
        for (std::size_t i = 0; i < table.columns.size(); ++i)
          text += " " + (table.columns[i].auto_increment ? "" : row[i].value_or("NULL"));
        rows.insert(text);
      }
    }
    return rows;
  }

 private:
  lab::Sandbox sandbox_{mariadb().address(), redis().address(), ""};
  lab::Workers workers_{sandbox_};
  bool has_run_ = false;
};

void check_binds(const Scenario& changed) {
  const sql::Catalog catalog = remedy::catalog_of(changed);
  for (const remedy::ParsedStep& step : remedy::all_steps(changed)) {
    if (step.step.kind > StepKind::collect) continue;
    const sql::Bound bound = sql::bind(step.statement, catalog);
    CHECK_MESSAGE(
        (bound.tree.whole() && bound.unknown_tables.empty() && bound.unknown_columns.empty()),
        step.step.text);
  }
}

bool is_a_value(const sql::Token& token) {
  return token.kind >= sql::TokenKind::string && token.kind <= sql::TokenKind::variable;
}

/// Its values or their names, and its other words. What it reads into is left out.
std::pair<Names, Names> values_and_words(const std::string& text) {
  const std::vector<sql::Token> tokens = sql::tokenize(text);
  std::pair<Names, Names> parts;
  bool is_a_target = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    is_a_target = (is_a_target && !tokens[i].is("from")) ||
                  (tokens[i].is("into") && tokens.at(i + 1).kind == sql::TokenKind::variable);
    if (is_a_target) continue;
    if (tokens[i].is(":")) {
      parts.first.push_back(concat({":", tokens.at(++i).text}));
    } else {
      (is_a_value(tokens[i]) ? parts.first : parts.second).emplace_back(tokens[i].text);
    }
  }
  return parts;
}

/// A statement is shown in its author's words, and one name stands for one value.
void check_shown(const Subject& subject, std::size_t example, const Fix& fix) {
  std::vector<EditedStep> code = remedy::edited_code(subject, example, fix.edits);
  std::erase_if(code, [](const EditedStep& line) {
    return line.mark == EditedStep::Mark::removed || line.mark == EditedStep::Mark::note ||
           line.step.kind > StepKind::collect;
  });
  std::vector<remedy::ListedLine> lines = remedy::listing_of(subject, example, fix).lines;
  std::erase_if(lines, [](const remedy::ListedLine& line) {
    return line.mark == remedy::ListedLine::Mark::removed || !line.is_sql ||
           line.kind > StepKind::collect || line.text.named == "BEGIN";
  });
  if (std::ranges::any_of(lines,
                          [](const auto& line) { return contains(line.remark, "and so on"); }))
    return;
  REQUIRE(lines.size() == code.size());
  std::map<std::string, std::string> meanings;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    INFO(lines[i].text.named, " for ", code[i].step.as_written());
    const auto [names, shown] = values_and_words(lines[i].text.named);
    const auto [values, written] = values_and_words(code[i].step.as_written());
    if (!code[i].type.starts_with("add")) CHECK(shown == written);
    if (code[i].mark == EditedStep::Mark::kept)
      CHECK(code[i].step.as_written() == code[i].origin->step.text);
    REQUIRE(names.size() == values.size());
    for (std::size_t j = 0; j < names.size(); ++j) {
      const std::string value = replace_all(values[j], "'", "");
      CHECK(meanings.try_emplace(names[j], value).first->second == value);
    }
  }
}

/// A rewrite leaves the author's verb and quotes as they were.
void check_rewrites(const Subject& subject, std::size_t example, const Fix& fix) {
  for (const EditedStep& line : remedy::edited_code(subject, example, fix.edits)) {
    if (line.mark != EditedStep::Mark::changed) continue;
    const std::string& old = line.origin->step.text;
    INFO(old, " became ", line.step.text);
    CHECK(line.step.text.substr(0, 6) == old.substr(0, 6));
    CHECK(std::ranges::count(line.step.text, '`') >= std::ranges::count(old, '`'));
  }
}

void check_reads_come_first(const RandomKinds& kinds, const Scenario& changed) {
  for (const auto& [actor, value, read] : kinds.read_values) {
    const auto own = std::ranges::find(changed.actors, kinds.scenario.actors[actor].message_id,
                                       &Actor::message_id);
    for (const Step& step : own->transactions[0]) {
      if (contains(sql::signature_of(step.text).digest, read)) break;
      CHECK_MESSAGE(!contains(step.text, value), step.text);
    }
  }
}

/// Wherever the first statement is shown, it says that it is not the user's own.
void check_marks(const remedy::Remedy& remedy, Scenario scenario, Evidence evidence) {
  Step& first = scenario.actors[0].transactions[0][0];
  first.wording = {evidence, first.text + " /*+ THE_FIRST */"};
  try {
    const Subject subject(scenario);
    const Advice advice =
        remedy::write_advice(remedy, subject, remedy.apply(subject), {Framework::rails});
    for (const std::string* view : {&advice.diff, &advice.sql}) {
      for (const std::string_view line : split(*view, '\n')) {
        if (!contains(line, "THE_FIRST")) continue;
        const bool is_marked =
            evidence == Evidence::assumed
                ? contains(line, "inferred")
                : trim(line.substr(view == &advice.diff ? 1 : 0)).starts_with("--");
        CHECK_MESSAGE(is_marked, line);
      }
    }
  } catch (const remedy::DoesNotFit&) {
    return;
  }
}

TEST_SUITE_BEGIN("edits");

TEST_CASE(
    "any remedy's result binds, runs, keeps the user's text, and gives the same data serially") {
  const char* given = std::getenv("UNKNOT_TEST_FIRST_SEED");
  const unsigned first = to_number<unsigned>(given != nullptr ? given : "").value_or(0);
  constexpr unsigned seeds = 300;
  SerialRunner runner;
  std::set<std::string_view> applied;
  for (unsigned seed = first; seed < first + seeds; ++seed) {
    RandomKinds kinds = random_kinds(seed);
    const Subject subject(kinds.scenario);
    const auto expected = runner.data_after(kinds.scenario, kinds.scenario.tables);
    for (const remedy::Remedy& remedy : remedy::catalogue()) {
      Fix fix;
      try {
        fix = remedy.apply(subject);
      } catch (const remedy::DoesNotFit&) {
        continue;
      }
      applied.insert(remedy.id);
      const Scenario changed = remedy::edited_scenario(subject, fix.edits);
      const std::string text = remedy::write_scenario(changed);
      INFO("seed ", seed, ", ", remedy.id, "\n", text.substr(text.find("\nmessage")));
      check_binds(changed);
      check_reads_come_first(kinds, changed);
      for (std::size_t i = 0; i < subject.examples().size(); ++i) {
        check_shown(subject, i, fix);
        check_rewrites(subject, i, fix);
      }
      check_marks(remedy, kinds.scenario, seed % 2 == 0 ? Evidence::assumed : Evidence::cut_short);
      const auto found = runner.data_after(changed, kinds.scenario.tables);
      if (!changed.split || fix.harm.empty()) CHECK(found == expected);
    }
  }
  CHECK(applied.size() ==
        remedy::catalogue().size() - 1);  // No later MariaDB is known to lock less.
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
