#include <fmt/core.h>

#include <map>

#include "analysis/redaction/redactor.hpp"
#include "sql/literals.hpp"

namespace unknot::analysis {
namespace {

/// The lab's texts are sentences with SQL in them, so the scenario's own values are looked for.
class ProofRedactor {
 public:
  ProofRedactor(const Scenario& scenario, Redactor& redactor)
      : redactor_(redactor), schema_{scenario.tables} {
    for (const std::string& insert : scenario.rows) learn(insert);
    for (const Actor& actor : scenario.actors) {
      if (actor.message_id != actor.name)
        stand_ins_[actor.message_id] = redactor.stand_in(actor.message_id, Redactor::Kind::message);
      for (const TransactionSteps& transaction : actor.transactions) {
        for (const Step& step : transaction) learn(step.text);
      }
    }
  }

  void prose(std::string& text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const bool starts_a_word = at == 0 || !sql::is_word_character(text[at - 1]);
      const auto found = std::ranges::find_if(stand_ins_, [&](const auto& entry) {
        const std::size_t end = at + entry.first.size();
        return starts_a_word && text.compare(at, entry.first.size(), entry.first) == 0 &&
               (end == text.size() || !sql::is_word_character(text[end]));
      });
      result += found == stand_ins_.end() ? text.substr(at, 1) : stand_in_for(*found);
      at += found == stand_ins_.end() ? 1 : found->first.size();
    }
    text = std::move(result);
  }

  void steps(std::vector<RunStep>& all) {
    for (RunStep& step : all) {
      const std::vector<sql::Token> tokens = sql::tokenize(step.text);
      if (std::ranges::any_of(tokens, [](const sql::Token& token) {
            return token.is_any({"from", "set", "into"});
          })) {
        step.text = redactor_.sql(step.text);
      } else {
        prose(step.text);
      }
      prose(step.result);
    }
  }

  void trial(Trial& trial) {
    steps(trial.counter_example);
    for (DataVerdict& verdict : trial.data) {
      steps(verdict.counter_example);
      for (Miscount& miscount : verdict.miscounts) {
        miscount.key = key_of(miscount);
        if (miscount.column.empty()) continue;
        miscount.expected = miscount.excess != 0 ? "n" : redactor_.stand_in(miscount.expected);
        miscount.found = miscount.excess != 0 ? fmt::format("n{:+g}", miscount.excess)
                                              : redactor_.stand_in(miscount.found);
      }
    }
  }

 private:
  /// Its values are not quoted, so only a column's name says where one ends.
  std::string key_of(const Miscount& miscount) {
    const Table* table = schema_.table(miscount.table);
    std::vector<std::pair<std::string, std::string>> cells;
    for (const std::string_view piece : split(miscount.key, ',')) {
      const std::size_t equals = piece.find(" = ");
      const std::string_view name = trim(piece.substr(0, equals));
      if (equals != std::string_view::npos && table != nullptr && table->column(name) != nullptr) {
        cells.emplace_back(name, piece.substr(equals + 3));
      } else if (!cells.empty()) {
        cells.back().second.append(",").append(piece);
      }
    }
    std::vector<std::string> parts;
    parts.reserve(cells.size());
    for (const auto& [name, value] : cells)
      parts.push_back(name + " = " + redactor_.stand_in(value));
    return join(parts, ", ");
  }

  /// A short number in a sentence is more likely one of the sentence's own.
  void learn(std::string_view text) {
    sql::Normalized normalized;
    normalized.read(text);
    for (const sql::Token& literal : normalized.literals) {
      const std::string value = sql::text_in(literal);
      if (value.size() > 2) stand_ins_.try_emplace(value);
      if (literal.kind != sql::TokenKind::number && literal.text.size() > 2)
        stand_ins_.try_emplace(std::string(literal.text));
    }
  }

  std::string stand_in_for(const std::pair<const std::string, std::string>& entry) {
    if (!entry.second.empty()) return entry.second;
    return entry.first.ends_with('\'') ? redactor_.sql(entry.first)
                                       : redactor_.stand_in(entry.first);
  }

  Redactor& redactor_;
  Schema schema_;
  std::map<std::string, std::string, std::greater<>>
      stand_ins_;  ///< A longer one before its start.
};

}  // namespace

void redact(Verification& verification, Redactor& redactor) {
  ProofRedactor proof(verification.scenario, redactor);
  proof.prose(verification.scenario.title);
  for (auto* texts :
       {&verification.scenario.assumptions, &verification.attempts, &verification.missing}) {
    for (std::string& text : *texts) proof.prose(text);
  }
  for (Scenario& other : verification.other_histories) {
    ProofRedactor own(other, redactor);
    for (std::string& text : other.assumptions) own.prose(text);
  }
  proof.steps(verification.reproduction);
  if (verification.original) proof.trial(*verification.original);
  for (RemedyResult& result : verification.remedies) {
    proof.prose(result.obstacle);

    if (result.trial) proof.trial(*result.trial);
  }
}

}  // namespace unknot::analysis
