#include "planning/changes.hpp"

#include <fmt/core.h>

#include <set>

#include "remedy/editor.hpp"
#include "remedy/writing/spelling.hpp"
#include "sql/literals.hpp"
#include "sql/rewording.hpp"

namespace unknot::planning {
namespace {

using remedy::EditedStep;
using Mark = EditedStep::Mark;
namespace edit = remedy::edit;

/// One literal of a form.
struct Spot {
  std::size_t statement = 0;
  std::size_t slot = 0;

  auto operator<=>(const Spot&) const = default;
};

/// The literals of each item of a loop or a list, those of its key first.
using Items = std::vector<std::vector<Spot>>;

/// INSERTs whose rows are sorted together.
using Batch = std::vector<const edit::SortRows*>;

class ChangeWriter {
 public:
  ChangeWriter(const Mix& mix, std::size_t shown, bool hides_constants)
      : mix_(mix), number_(shown), run_(mix.runs()[shown]), form_(mix.form_of(run_)) {
    for (std::size_t i = 0; i < form_.parameters.size(); ++i) {
      const workload::Parameter& parameter = form_.parameters[i];
      const std::string& value = run_.values[i];
      const bool is_data =
          !is_digit(value[0]) ||
          (parameter.label.use != workload::Label::Use::none && value != "0" && value != "1") ||
          value.size() > 3;
      words_.push_back(is_named(form_, i) || (hides_constants && is_data) ? ":" + parameter.name
                                                                          : value);
      taken_.insert(parameter.name);
      // Two constants may have one value; the key is the one that a lock would use.
      const auto [word, is_new] =
          by_value_.try_emplace(std::string(canonical(value_spelled(value))), words_.back());
      if (!is_new && parameter.picks_rows) word->second = words_.back();
    }
  }

  Change write(const Edits& edits) && {
    const workload::Kind& kind = mix_.kinds()[run_.kind];
    change_ = {.kind = run_.kind + 1,
               .source = form_.statements[0].example.source,
               .count = kind.count,
               .varies = kind.varies};
    std::vector<Batch> batches;
    for (const remedy::Edit& edit : edits) {
      if (const auto* sort = std::get_if<edit::Sort>(&edit)) deal(items_of(*sort));
      if (const auto* sort = std::get_if<edit::SortRows>(&edit))
        (sort->words.empty() ? batches.back() : batches.emplace_back()).push_back(sort);
    }
    for (const Batch& batch : batches) deal(items_of(batch));
    for (std::size_t i = 0; i < form_.statements.size(); ++i) change_.before.push_back(own_text(i));
    is_split_ = std::ranges::find(edits, "split", remedy::type_of) != edits.end();
    const remedy::EditedCode code = remedy::edited_code(mix_.subject(), number_, edits);
    for (const EditedStep& line : code) {
      add(line);
      if (line.mark != Mark::kept) note_edit(line, remedy::anchor_of(line, code));
    }
    if (edits.empty()) note_edit({.type = "set_level"}, remedy::anchor_of(code.at(0), code));
    if (!diff_.empty() && wants_a_neighbour_) diff_.emplace_back("  COMMIT;");
    change_.diff = join(diff_, "\n");
    return std::move(change_);
  }

 private:
  void note_edit(const EditedStep& line, const remedy::PlannedStep* anchor) {
    AdvisedEdit& edit = change_.edits.emplace_back(AdvisedEdit{.type = std::string(line.type)});
    (line.mark == Mark::removed ? edit.before : edit.after) = line.step.text;
    if (anchor != nullptr)
      edit.anchor =
          form_.statements.at(static_cast<std::size_t>(anchor - mix_.example(number_).steps.data()))
              .example.sql;
    edit.spelling = remedy::spelling_of(edit, mix_.kinds()[run_.kind].framework);
  }

  [[nodiscard]] std::size_t parameter_at(Spot spot) const {
    return form_.statements[spot.statement].parameters[spot.slot];
  }

  [[nodiscard]] std::string own_text(std::size_t position) const {
    const workload::FormStatement& statement = form_.statements[position];
    std::string text = statement.pieces[0];
    for (std::size_t slot = 0; slot < statement.parameters.size(); ++slot) {
      const auto dealt = dealt_.find({position, slot});
      text += dealt != dealt_.end() ? ":" + dealt->second : words_[statement.parameters[slot]];
      text += statement.pieces[slot + 1];
    }
    return text;
  }

  /// None unless the turns have the same statements.
  [[nodiscard]] Items items_of(const edit::Sort& sort) const {
    const edit::Sort::Item& model = sort.turns[0];
    Items items;
    for (const edit::Sort::Item& turn : sort.turns) {
      const std::span own = std::span(form_.statements).first(turn.end).subspan(turn.first);
      if (!std::ranges::equal(own,
                              std::span(form_.statements).first(model.end).subspan(model.first), {},
                              &workload::FormStatement::pieces, &workload::FormStatement::pieces))
        return {};
      std::vector<Spot>& spots = items.emplace_back();
      for (std::size_t i = turn.first; i < turn.end; ++i) {
        for (std::size_t slot = 0; slot < form_.statements[i].parameters.size(); ++slot)
          spots.push_back({i, slot});
      }
    }
    std::vector<std::size_t> key;
    for (const sql::Value& value : model.key) {
      const auto spot = std::ranges::find_if(items[0], [&](Spot own) {
        return canonical(value_spelled(run_.values[parameter_at(own)])) == canonical(value);
      });
      key.push_back(static_cast<std::size_t>(spot - items[0].begin()));
    }
    return with_key_first(items, key);
  }

  /// `starts` gets the place of each cell's first literal.
  static std::vector<Spot> spots_of(const std::vector<sql::Expression>& row, std::size_t statement,
                                    std::vector<std::size_t>& starts) {
    std::vector<Spot> spots;
    starts.clear();
    for (const sql::Expression& cell : row) {
      starts.push_back(spots.size());
      sql::walk(cell, {.expression = [&](const sql::Expression& part) {
                  if (part.value.slot >= 0)
                    spots.push_back({statement, static_cast<std::size_t>(part.value.slot)});
                }});
    }
    return spots;
  }

  [[nodiscard]] Items items_of(const Batch& batch) const {
    Items items;
    std::vector<std::size_t> starts;
    for (const edit::SortRows* sort : batch) {
      for (const auto& row : form_.statements[sort->at.step].plan->tree().rows) {
        items.push_back(spots_of(row, sort->at.step, starts));
        if (items.back().size() != items[0].size()) return {};
      }
    }
    std::vector<std::size_t> key;
    for (const std::size_t place : batch[0]->key) key.push_back(starts.at(place));
    return with_key_first(items, key);
  }

  /// Without the literals that are the same in all items.
  [[nodiscard]] Items with_key_first(const Items& items, std::vector<std::size_t> places) const {
    for (std::size_t i = 0; i < items[0].size(); ++i) add_once(places, i);
    std::erase_if(places, [&](std::size_t i) {
      return i >= items[0].size() || std::ranges::all_of(items, [&](const std::vector<Spot>& item) {
               return words_[parameter_at(item[i])] == words_[parameter_at(items[0][i])];
             });
    });
    Items kept;
    for (const std::vector<Spot>& item : items) {
      kept.emplace_back();
      for (const std::size_t i : places) kept.back().push_back(item[i]);
    }
    return kept;
  }

  /// A value that is sorted gets a name of its own, since its other uses stay where they are.
  void deal(const Items& items) {
    if (items.empty() || items[0].empty()) return;
    std::vector<std::vector<std::string>>& rows = change_.sort.emplace_back(items.size());
    std::map<std::vector<std::size_t>, std::size_t> columns;
    for (std::size_t i = 0; i < items[0].size(); ++i) {
      std::vector<std::size_t> parameters;
      for (const std::vector<Spot>& item : items) parameters.push_back(parameter_at(item[i]));
      const auto [column, is_new] = columns.try_emplace(parameters, rows[0].size());
      for (std::size_t item = 0; item < items.size(); ++item) {
        if (is_new) rows[item].push_back(name_to_deal(parameters[item], items, i));
        dealt_[items[item][i]] = rows[item][column->second];
      }
    }
  }

  std::string name_to_deal(std::size_t parameter, const Items& items, std::size_t place) {
    std::size_t uses = 0;
    for (const workload::FormStatement& statement : form_.statements)
      uses += static_cast<std::size_t>(std::ranges::count(statement.parameters, parameter));
    for (const std::vector<Spot>& item : items)
      uses -= static_cast<std::size_t>(
          std::ranges::count(item, parameter, [this](Spot spot) { return parameter_at(spot); }));
    const bool keeps_its_name = uses == 0 && renamed_.insert(parameter).second;
    return keeps_its_name ? form_.parameters[parameter].name
                          : unused(form_.parameters[parameter_at(items[0][place])].name);
  }

  std::string unused(const std::string& stem) {
    std::string name = stem;
    for (int number = 2; !taken_.insert(name).second; ++number)
      name = fmt::format("{}_{}", stem, number);
    return name;
  }

  [[nodiscard]] std::string with_names(std::string_view text) const {
    const std::string named = sql::with_literals(text, [this](const sql::Token& literal) {
      const auto word = by_value_.find(canonical(value_spelled(literal.text)));
      return word != by_value_.end() && word->second.starts_with(':') ? word->second
                                                                      : std::string(literal.text);
    });
    std::string result;
    const char* copied = named.data();
    for (const sql::Token& token : sql::tokenize(named)) {
      if (token.kind != sql::TokenKind::variable) continue;
      const auto list = lists_.find(std::string(token.text));
      if (list == lists_.end() && token.text != "@message_id") continue;
      result.append(copied, token.text.data())
          .append(list != lists_.end() ? list->second : ":message_id");
      copied = token.text.data() + token.text.size();
    }
    return result.append(copied, named.data() + named.size());
  }

  PlannedSql statement_for(const EditedStep& line) {
    const std::span steps(mix_.example(number_).steps);
    const bool is_its_own = line.mark == Mark::kept || line.type == "move";
    if (is_its_own)
      return {own_text(static_cast<std::size_t>(line.origin - steps.data())), "",
              line.step.tolerant};
    const sql::Statement tree = sql::parse_statement(line.step.as_written());
    sql::Statement shown = tree;
    shown.query.into.clear();
    if (line.type.starts_with("add") && tree.verb == sql::Verb::select)
      shown = sql::bind(std::move(shown), mix_.catalog()).tree;
    PlannedSql statement{with_names(line.type.starts_with("add")
                                        ? sql::to_sql(shown)
                                        : sql::reworded(line.step.as_written(), tree, shown))};
    if (line.step.kind != StepKind::collect) return statement;
    statement.precedes_begin = shown.query.locking.empty() &&
                               std::ranges::all_of(change_.after, &PlannedSql::precedes_begin);
    if (line.type == "read_first") return statement;
    statement.into = unused(lowered(tree.query.into.at(0).substr(1)));
    std::string& list = lists_[tree.query.into[0]];
    list += (list.empty() ? ":" : ", :") + statement.into;
    return statement;
  }

  static std::string remark_on(const PlannedSql& statement, const EditedStep& line) {
    std::vector<std::string> remarks;
    if (statement.precedes_begin) remarks.emplace_back("before BEGIN");
    if (!statement.into.empty()) remarks.push_back("gives :" + statement.into);
    if (line.type == "read_first")
      remarks.emplace_back("a copy of your later read, to learn what to lock");
    if (line.type == "add_lock" && contains(statement.sql, ", :"))
      remarks.emplace_back("each row that this transaction goes on to write or refer to");
    if (line.type == "move") remarks.emplace_back("moved up");
    return remarks.empty() ? "" : "  -- " + join(remarks, "; ");
  }

  void show(std::string text, bool is_new) {
    diff_.push_back(std::move(text));
    wants_a_neighbour_ = is_new;
  }

  /// The diff has the last turn, whole. The first may have reads that come before the loop.
  void add_to_a_turn(const EditedStep& line) {
    if (change_.after.empty() || change_.after.back().sql == "COMMIT")
      diff_ = {diff_.at(0), "+ BEGIN;"};
    const bool ends = line.step.kind == StepKind::commit;
    const std::string& sql =
        change_.after.emplace_back(ends ? PlannedSql{"COMMIT"} : statement_for(line)).sql;
    show((line.mark == Mark::kept && !ends ? "  " : "+ ") + sql + ";", false);
  }

  void add(const EditedStep& line) {
    if (line.mark == Mark::note || line.step.kind == StepKind::retry_unless) {
      change_.notes.push_back(line.mark == Mark::note ? line.words
                                                      : std::string(remedy::on_a_taken_poll));
      return show("+ -- " + change_.notes.back(), line.mark == Mark::note);
    }
    if (is_split_) return add_to_a_turn(line);
    if (line.step.kind > StepKind::collect) return;
    const auto position =
        static_cast<std::size_t>(line.origin - mix_.example(number_).steps.data());
    if (line.mark == Mark::removed || line.mark == Mark::changed)
      show("- " + own_text(position) + ";", false);
    if (line.mark == Mark::removed) return;
    const PlannedSql& statement = change_.after.emplace_back(statement_for(line));
    if (line.mark != Mark::kept) {
      show("+ " + statement.sql + ";" + remark_on(statement, line), line.mark == Mark::added);
    } else if (wants_a_neighbour_ && !line.origin->table.empty()) {
      show("  " + statement.sql + ";", false);
    }
  }

  const Mix& mix_;
  std::size_t number_;
  const Run& run_;
  const workload::Form& form_;
  std::vector<std::string> words_;  ///< For each parameter: its name, or its value.
  std::map<std::string, std::string, std::less<>> by_value_;
  std::set<std::string> taken_;
  std::set<std::size_t> renamed_;
  std::map<Spot, std::string> dealt_;
  std::map<std::string, std::string> lists_;
  Change change_;
  std::vector<std::string> diff_;
  bool wants_a_neighbour_ = false;
  bool is_split_ = false;
};

}  // namespace

Change change_of(const Mix& mix, std::size_t shown, const Edits& edits, bool hides_constants) {
  return ChangeWriter(mix, shown, hides_constants).write(edits);
}

}  // namespace unknot::planning
