#include "remedy/writing/listing.hpp"

#include <fmt/core.h>

#include <utility>

#include "sql/rewording.hpp"
#include "workload/folding.hpp"

namespace unknot::remedy {
namespace {

using Edited = EditedStep::Mark;
using Listed = ListedLine::Mark;

std::string in_words(StepKind kind, const std::string& condition) {
  const std::string test =
      condition == "ROW_COUNT() > 0" ? "if it changed no row" : "unless " + condition;
  switch (kind) {
    case StepKind::require: return test + ": ROLLBACK";
    case StepKind::retry_unless: return test + ": ROLLBACK, and start again";
    case StepKind::skip_if_set: return "Redis: if the marker is set, skip this transaction";
    case StepKind::set: return "Redis: set the marker";
    case StepKind::lock: return "Redis: lock each key, in sorted order, until after the COMMIT";
    default:
      return fmt::format("Redis: EVAL \"{}\" 1 counter amount, and stop if it gives 0",
                         take_script);
  }
}

ListedLine words(Listed mark, const std::string& text) {
  return {mark, StepKind::sql, {text, text}, false};
}

Evidence evidence_of(const EditedStep& line) {
  return line.origin != nullptr ? line.origin->step.wording.evidence : Evidence::logged;
}

/// Of a long loop the first turns stay, and the last of those stands for the rest.
EditedCode folded(EditedCode code) {
  std::erase_if(code, [](const EditedStep& line) {
    return line.origin != nullptr && line.origin->step.wording.is_only_a_test &&
           !line.type.starts_with("add");
  });
  constexpr std::ptrdiff_t max_turns = 3;
  std::vector<std::uint64_t> shapes;
  for (const EditedStep& line : code) {
    shapes.push_back(quick_hash(line.origin != nullptr ? line.origin->digest : line.step.text,
                                quick_hash(line.type, static_cast<std::uint64_t>(line.mark))));
  }
  const std::vector<std::size_t> positions = workload::fold(shapes).positions;
  std::map<std::size_t, std::ptrdiff_t> turns;
  std::map<std::size_t, std::ptrdiff_t> seen;
  for (const std::size_t position : positions) ++turns[position];
  EditedCode kept;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const bool is_long = turns[positions[i]] > max_turns;
    const std::ptrdiff_t turn = ++seen[positions[i]];
    if (is_long && turn >= max_turns) continue;
    kept.emplace_back(code[i]).step.wording.repeats |= is_long && turn + 1 == max_turns;
  }
  return kept;
}

class Lister {
 public:
  Lister(const Subject& subject, std::size_t example, const Fix& fix)
      : subject_(subject),
        scenario_(subject.scenario()),
        example_(subject.examples()[example]),
        code_(folded(edited_code(subject, example, fix.edits))),
        catalog_(catalog_of(edited_scenario(subject, fix.edits))),
        namer_(catalog_, scenario_.provenance.modelled) {
    std::vector<const PlannedStep*> shown;
    for (const EditedStep& line : code_) {
      if (line.origin != nullptr) add_once(shown, line.origin);
    }
    namer_.learn_references(shown, fix.key);
    // What comes before the loop of a split is in no transaction.
    has_begun_ = std::ranges::find(code_, "split", &EditedStep::type) != code_.end();
    has_more_ = scenario_.provenance.partial ||
                (has(scenario_.provenance.unfinished, owner()) && !has_begun_);
  }

  Listing list() && {
    for (const EditedStep& line : code_) {
      const std::size_t first = listing_.lines.size();
      add(line);
      if (line.mark != Edited::kept) note_edit(line, std::span(listing_.lines).subspan(first));
    }
    listing_.names = namer_.count();
    return std::move(listing_);
  }

 private:
  [[nodiscard]] const std::string& owner() const { return scenario_.actors[example_.actor].name; }

  void add(const EditedStep& line) {
    if (line.mark == Edited::note) {
      has_begun_ &= line.type != "split";
      listing_.lines.push_back(words(Listed::added, line.words));
      return;
    }
    const bool ends = line.step.kind == StepKind::commit || line.step.kind == StepKind::rollback;
    if (line.step.kind == StepKind::sql ||
        (line.step.kind == StepKind::collect && ParsedStep(line.step).locks()))
      begin();
    if (ends && has_more_)
      listing_.lines
          .emplace_back(words(Listed::kept, "any other statements of yours stay as they are"))
          .is_a_reminder = true;
    has_begun_ &= !ends;
    if (line.mark != Edited::changed) {
      const Listed unless_kept = line.mark == Edited::added ? Listed::added : Listed::removed;
      push(line.mark == Edited::kept ? Listed::kept : unless_kept, line.step, line);
    } else if (evidence_of(line) == Evidence::cut_short) {
      push(Listed::kept, line.origin->step, line);
      listing_.lines.push_back(words(Listed::added, "in that statement, " + line.words));
    } else {
      push(Listed::removed, line.origin->step, line);
      push(Listed::added, line.step, line);
    }
  }

  void begin() {
    if (std::exchange(has_begun_, true)) return;
    const bool adds_a_lock = std::ranges::any_of(code_, [](const EditedStep& line) {
      return line.mark == Edited::added && ParsedStep(line.step).locks();
    });
    listing_.lines.push_back(
        {.text = {"BEGIN", "BEGIN"},
         .remark = example_.steps.size() == 2 && adds_a_lock
                       ? "add this and the COMMIT if your statement runs by itself"
                       : ""});
  }

  void push(Listed mark, const Step& step, const EditedStep& line) {
    ListedLine listed =
        step.kind <= StepKind::collect ? statement_line(step, line) : other_line(step);
    listed.mark = mark;
    listed.kind = step.kind;
    listed.gives_a_key = gives_a_key(line);
    const bool is_again = step.kind == StepKind::lock && !listing_.lines.empty() &&
                          listing_.lines.back().kind == StepKind::lock;
    if (!is_again) listing_.lines.push_back(std::move(listed));
  }

  ListedLine other_line(const Step& step) {
    if (step.kind == StepKind::commit || step.kind == StepKind::rollback)
      return {.text = {std::string(name_of(step.kind)), std::string(name_of(step.kind))}};
    if (!step.wording.text.empty()) return words(Listed::kept, step.wording.text);
    constexpr std::string_view select = "SELECT ";
    const bool is_check = step.kind == StepKind::require || step.kind == StepKind::retry_unless;
    return words(
        Listed::kept,
        in_words(step.kind,
                 is_check
                     ? namer_.name(concat({select, step.text}), nullptr).named.substr(select.size())
                     : ""));
  }

  ListedLine statement_line(const Step& step, const EditedStep& line) {
    const bool is_cut = evidence_of(line) == Evidence::cut_short;
    const bool is_new = line.type.starts_with("add");
    const sql::Statement tree = sql::parse_statement(step.as_written());
    sql::Statement shown = tree;
    shown.query.into.clear();
    if (is_new && tree.verb == sql::Verb::select)
      shown = sql::bind(std::move(shown), catalog_).tree;
    if (is_cut && is_new) shown.query.where = sql::Expression();
    ListedLine listed{.is_sql = !is_cut};
    std::vector<std::string> results;
    for (const std::string& variable : tree.query.into)
      results.push_back(":" + namer_.name_of_variable(variable));
    if (step.kind == StepKind::collect && line.type != "read_first")
      listed.list = results.at(0).substr(1);
    listed.text = namer_.name(is_new && tree.verb == sql::Verb::select
                                  ? sql::to_sql(shown)
                                  : sql::reworded(step.as_written(), tree, shown),
                              line.origin, is_cut && !is_new);
    for (std::string* text : {&listed.text.named, &listed.text.plain})
      *text += is_cut && !is_new ? " ..." : "";
    listed.remark =
        remark_on(line, line.type == "read_first" ? std::vector<std::string>() : results);
    return listed;
  }

  [[nodiscard]] std::string remark_on(const EditedStep& line,
                                      const std::vector<std::string>& results) const {
    const bool is_new = line.type.starts_with("add");
    std::vector<std::string> remarks;
    if (!results.empty()) {
      const bool is_filled = std::ranges::find(listing_.lines, results[0].substr(1),
                                               &ListedLine::list) != listing_.lines.end();
      remarks.push_back((is_filled ? "adds to " : "gives ") + listed(results));
      if (line.step.kind == StepKind::collect && !is_filled)
        remarks.emplace_back("if that is empty, skip what uses it");
    }
    if (line.type == "read_first")
      remarks.emplace_back("a copy of your later read, to learn what to lock");
    if (line.step.wording.repeats) remarks.emplace_back("and so on, for each item");
    if (names_several_rows(line))
      remarks.emplace_back("with each key that the transaction goes on to write or refer to");
    switch (evidence_of(line)) {
      case Evidence::logged: break;
      case Evidence::continued:
        if (!is_new) remarks.emplace_back("as in another run of this code");
        break;
      case Evidence::cut_short:
        remarks.emplace_back(is_new ? "with the whole condition of your statement"
                                    : "the rest of your statement is cut off or cannot be read");
        break;
      case Evidence::assumed:
        remarks.emplace_back(is_new ? "inferred: take the keys from your own earlier statements"
                                    : "inferred: no log shows it, so yours may differ");
    }
    return join(remarks, "; ");
  }

  [[nodiscard]] bool names_several_rows(const EditedStep& line) const {
    if (line.type != "add_lock" || line.step.kind != StepKind::sql) return false;
    const sql::Query lock = ParsedStep(line.step).statement.query;
    const bool has_loops = std::ranges::any_of(
        code_, [](const EditedStep& other) { return other.step.wording.repeats; });
    if (!lock.where || lock.limit) return false;
    return lock.where->is(sql::Operator::in) ? lock.where->operands.size() > 2 : has_loops;
  }

  /// Whether it is the first of its like to lock rows that a new lock has to name.
  bool gives_a_key(const EditedStep& line) {
    const auto is_for_it = [&](const EditedStep& lock) {
      return names_several_rows(lock) &&
             line.origin->locks_in(subject_.catalog().table(ParsedStep(lock.step).table));
    };
    return line.mark == Edited::kept && line.origin->locks() &&
           std::ranges::any_of(code_, is_for_it) && givers_.insert(line.origin->digest).second;
  }

  void note_edit(const EditedStep& line, std::span<const ListedLine> lines) {
    AdvisedEdit edit{.type = std::string(line.type),
                     .transaction = squeezed(owner()),
                     .inferred = evidence_of(line) == Evidence::assumed};
    if (const PlannedStep* anchor = anchor_of(line, code_)) edit.anchor = anchor->step.as_written();
    for (const ListedLine& listed : lines) {
      if (listed.text.named == "BEGIN") continue;
      if (listed.mark != Listed::added) {
        edit.before = listed.text.named;
      } else {
        (listed.is_sql ? edit.after : edit.words) = listed.text.named;
      }
    }
    if (!lines.empty()) listing_.edits.push_back(std::move(edit));
  }

  const Subject& subject_;
  const Scenario& scenario_;
  const Example& example_;
  EditedCode code_;
  sql::Catalog catalog_;
  Namer namer_;
  Listing listing_;
  std::set<std::string> givers_;
  bool has_begun_ = false;
  bool has_more_ = false;  ///< Statements that no input shows.
};

}  // namespace

Listing listing_of(const Subject& subject, std::size_t example, const Fix& fix) {
  return Lister(subject, example, fix).list();
}

}  // namespace unknot::remedy
