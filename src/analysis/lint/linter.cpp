#include "analysis/lint/linter.hpp"

#include <fmt/core.h>

#include "analysis/lint/lock_order.hpp"
#include "analysis/lint/pair_rules.hpp"

namespace unknot::analysis::lint {
namespace {

/// Something that kept the rules from seeing all, how often it did, and where first.
struct Blindness {
  std::size_t count = 0;
  Source first{};

  void note(const Source& source) {
    if (count++ == 0) first = source;
  }
};

/// A transaction that only adds rows is a fixture's, whatever its foreign keys lock.
bool only_inserts(const Footprint& footprint) {
  return std::ranges::all_of(footprint.touches(), [](const Touch& touch) {
    return touch.access() == Access::insert || touch.access() == Access::read ||
           touch.reach->by_foreign_key;
  });
}

}  // namespace

struct Linter::State {
  explicit State(const Schema& definitions)
      : schema(definitions),
        shapes(definitions),
        cutter([this](Episode episode) { check(std::move(episode)); }) {}

  void check(Episode episode) {
    const bool is_transaction = episode.transaction != Basis::unknown;
    lint.statements += episode.statements.size();
    lint.transactions += is_transaction ? 1 : 0;
    const Source start = episode.statements.front().source;
    shapes.prune();
    footprint.read(episode, shapes);
    note_blind_spots();
    bool had_room = pair_rules.check(footprint) && !footprint.overflowed();
    if (is_transaction) guards.learn(footprint);
    if (is_transaction && !only_inserts(footprint)) {
      had_room &= keys.add(footprint);
      had_room &= tables.add(footprint);
      rows.add(footprint, episode, shapes);
    }
    if (!had_room) past_a_limit.note(start);
  }

  void note_blind_spots() {
    constexpr std::size_t max_tables_named = 10;
    for (const Touch& touch : footprint.touches()) {
      const Source& source = footprint.episode().statements[touch.statement].source;
      if (touch.key.empty() && !touch.reach->key.empty()) without_values.note(source);
      if (touch.reach->definition != nullptr || schema.tables.empty() ||
          touch.is(sql::Verb::select))
        continue;
      undefined.note(source);
      if (undefined_tables.size() < max_tables_named)
        add_once(undefined_tables, touch.reach->table);
    }
  }

  void add_warnings() {
    const auto warn = [this](const char* code, const Blindness& blindness, std::string text) {
      if (blindness.count > 0) lint.warnings.push_back({code, std::move(text), blindness.first});
    };
    if (lint.transactions == 0 && lint.statements > 0 && !cutter.saw_an_end()) {
      lint.warnings.push_back({"no_transactions",
                               "no commit, trace or message shows where a transaction ends, so "
                               "lock_order, lock_upgrade and gap_insert could not be checked; take "
                               "`commit` and `rollback` out of p6spy's excludecategories"});
    }
    warn("no_values", without_values,
         fmt::format("the values of {} are not logged, so only the order of their tables was "
                     "checked; log %(sql), not %(effectiveSql)",
                     counted(without_values.count, "statement")));
    warn("schema_mismatch", undefined,
         fmt::format("the schema lacks {}, so keys and foreign keys there are not known",
                     listed(undefined_tables)));
    past_a_limit.count += cutter.cut_short();
    warn("past_limit", past_a_limit,
         fmt::format(
             "past a limit, {} could be checked only in part; docs/limits.md lists the limits",
             counted(past_a_limit.count, "transaction")));
  }

  const Schema& schema;
  Shapes shapes;
  Cutter cutter;
  Footprint footprint;
  Guards guards;
  PairRules pair_rules;
  KeyOrder keys;
  TableOrder tables;
  RowOrder rows;
  Lint lint;
  Blindness without_values;
  Blindness undefined;
  Blindness past_a_limit;
  std::vector<std::string> undefined_tables;
};

Linter::Linter(const Schema& schema) : state_(std::make_unique<State>(schema)) {}

Linter::~Linter() = default;

void Linter::add(AppLog log) {
  state_->cutter.add(std::move(log));
}

void Linter::end_file() {
  state_->cutter.flush();
}

Lint Linter::finish() {
  State& state = *state_;
  end_file();
  std::vector<Cycle> cycles = state.keys.cycles(state.guards);
  append(cycles, state.tables.cycles(state.guards));
  std::vector<Finding>& findings = state.lint.findings;
  findings = lock_order_findings(std::move(cycles), state.rows.cycles());
  append(findings, state.pair_rules.findings(state.guards));
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.severity == Severity::note, finding.rule, finding.tables);
  });
  state.add_warnings();
  return std::move(state.lint);
}

}  // namespace unknot::analysis::lint
