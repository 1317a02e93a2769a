#include "workload/workload.hpp"

#include <map>
#include <unordered_set>
#include <utility>

#include "model/family.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/rewording.hpp"
#include "workload/folding.hpp"
#include "workload/parameters.hpp"

namespace unknot::workload {
namespace {

using Planned = std::span<const locking::PlannedStatement>;

std::uint64_t hash_of(const std::vector<std::uint64_t>& shapes, std::uint64_t seed) {
  for (const std::uint64_t shape : shapes) seed = mixed(seed, shape);
  return seed;
}

std::uint64_t level_of(const AppTransaction& transaction) {
  return transaction.isolation ? 1 + static_cast<unsigned>(*transaction.isolation) : 0;
}

/// A SET or a SAVEPOINT is no part of the program.
bool is_part_of_it(const locking::PlannedStatement& statement) {
  return statement.tree().verb != sql::Verb::other || statement.plan->may_lock();
}

std::vector<std::uint64_t> shapes_of(Planned planned) {
  std::vector<std::uint64_t> shapes;
  for (const locking::PlannedStatement& statement : planned) {
    if (is_part_of_it(statement)) shapes.push_back(statement.statement.shared()->shape);
  }
  return shapes;
}

std::uint64_t lock_path_of(Planned planned) {
  std::uint64_t path = 0;
  std::unordered_set<std::string> tables;
  for (const locking::PlannedStatement& statement : planned) {
    for (const locking::Access& access : statement.plan->accesses) {
      const std::string family = lowered(family_name(access.table));
      if (access.mode && tables.insert(family).second)
        path = quick_hash(name_of(statement.tree().verb), quick_hash(family, path));
    }
  }
  return path;
}

bool has_failed(const AppTransaction& transaction) {
  return transaction.error || transaction.left_open || transaction.ending == Ending::rollback ||
         (transaction.ending == Ending::unknown && transaction.bounds == Basis::logged);
}

/// The runs of one form.
struct Runs {
  std::vector<FormStatement> statements{};
  std::vector<Values> literals{};
  bool is_whole = false;

  [[nodiscard]] std::size_t size() const { return literals[0].size() + statements.size(); }
};

/// One that has failed midway may only lack the last turns of a loop.
void drop_unfinished(std::vector<Runs>& forms) {
  std::size_t longest = 0;
  for (const Runs& runs : forms)
    longest = std::max(longest, runs.is_whole ? runs.statements.size() : 0);
  std::erase_if(
      forms, [&](const Runs& runs) { return !runs.is_whole && runs.statements.size() < longest; });
}

void keep_the_commonest(std::vector<Runs>& forms) {
  constexpr std::size_t max_forms = 4;
  // The shortest has one turn, which shows no order.
  if (forms.size() > max_forms) forms.erase(std::ranges::min_element(forms, {}, &Runs::size));
  std::ranges::stable_sort(forms, std::greater(),
                           [](const Runs& runs) { return runs.literals.size(); });
  forms.resize(std::min(forms.size(), max_forms));
}

std::vector<std::string> pieces_of(const std::string& normalized) {
  std::vector<std::string> pieces(1);
  const char* end = nullptr;
  for (const sql::Token& token : sql::tokenize_with_comments(normalized)) {
    if (token.is(";")) break;
    if (end != nullptr && end != token.text.begin()) pieces.back() += ' ';
    end = token.text.end();
    token.kind == sql::TokenKind::placeholder ? void(pieces.emplace_back())
                                              : void(pieces.back() += token.text);
  }
  return pieces;
}

/// Such code is ready for a duplicate, whether or not the log has a run that met one.
bool gets_or_creates(const sql::Statement& first, const sql::Statement& second) {
  return first.verb == sql::Verb::select && second.verb == sql::Verb::insert &&
         sql::main_table(first) == sql::main_table(second);
}

/// The first turns of a loop show all that more would.
std::vector<std::size_t> first_turns(const std::vector<locking::PlannedStatement>& planned) {
  constexpr std::size_t short_enough = 60;
  constexpr std::size_t max_turns = 4;
  const std::vector<std::size_t> positions = fold(shapes_of(planned)).positions;
  std::map<std::size_t, std::size_t> turns;
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < planned.size(); ++i) {
    if (planned.size() <= short_enough || ++turns[positions[i]] <= max_turns) kept.push_back(i);
  }
  return kept;
}

/// So do the first items of a long list. Returns whether it had one.
bool shorten_lists(AppStatement& statement) {
  constexpr std::size_t short_enough = 24;
  constexpr std::size_t max_items = 4;
  if (static_cast<std::size_t>(std::ranges::count(statement.sql, ',')) < short_enough) return false;
  const sql::Statement original = sql::parse_statement(statement.sql);
  sql::Statement shortened = original;
  if (shortened.rows.size() > short_enough) shortened.rows.resize(max_items);
  sql::rewrite(shortened, {.expression = [&](sql::Expression& part) {
                 if (part.is(sql::Operator::in) && part.operands.size() > 1 + short_enough)
                   part.operands.resize(1 + max_items);
               }});
  if (!original.whole() || shortened == original) return false;
  statement.sql = sql::reworded(statement.sql, original, shortened);
  return true;
}

}  // namespace

Workload::Membership Workload::add(const AppTransaction& transaction, Planned planned) {
  std::uint64_t as_sent = level_of(transaction);
  for (const locking::PlannedStatement& statement : planned)
    as_sent = mixed(as_sent, statement.statement.shared()->shape);
  if (recent_.size() == max_kinds) recent_.clear();
  const auto [known, is_new] = recent_.try_emplace(as_sent);
  if (is_new) known->second = classify(transaction, planned);
  if (const std::optional<std::size_t> number = known->second.kind) {
    ++tallies_[*number].count;
    tallies_[*number].has_a_start |=
        transaction.start_certain || transaction.bounds != Basis::logged;
    tallies_[*number].successes += has_failed(transaction) ? 0 : 1;
    offer_example(tallies_[*number], transaction);
  }
  return known->second;
}

Workload::Membership Workload::classify(const AppTransaction& transaction, Planned planned) {
  const Folding folding = fold(shapes_of(planned));
  for (std::size_t i = 1; i < planned.size() && max_examples_ > 0; ++i) {
    if (transaction.statements[i].has_a_savepoint &&
        gets_or_creates(planned[i - 1].tree(), planned[i].tree()))
      tolerant_.insert(planned[i].statement.shared()->shape);
  }
  Membership membership{.lock_path = lock_path_of(planned)};
  const std::uint64_t identity = hash_of(folding.shapes, level_of(transaction));
  if (folding.shapes.empty() || (size() == max_kinds && !numbers_.contains(identity)))
    return membership;
  const auto [entry, is_new] = numbers_.try_emplace(identity, size());
  if (is_new) tallies_.emplace_back();
  if (std::vector<Shapes>& lengths = tallies_[entry->second].as_sent;
      lengths.size() < max_examples_)
    lengths.push_back(shapes_of(planned));
  membership.kind = entry->second;
  return membership;
}

/// The first few, and then some that differ, for as long as there is room. Only the first thousand
/// are looked at.
void Workload::offer_example(Tally& tally, const AppTransaction& transaction) {
  constexpr std::size_t max_bytes = std::size_t{32} * 1024 * 1024;
  constexpr std::size_t max_offers = 1000;
  if (tally.examples.size() == max_examples_ || tally.count > max_offers ||
      example_bytes_ > (tally.examples.empty() ? max_bytes : max_bytes / 2))
    return;
  const auto is_the_same = [&](const AppTransaction& other) {
    return std::ranges::equal(other.statements, transaction.statements, {}, &AppStatement::sql,
                              &AppStatement::sql);
  };
  if (2 * tally.examples.size() > max_examples_ && std::ranges::any_of(tally.examples, is_the_same))
    return;
  tally.examples.push_back(transaction);
  example_bytes_ += sizeof transaction;
  for (const AppStatement& statement : transaction.statements) example_bytes_ += statement.bytes();
}

Kind Workload::kind_of(const Tally& tally) const {
  Kind kind{.count = tally.count, .is_whole = tally.successes > 0};
  std::vector<Runs> forms;
  std::map<std::uint64_t, std::size_t> numbers;
  sql::Normalized normalized;
  for (AppTransaction example : tally.examples) {
    kind.isolation = example.isolation;
    kind.framework = example.framework;
    kind.handles_messages |= !example.message_id.empty();
    locking::Session session = session_;
    if (!session.isolation) session.isolation = example.isolation;
    std::vector<locking::PlannedStatement> planned;
    std::vector<const AppStatement*> sent;
    for (AppStatement& statement : example.statements) {
      kind.varies |= shorten_lists(statement);
      statement.met_duplicate |= tolerant_.contains(model_.prepare(statement.sql).shared()->shape);
      planned.push_back(model_.plan(statement, session));
      is_part_of_it(planned.back()) ? sent.push_back(&statement) : planned.pop_back();
    }
    const std::vector<std::size_t> kept = first_turns(planned);
    kind.varies |= kept.size() < planned.size();
    std::uint64_t identity = 0;
    for (const std::size_t i : kept)
      identity = mixed(identity, quick_hash(planned[i].statement.shared()->text));
    const auto [number, is_new] = numbers.try_emplace(identity, forms.size());
    Runs& runs = is_new ? forms.emplace_back() : forms[number->second];
    runs.is_whole |= !has_failed(example);
    Values& literals = runs.literals.emplace_back();
    for (const std::size_t i : kept) {
      normalized.read(sent[i]->sql);
      std::ranges::transform(normalized.literals, std::back_inserter(literals),
                             [](const sql::Token& literal) { return std::string(literal.text); });
      if (is_new)
        runs.statements.push_back({planned[i].plan, pieces_of(normalized.text), {}, *sent[i]});
    }
    if (literals.size() != runs.literals[0].size()) runs.literals.pop_back();
  }
  drop_unfinished(forms);
  kind.varies |= forms.size() > 1;
  keep_the_commonest(forms);
  for (Runs& runs : forms) {
    const std::size_t count = kind.varies ? runs.literals.size() : tally.count;
    kind.forms.push_back(form_of(std::move(runs.statements), runs.literals, count));
  }
  return kind;
}

/// The same tally, unless it only ever failed, and each time on the way that another goes.
std::vector<std::size_t> Workload::completions() const {
  std::vector<std::pair<Shapes, std::size_t>> sorted;
  for (std::size_t i = 0; i < size(); ++i) {
    for (const Shapes& shapes : tallies_[i].as_sent) sorted.emplace_back(shapes, i);
  }
  std::ranges::sort(sorted);
  std::vector<std::size_t> completions(size(), SIZE_MAX);
  for (std::size_t i = sorted.size(); i-- > 0;) {
    const auto& [shapes, number] = sorted[i];
    const bool goes_on = i + 1 < sorted.size() && tallies_[number].successes == 0 &&
                         std::ranges::mismatch(shapes, sorted[i + 1].first).in1 == shapes.end();
    if (!goes_on) completions[number] = number;
    if (completions[number] == SIZE_MAX) completions[number] = completions[sorted[i + 1].second];
  }
  return completions;
}

std::vector<Kind> Workload::kinds() const {
  const std::vector<std::size_t> completions = this->completions();
  std::map<std::size_t, std::size_t> counts;
  for (std::size_t i = 0; i < size(); ++i) counts[completions[i]] += tallies_[i].count;
  std::unordered_set<std::uint64_t> in_whole_ones;
  for (const Tally& tally : tallies_) {
    if (tally.has_a_start && !tally.as_sent.empty())
      in_whole_ones.insert(tally.as_sent[0].begin(), tally.as_sent[0].end());
  }
  // A log may begin in the middle of a transaction.
  const auto is_a_fragment = [&](const Tally& tally) {
    return !tally.has_a_start && tally.count == 1 &&
           std::ranges::all_of(tally.as_sent[0],
                               [&](std::uint64_t shape) { return in_whole_ones.contains(shape); });
  };
  std::vector<Kind> kinds;
  for (std::size_t i = 0; i < size(); ++i) {
    if (completions[i] == i && !tallies_[i].examples.empty() && !is_a_fragment(tallies_[i]))
      kinds.emplace_back(kind_of(tallies_[i])).count = counts[i];
  }
  std::erase_if(kinds, [](const Kind& kind) {
    return std::ranges::none_of(kind.forms[0].statements,
                                [](const FormStatement& own) { return own.plan->may_lock(); });
  });
  std::ranges::sort(kinds, {}, [](const Kind& kind) {
    const Source& source = kind.forms[0].statements[0].example.source;
    return std::pair(source.file, source.line);
  });
  return kinds;
}

}  // namespace unknot::workload
