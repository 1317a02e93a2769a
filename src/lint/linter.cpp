#include "lint/linter.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "lint/lock_order.hpp"
#include "lint/named_locks.hpp"
#include "lint/pair_rules.hpp"
#include "lint/plan_rule.hpp"
#include "locking/wording.hpp"
#include "workload/collector.hpp"
#include "workload/workload.hpp"

namespace unknot::lint {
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
  State(const sql::Catalog& catalog, ServerFacts server, FixPlan given)
      : model(catalog, server), fix_plan(std::move(given)) {}

  void check(AppTransaction transaction) {
    lint.statements += transaction.statements.size();
    named_locks.carry_into(transaction);
    profiles.prune();
    footprint.read(transaction, profiles);
    if (is_outranked(transaction)) {
      transaction.bounds = Basis::unknown;
      footprint.read(transaction, profiles);
    }
    note_unreadable();
    const bool has_a_kind = transaction.bounds != Basis::unknown || footprint.parts() > 1;
    const std::uint64_t path =
        has_a_kind ? kinds.add(transaction, footprint.statements()).lock_path : 0;
    const Source start = transaction.statements.front().source;
    bool had_room = true;
    for (std::size_t part = 0; part < footprint.parts(); ++part) {
      if (part > 0) footprint.read(transaction, profiles, part);
      footprint.set_path(path);
      had_room &= check_part(transaction);
    }
    if (!had_room) past_a_limit.note(start);
  }

  /// False if something was passed over for want of room.
  bool check_part(AppTransaction& transaction) {
    const bool is_transaction = footprint.bounds() != Basis::unknown;
    lint.transactions += is_transaction ? 1 : 0;
    note_blind_spots();
    bool had_room = pair_rules.check(footprint) && !footprint.overflowed();
    if (is_transaction) guards.learn(footprint);
    const bool is_work =
        is_transaction && (!only_inserts(footprint) || footprint.claims().size() > 1);
    if (is_work) {
      had_room &= keys.add(footprint);
      rule.add(footprint);
    }
    if (is_work || !is_transaction) {
      had_room &= indexes.add(footprint);
      had_room &= tables.add(footprint);
    }
    // Even a fixture's upserts count, where two were seen to cross on the very same rows.
    if ((is_work || (is_transaction && has_upsert(footprint))) && footprint.parts() == 1)
      rows.add(footprint, transaction, profiles);
    return had_room;
  }

  /// Where a server's log has shown the same statements, that says where their transactions end,
  /// and a trace does not.
  bool is_outranked(const AppTransaction& transaction) {
    constexpr std::size_t max_shapes = 100'000;
    const bool is_of_a_server = is_server(transaction.logger) && !is_binlog(transaction.logger);
    if (!is_of_a_server && (transaction.bounds != Basis::inferred || shown_by_servers.empty()))
      return false;
    bool has_no_other = true;
    for (const locking::PlannedStatement& statement : footprint.statements()) {
      if (!statement.plan->locks()) continue;
      const std::uint64_t shape = statement.statement.shared()->shape;
      if (is_of_a_server && shown_by_servers.size() < max_shapes) shown_by_servers.insert(shape);
      has_no_other &= shown_by_servers.contains(shape);
    }
    return !is_of_a_server && has_no_other;
  }

  void note_unreadable() {
    for (std::size_t i = 0; i < footprint.statements().size(); ++i) {
      const locking::Plan& plan = *footprint.statements()[i].plan;
      if (!plan.complete() && !plan.past_a_limit)
        unreadable.note(footprint.transaction().statements[i].source);
    }
  }

  void note_blind_spots() {
    constexpr std::size_t max_tables_named = 10;
    for (const RowAccess& access : footprint.accesses()) {
      const Source& source = footprint.transaction().statements[access.statement].source;
      if (access.lacks_values) without_values.note(source);
      if (access.target->access.definition != nullptr || model.catalog().empty() ||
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
      const bool may_be_p6spy =
          lint.framework == Framework::java || lint.framework == Framework::unknown;
      lint.warnings.push_back(
          {"no_transactions",
           concat({"no commit, trace or message shows where a transaction ends, so lock_order, "
                   "lock_upgrade and gap_insert could not be checked; pass the server's slow log",
                   may_be_p6spy
                       ? ", or take `commit` and `rollback` out of p6spy's excludecategories"
                       : ""})});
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
  FixPlan fix_plan;
  RuleKeeper rule{fix_plan.clauses};
  Profiles profiles{model};
  workload::Collector collector{
      model, [this](AppTransaction transaction) { check(std::move(transaction)); }};
  workload::Workload kinds{model, model.session()};
  std::unordered_set<std::uint64_t> shown_by_servers;  ///< The shapes of statements that lock.
  Footprint footprint;
  NamedLocks named_locks;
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

Linter::Linter(const sql::Catalog& catalog, ServerFacts server, FixPlan plan)
    : state_(std::make_unique<State>(catalog, server, std::move(plan))) {}

Linter::~Linter() = default;

void Linter::add(AppLog log) {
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
  bool is_all = true;
  for (CycleList list : {state.tables.cycles(state.guards), state.indexes.cycles(state.guards)}) {
    append(cycles, std::move(list.found));
    is_all &= list.is_all;
  }
  if (!is_all)
    state.lint.warnings.push_back(
        {"past_limit", "past a limit, the search for cycles was given up, so there may be more"});
  state.lint.kinds = state.kinds.size();
  std::vector<Finding>& findings = state.lint.findings;
  findings = lock_order_findings(std::move(cycles), state.rows.cycles());
  append(findings, state.pair_rules.findings(state.guards, state.model.session().version));
  append(findings, state.rule.findings(state.fix_plan));
  state.lint.steps = state.rule.progress(state.fix_plan, state.model.catalog());
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.severity == Severity::note, finding.rule, finding.tables);
  });
  state.add_warnings();
  return std::move(state.lint);
}

}  // namespace unknot::lint
