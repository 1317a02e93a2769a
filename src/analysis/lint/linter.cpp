#include "analysis/lint/linter.hpp"

#include <fmt/core.h>

#include "analysis/lint/lock_order.hpp"
#include "analysis/lint/pair_rules.hpp"
#include "analysis/row_images.hpp"
#include "locking/wording.hpp"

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
  return std::ranges::all_of(footprint.accesses(), [](const RowAccess& access) {
    return access.use() == Use::insert || access.use() == Use::read || access.target->may_be_new ||
           access.target->access.role == locking::Role::parent_check;
  });
}

bool has_upsert(const Footprint& footprint) {
  return std::ranges::any_of(footprint.accesses(),
                             [](const RowAccess& access) { return access.target->may_be_new; });
}

}  // namespace

struct Linter::State {
  State(const Schema& schema, ServerFacts server)
      : model(schema, server),
        profiles(model),
        collector([this](LoggedTransaction transaction) { check(std::move(transaction)); }) {}

  void check(LoggedTransaction transaction) {
    const bool is_transaction = transaction.bounds != Basis::unknown;
    lint.statements += transaction.statements.size();
    lint.transactions += is_transaction ? 1 : 0;
    const Source start = transaction.statements.front().source;
    profiles.prune();
    footprint.read(transaction, profiles);
    note_blind_spots();
    bool had_room = pair_rules.check(footprint) && !footprint.overflowed();
    if (is_transaction) guards.learn(footprint);
    const bool is_work = is_transaction && !only_inserts(footprint);
    if (is_work) {
      had_room &= keys.add(footprint);
      had_room &= tables.add(footprint);
      had_room &= indexes.add(footprint);
    }
    // Even a fixture's upserts count, where two were seen to cross on the very same rows.
    if (is_work || (is_transaction && has_upsert(footprint)))
      rows.add(footprint, transaction, profiles);
    if (!had_room) past_a_limit.note(start);
  }

  void note_blind_spots() {
    constexpr std::size_t max_tables_named = 10;
    for (std::size_t i = 0; i < footprint.profiles().size(); ++i) {
      const sql::Statement& tree = footprint.profiles()[i]->tree();
      if ((!tree.whole() && !tree.too_deep) || tree.command == sql::Command::opaque)
        unreadable.note(footprint.transaction().statements[i].source);
    }
    for (const RowAccess& access : footprint.accesses()) {
      const Source& source = footprint.transaction().statements[access.statement].source;
      if (access.lacks_values) without_values.note(source);
      if (access.target->access.definition != nullptr || model.schema().tables.empty() ||
          access.is(sql::Verb::select))
        continue;
      undefined.note(source);
      if (undefined_tables.size() < max_tables_named)
        add_once(undefined_tables, access.target->table);
    }
  }

  void add_warnings() {
    const auto warn = [this](const char* code, const Blindness& blindness, std::string text) {
      if (blindness.count > 0) lint.warnings.push_back({code, std::move(text), blindness.first});
    };
    if (lint.transactions == 0 && lint.statements > 0 && !collector.saw_an_end()) {
      lint.warnings.push_back({"no_transactions",
                               "no commit, trace or message shows where a transaction ends, so "
                               "lock_order, lock_upgrade and gap_insert could not be checked; take "
                               "`commit` and `rollback` out of p6spy's excludecategories"});
    }
    if (unreadable.count > 0)
      lint.warnings.push_back(locking::unreadable_warning(unreadable.count, unreadable.first));
    warn("no_values", without_values,
         fmt::format("the values of {} are not logged, so only the order of their tables was "
                     "checked; log %(sql), not %(effectiveSql)",
                     counted(without_values.count, "statement")));
    warn("schema_mismatch", undefined,
         fmt::format("the schema lacks {}, so keys and foreign keys there are not known",
                     listed(undefined_tables)));
    past_a_limit.count += collector.cut_short();
    warn("past_limit", past_a_limit,
         fmt::format(
             "past a limit, {} could be checked only in part; docs/limits.md lists the limits",
             counted(past_a_limit.count, "transaction")));
  }

  locking::LockModel model;
  Profiles profiles;
  Collector collector;
  Footprint footprint;
  Guards guards;
  PairRules pair_rules;
  KeyOrder keys;
  TableOrder tables;
  IndexOrder indexes;
  RowOrder rows;
  Lint lint;
  Blindness unreadable;
  Blindness without_values;
  Blindness undefined;
  Blindness past_a_limit;
  std::vector<std::string> undefined_tables;
};

Linter::Linter(const Schema& schema, ServerFacts server)
    : state_(std::make_unique<State>(schema, server)) {}

Linter::~Linter() = default;

void Linter::add(AppLog log) {
  name_row_images(log, state_->model.schema());
  for (const Event& event : log.events) {
    if (state_->lint.framework != Framework::unknown) break;
    state_->lint.framework = event.framework;
  }
  state_->collector.add(std::move(log));
}

void Linter::end_file() {
  state_->collector.flush();
}

Lint Linter::finish() {
  State& state = *state_;
  end_file();
  std::vector<Cycle> cycles = state.keys.cycles(state.guards);
  append(cycles, state.tables.cycles(state.guards));
  append(cycles, state.indexes.cycles(state.guards));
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
