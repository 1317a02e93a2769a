// The candidates for a deadlock: a history for each side, an order, rows and a level, by
// likelihood.

#include <fmt/core.h>

#include <memory>
#include <numeric>

#include "remedy/building/levels.hpp"
#include "remedy/building/staging.hpp"
#include "remedy/building/third_parties.hpp"

namespace unknot::remedy {
namespace {

constexpr std::size_t max_combinations = 60;
constexpr std::size_t max_candidates = 600;
/// With a log there are more choices, and most make no difference to a given deadlock.
constexpr std::size_t max_logged_candidates = 3000;

struct Setting {
  Isolation isolation = Isolation::repeatable_read;
  RowChoice rows{};
  int cost = 0;
};

bool depends_on_the_time(const Scenario& scenario) {
  bool found = false;
  const sql::Visitor clocks{.expression = [&](const sql::Expression& part) {
    found |= has_name(
        {"now", "curdate", "current_date", "current_timestamp", "utc_timestamp", "unix_timestamp"},
        part.name);
  }};
  for (const ParsedStep& step : all_steps(scenario)) {
    if (step.statement.query.where) sql::walk(*step.statement.query.where, clocks);
  }
  return found;
}

/// A server logs each BEGIN and COMMIT. A session that sends many statements and neither is in
/// autocommit, and its transaction is the waiting statement alone. Returns whether that is so.
bool keep_only_if_autocommitted(Link& link) {
  constexpr std::size_t many = 50;
  AppTransaction& transaction = link.transaction;
  if (!is_server(transaction.logger) || transaction.start_certain ||
      transaction.bounds != Basis::unknown || transaction.statements.size() < many)
    return false;
  transaction.statements = {AppStatement(transaction.statements[link.blocked])};
  transaction.ending = Ending::commit;
  link.blocked = 0;
  link.took_lock.reset();
  link.count_known = true;
  return true;
}

/// The cells of the first secondary unique key that `cells` has whole.
sql::Row unique_key_in(const sql::Row& cells, const Table& table) {
  for (const Index& index : table.indexes) {
    sql::Row key = cells;
    std::erase_if(key, [&](const sql::Binding& cell) {
      return !index.has_column(cell.column) || !cell.value.known();
    });
    if (index.unique && &index != table.clustered_index() && key.size() == index.parts.size())
      return key;
  }
  return {};
}

class HistorySearch {
 public:
  HistorySearch(Deadlock deadlock, Sources sources)
      : deadlock_(std::move(deadlock)), sources_(std::move(sources)) {
    Report& report = deadlock_.report;
    Steps statements;
    bool is_by_itself = false;
    for (Transaction& printed : report.transactions) {
      if (printed.statement && !printed.statement_cut)
        printed.statement = replayed({*printed.statement});
      if (!printed.waits_for)
        throw Missing(fmt::format("the report lacks the lock that T{} waits for", printed.number));
      statements.emplace_back(std::string(printed.text()));
    }
    for (Party& party : deadlock_.parties) {
      if (!party.link && party.run_alike) party.link = *party.run_alike;
      if (!party.link) continue;
      is_by_itself |= keep_only_if_autocommitted(*party.link);
      for (AppStatement& sent : party.link->transaction.statements)
        statements.emplace_back(sent.sql = replayed(sent));
    }
    catalog_ = completed_schema(sources_.catalog, report, statements, deadlock_.pattern);
    assumptions_ = complete_keys(report, catalog_, statements);
    if (is_by_itself)
      assumptions_.emplace_back(
          "the log has no BEGIN or COMMIT, so each statement commits by itself");
    const locking::Session session =
        locking::session_of(report, locking::LockModel(catalog_, sources_.server));
    for (const Transaction& printed : report.transactions)
      sides_.push_back({printed, *printed.waits_for, catalog_, session});
    find_histories();
  }

  [[nodiscard]] bool is_all_logged() const { return all_logged_; }

  [[nodiscard]] std::vector<Combination> combinations() const {
    std::vector<Combination> best(1);
    for (const std::vector<History>& options : histories_) {
      std::vector<Combination> longer;
      for (const Combination& start : best) {
        for (const History& history : options) {
          Combination& next = longer.emplace_back(start);
          next.histories.push_back(&history);
          next.cost += history.cost;
        }
      }
      std::ranges::stable_sort(longer, {}, &Combination::cost);
      longer.resize(std::min(longer.size(), max_combinations));
      best = std::move(longer);
    }
    for (Combination bare : std::vector(best)) {
      bare.is_bare = true;
      bare.cost += 3;
      if (std::ranges::any_of(bare.histories, &History::has_other_statements))
        best.push_back(std::move(bare));
    }
    append(best, with_third_parties(histories_, sides_.at(0), deadlock_.pattern));
    return best;
  }

  [[nodiscard]] std::vector<Staging> stagings(const Combination& combination) const {
    const auto has_earlier = [&](std::size_t party) {
      return combination.histories[party]->took_lock.has_value();
    };
    Order likeliest(combination.histories.size());
    std::iota(likeliest.begin(), likeliest.end(), 0);
    // One whose waiting statement takes the lock has to be there before its waiter.
    std::ranges::stable_partition(likeliest, std::not_fn(has_earlier));
    std::vector<Staging> all;
    if (all_logged_) all.emplace_back();
    Order order = likeliest;
    do {
      all.push_back({.waits = order, .cost = all.empty() ? 0 : 1});
      std::ranges::next_permutation(order);
    } while (order != likeliest && order.size() <= 3);
    if (const std::string gate = gate_for_duplicates(combination); !gate.empty())
      all.push_back({.waits = likeliest, .gate = gate, .opens_early = true, .cost = 1});
    if (combination.third || std::ranges::any_of(likeliest, has_earlier)) return all;
    // Single statements that cross: one queues at the gate, and the next behind it.
    for (std::size_t first = 0; first < sides_.size(); ++first) {
      const std::size_t next = (first + 1) % sides_.size();
      std::iota(order.begin(), order.end(), 0);
      std::ranges::rotate(order, order.begin() + static_cast<std::ptrdiff_t>(next));
      const History& history = *combination.histories[first];
      for (const std::string& gate :
           gates_for(sides_[first], history.statements[history.waiting].text)) {
        all.push_back({.waits = order, .gate = gate, .cost = 1});
        all.push_back({.waits = {order.rbegin(), order.rend()}, .gate = gate, .cost = 2});
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<Setting> settings() const {
    std::vector<Setting> all;
    const bool shows_a_scan = std::ranges::any_of(sides_, [](const ReportedSide& side) {
      return side.awaited.on_clustered_index() && side.awaited.kind == LockKind::next_key;
    });
    const std::optional<Isolation> known = known_level(deadlock_, sources_.server);
    for (const auto& [isolation, level_cost] :
         known ? std::vector{std::pair(*known, 0)} : likely_levels(sides_)) {
      for (const auto& [rows, cost] :
           {std::pair<RowChoice, int>{{}, 0},
            {{.lifelike = true}, all_logged_ ? 1 : 4},
            {{.lifelike = true, .crowd = RowChoice::Crowd::like_the_awaited}, shows_a_scan ? 1 : 8},
            {{.lifelike = true, .crowd = RowChoice::Crowd::like_the_sought}, shows_a_scan ? 1 : 9},
            {{.unchanged = RowChoice::Unchanged::none}, 1},
            {{.lifelike = true, .unchanged = RowChoice::Unchanged::all_indexed},
             all_logged_ ? 2 : 5},
            {{RowChoice::Keys::present}, 2},
            {{.takers_meet_duplicates = true}, all_logged_ ? 2 : 9},
            {{RowChoice::Keys::absent}, 2},
            {{RowChoice::Keys::likely, 2}, 4},
            {{RowChoice::Keys::likely, 600}, 7}})
        all.push_back({isolation, rows, level_cost + cost});
    }
    return all;
  }

  [[nodiscard]] Scenario build(const Combination& combination, const Staging& staging,
                               const Setting& setting) const {
    Scenario scenario{
        .title = deadlock_.story.headline,
        .fingerprint = deadlock_.fingerprint,
        .pattern = deadlock_.pattern,
        .indexes = awaited_indexes(deadlock_.report),
        .isolation = setting.isolation,
        .assumptions = assumptions_,
        .provenance = {.version = sides_.at(0).session.version,
                       .may_be_read_committed = !known_level(deadlock_, sources_.server) &&
                                                !shows_more_than_read_committed(deadlock_),
                       .partial = !all_logged_,
                       .too_short_for_a_loop =
                           !all_logged_ && std::ranges::all_of(deadlock_.report.transactions,
                                                               [](const Transaction& side) {
                                                                 return side.lock_structs &&
                                                                        side.undo_entries < 2;
                                                               })}};
    for (const ReportedSide& side : sides_)
      add_once(scenario.provenance.awaited, side.awaited.table);
    stage(deadlock_.parties, combination, staging, scenario);
    for (Actor& actor : scenario.actors) {
      for (Step& step : actor.transactions[0]) {
        if (const auto own = on_views_.find(step.as_written()); own != on_views_.end())
          step.wording.text = own->second;
      }
    }
    if (setting.rows.takers_meet_duplicates) let_takers_meet_duplicates(combination, scenario);
    model_reads(scenario);

    const std::vector<Aim> aims = aims_of(combination, scenario);
    name_a_key_twice(scenario);
    if (depends_on_the_time(scenario) && deadlock_.report.time)
      scenario.now = std::chrono::floor<std::chrono::seconds>(deadlock_.report.time->wall);
    add_tables(catalog_, sources_.catalog, deadlock_.report.database(), scenario);
    if (combination.is_bare) leave_out_other_locks(combination, scenario);
    RowChoice rows = setting.rows;
    rows.fillers = sources_.fillers.value_or(rows.fillers);
    add_rows(deadlock_.report, aims, rows, sources_.rows, scenario);
    return scenario;
  }

 private:
  std::string replayed(const AppStatement& sent) {
    std::string text = as_replayed(sent, sources_, deadlock_.report.database());
    if (text != sent.sql && !sent.ansi_quotes &&
        ParsedStep(text).table != ParsedStep(sent.sql).table)
      on_views_[text] = sent.sql;
    return text;
  }

  /// An INSERT that meets a duplicate keeps the top of the primary key. Two can have that only if
  /// both put in their rows before either took its own out, so a gate holds them at the duplicates.
  [[nodiscard]] std::string gate_for_duplicates(const Combination& combination) const {
    const Lock& awaited = sides_[0].awaited;
    if (!awaited.on_supremum() || !awaited.on_clustered_index() || combination.third) return "";
    const Table& table = sides_[0].table();
    std::vector<std::string> keys;
    for (const History* history : combination.histories) {
      if (!history->took_lock || *history->took_lock + 1 != history->waiting) return "";
      const ParsedStep insert(history->statements[*history->took_lock]);
      const sql::Row key = unique_key_in(insert.bindings(), table);
      if (!insert.statement.inserts() || key.empty()) return "";
      keys.push_back(concat({"(", sql::to_sql(key), ")"}));
    }
    return fmt::format("SELECT 1 FROM {} WHERE {} FOR UPDATE", sql::quote_name(table.name),
                       join(keys, " OR "));
  }

  /// The side that waits for `party`; null if that is a hidden one.
  [[nodiscard]] const ReportedSide* waiter_of(std::size_t party) const {
    const auto edge =
        std::ranges::find(deadlock_.edges, deadlock_.parties[party].number, &Edge::to);
    const std::size_t waiter = edge != deadlock_.edges.end()
                                   ? static_cast<std::size_t>(edge->from - 1)
                                   : (party + sides_.size() - 1) % sides_.size();
    return waiter < sides_.size() ? &sides_[waiter] : nullptr;
  }

  [[nodiscard]] bool only_queues(std::size_t party) const {
    const auto edge =
        std::ranges::find(deadlock_.edges, deadlock_.parties[party].number, &Edge::to);
    return edge != deadlock_.edges.end() && edge->queued;
  }

  void find_histories() {
    const std::vector<std::optional<History>> cut_down =
        logged_histories(deadlock_, catalog_, true, assumptions_);
    all_logged_ = std::ranges::all_of(cut_down, &std::optional<History>::has_value);
    std::vector<std::vector<History>> bases;
    for (std::size_t party = 0; party < cut_down.size(); ++party) {
      const std::optional<History>& logged = cut_down[party];
      bases.push_back(logged ? std::vector{*logged}
                             : waiting_statements(sides_.at(party), waiter_of(party)));
    }
    for (std::size_t party = 0; party < bases.size(); ++party) {
      std::vector<History>& all = histories_.emplace_back();
      for (const History& base : bases[party]) append(all, extensions_of(base, party, bases));
    }
    add_forced_indexes();
    add_whole_logs();
    for (const Party& party : deadlock_.parties) {
      if (party.run_alike)
        assumptions_.push_back(fmt::format(
            "several logged runs of one code fit T{}; the first is taken", party.number));
    }
    if (all_logged_) {
      assumptions_.emplace_back("the statements are the logged ones");
    } else if (deadlock_.report.layout == Layout::last_hop) {
      assumptions_.emplace_back("the cycle has only the two transactions that the server printed");
    }
  }

  [[nodiscard]] std::vector<History> extensions_of(
      const History& base, std::size_t party,
      const std::vector<std::vector<History>>& bases) const {
    const ReportedSide* waiter = waiter_of(party);
    if (waiter == nullptr || party >= sides_.size() || only_queues(party)) return {base};
    if (base.is_whole || base.took_lock) return with_each_taker(base, *waiter);
    const History& waiters = bases[static_cast<std::size_t>(waiter - sides_.data())][0];
    std::vector<History> all = with_earlier_statements(base, sides_[party], *waiter,
                                                       waiters.statements[waiters.waiting].text);
    // This log may lack a statement, but that is the last thing to think of.
    for (History& history : base.sent.empty() ? std::span<History>() : all)
      history.cost = history.took_lock ? history.cost + unlikely : 0;
    return all;
  }

  /// One of the logged statements took the lock. Which, the lock model has inferred at best.
  [[nodiscard]] static std::vector<History> with_each_taker(const History& base,
                                                            const ReportedSide& waiter) {
    constexpr std::size_t max_takers = 4;
    std::vector<History> all{base};
    for (std::size_t i = base.waiting + 1; i-- > 0 && all.size() <= max_takers;) {
      const ParsedStep step(base.statements[i]);
      const auto taker = i < base.waiting ? std::optional(i) : std::nullopt;
      if (taker == base.took_lock || !step.locks() || !step.uses(waiter.awaited.table)) continue;
      History& history = all.emplace_back(base);
      history.took_lock = taker;
      history.cost = base.took_lock ? 2 : 1;
    }
    return all;
  }

  void add_forced_indexes() {
    for (std::size_t party = 0; party < std::min(histories_.size(), sides_.size()); ++party) {
      for (const History& history : std::vector(histories_[party])) {
        if (!history.sent.empty())
          append(histories_[party], with_each_index(history, sides_[party]));
      }
    }
  }

  void add_whole_logs() {
    std::vector<std::optional<History>> whole =
        logged_histories(deadlock_, catalog_, false, assumptions_);
    for (std::size_t party = 0; party < whole.size(); ++party) {
      std::optional<History>& history = whole[party];
      if (history && history->statements != histories_[party][0].statements)
        histories_[party].emplace_back(std::move(*history)).cost = 2;
    }
  }

  [[nodiscard]] std::vector<Aim> aims_of(const Combination& combination,
                                         const Scenario& scenario) const {
    std::vector<Aim> aims;
    for (std::size_t party = 0; party < combination.histories.size(); ++party) {
      const History& history = *combination.histories[party];
      const TransactionSteps& steps = scenario.actors[party].transactions[0];
      if (party < sides_.size())
        aims.push_back({steps[history.waiting].text, &sides_[party].awaited, true});
      if (const ReportedSide* waiter = waiter_of(party))
        aims.push_back({steps[history.took_lock.value_or(history.waiting)].text, &waiter->awaited,
                        !history.took_lock, true});
    }
    return aims;
  }

  Deadlock deadlock_;
  Sources sources_;
  sql::Catalog catalog_;
  Remarks assumptions_;
  std::map<std::string, std::string> on_views_;  ///< What was sent, by what is run in its place.
  std::vector<ReportedSide> sides_;
  std::vector<std::vector<History>> histories_;  ///< By party.
  bool all_logged_ = false;
};

std::vector<Candidate> candidates_of(const std::shared_ptr<const HistorySearch>& search) {
  struct Choice {
    int cost;
    std::size_t setting;
    std::size_t combination;
    Staging staging;
  };
  const std::vector<Combination> combinations = search->combinations();
  const std::vector<Setting> settings = search->settings();
  std::vector<Choice> choices;
  for (std::size_t i = 0; i < combinations.size(); ++i) {
    for (const Staging& staging : search->stagings(combinations[i])) {
      for (std::size_t j = 0; j < settings.size(); ++j)
        choices.push_back({combinations[i].cost + staging.cost + settings[j].cost, j, i, staging});
    }
  }
  // Other rows take longer to put in than another order to run.
  std::ranges::stable_sort(
      choices, {}, [](const Choice& choice) { return std::pair(choice.cost, choice.setting); });
  choices.resize(
      std::min(choices.size(), search->is_all_logged() ? max_logged_candidates : max_candidates));
  std::vector<Candidate> candidates;
  candidates.reserve(choices.size());
  for (const Choice& choice : choices) {
    const Combination& combination = combinations[choice.combination];
    const bool departs_from_the_log =
        combination.is_bare || (combination.third && search->is_all_logged());
    candidates.push_back(
        {[search, combination, staging = choice.staging, setting = settings[choice.setting]] {
           return search->build(combination, staging, setting);
         },
         choice.combination, choice.setting,
         !departs_from_the_log &&
             std::ranges::all_of(combination.histories, [](const History* history) {
               return history->cost < (history->sent.empty() ? unlikely : 1);
             })});
  }
  return candidates;
}

}  // namespace

Candidates build_scenarios(const Deadlock& deadlock, const Sources& sources) {
  if (deadlock.pattern == Pattern::search_too_deep)
    return {.missing = {"the report shows no cycle: InnoDB gave up its search"}};
  if (deadlock.pattern == Pattern::unknown)
    return {.missing = {"the report lacks the lock that a transaction waits for"}};
  Candidates candidates;
  try {
    const auto search = std::make_shared<const HistorySearch>(deadlock, sources);
    candidates.all = candidates_of(search);
    if (!search->is_all_logged())
      candidates.missing.emplace_back(
          "the application's SQL log, or the server's slow log, would give the statements that "
          "came before those in the report");
  } catch (const Missing& missing) {
    candidates.missing.push_back(missing.remark);
  }
  if (sources.catalog.empty())
    candidates.missing.emplace_back("--schema would give the real columns and indexes");
  if (sources.rows.empty())
    candidates.missing.emplace_back("--data would give real rows, on which the plan may depend");
  return candidates;
}

}  // namespace unknot::remedy
