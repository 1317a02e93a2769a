#include "planning/mix.hpp"

#include <fmt/core.h>

#include <ranges>

#include "remedy/building/parts.hpp"
#include "remedy/stand_ins.hpp"
#include "sql/rewording.hpp"

namespace unknot::planning {
namespace {

using workload::FormStatement;

/// Empty if nothing speaks against running it.
std::string obstacle_in(const workload::Form& form, const sql::Catalog& catalog) {
  constexpr std::size_t max_values = 1000;
  if (form.parameters.size() > max_values)
    return "it has more than 1,000 values, beside those of its lists and loops";
  if (has(form.runs[0], "?")) return "its values are not logged";
  for (const FormStatement& statement : form.statements) {
    if (!statement.plan->tree().whole()) return "a statement is cut short or cannot be read";
    if (const sql::Statement& own = statement.plan->tree();
        own.inserts() && own.into.definition == nullptr && own.columns.empty())
      return "an INSERT does not name its columns; --schema gives them";
    const remedy::ParsedStep step(remedy::as_replayed(statement.example, {catalog}));
    std::string refusal = step.locks() ? remedy::refusal_of(step, catalog) : "";
    if (!refusal.empty()) return refusal;
  }
  return "";
}

/// Such as an ORM's look at information_schema. It locks nothing, and a test may not send it.
bool is_beside_the_schema(const FormStatement& statement, const sql::Catalog& catalog) {
  if (statement.plan->may_lock()) return false;
  const auto is_the_servers = [](const sql::TableRef* table) {
    return has_name({"information_schema", "performance_schema", "mysql", "sys"}, table->schema);
  };
  return std::ranges::any_of(sql::tables_of(statement.plan->tree()), is_the_servers) ||
         !remedy::refusal_of(remedy::ParsedStep(remedy::as_replayed(statement.example, {catalog})),
                             catalog)
              .empty();
}

void drop_unusable(std::vector<workload::Kind>& kinds, const sql::Catalog& catalog,
                   std::vector<Warning>& warnings) {
  std::map<std::string, std::pair<std::size_t, Source>> dropped;
  std::erase_if(kinds, [&](workload::Kind& kind) {
    const Source source = kind.forms[0].statements[0].example.source;
    std::string reason;
    std::erase_if(kind.forms, [&](const workload::Form& form) {
      const std::string obstacle = obstacle_in(form, catalog);
      if (!obstacle.empty()) reason = obstacle;
      return !obstacle.empty();
    });
    if (kind.forms.empty()) ++dropped.try_emplace(reason, 0, source).first->second.first;
    return kind.forms.empty();
  });
  for (const auto& [reason, what] : dropped) {
    warnings.push_back({"not_planned",
                        fmt::format("the plan leaves out {} of transaction, since {}",
                                    counted(what.first, "kind"), reason),
                        what.second});
  }
}

workload::Values marked_values(const workload::Form& form) {
  constexpr std::size_t first_mark = 900'000'000;
  workload::Values values = form.runs[0];
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_named(form, i)) continue;
    values[i] = values[i].ends_with('\'') ? fmt::format("'~{}~'", first_mark + i)
                                          : std::to_string(first_mark + i);
  }
  workload::Values related = values;
  carry_prefixes(form.runs[0], related);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_named(form, i)) values[i] = related[i];
  }
  return values;
}

remedy::ValueOrigins origins_in(const workload::Form& form, const workload::Values& values) {
  remedy::ValueOrigins origins;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const workload::Parameter& parameter = form.parameters[i];
    remedy::ValueOrigin origin{parameter.reads, parameter.generator};
    if (!origin.insert && parameter.is_new) {
      const auto first = std::ranges::find_if(
          form.statements, [&](const FormStatement& own) { return has(own.parameters, i); });
      origin.insert = first - form.statements.begin();
    }
    origins.add({value_spelled(values[i]), parameter.label}, origin);
  }
  return origins;
}

/// A test gives a row the number by which the later statements know it.
void give_key(Step& step, const workload::Parameter& key, const std::string& value) {
  const sql::Statement own = sql::parse_statement(step.text);
  if (own.rows.size() != 1 || own.columns.size() != own.rows[0].size()) return;
  sql::Statement keyed = own;
  const auto place = std::ranges::find(keyed.columns, key.label.domain.column, lowered);
  const auto position = static_cast<std::size_t>(place - keyed.columns.begin());
  if (place == keyed.columns.end()) keyed.columns.push_back(key.label.domain.column);
  keyed.rows[0].resize(keyed.columns.size());
  keyed.rows[0][position] = sql::literal(value_spelled(value));
  step.wording.text = step.as_written();
  step.text = sql::to_sql(keyed);
}

/// Django sets that level on each connection, unless it is told otherwise.
Isolation level_for(const workload::Kind& kind, const ServerFacts& server) {
  return server.isolation.value_or(kind.isolation.value_or(kind.framework == Framework::django
                                                               ? Isolation::read_committed
                                                               : Isolation::repeatable_read));
}

}  // namespace

bool is_named(const workload::Form& form, std::size_t parameter) {
  const workload::Parameter& own = form.parameters[parameter];
  const std::string& value = form.runs[0][parameter];
  const bool is_the_codes_own =
      is_digit(value[0]) && !own.picks_rows &&
      (own.label.use == workload::Label::Use::none || value == "0" || value == "1");
  return !own.is_constant && !(is_the_codes_own && form.determines({}, parameter));
}

Actor Mix::actor_for(const Run& run, const remedy::Sources& sources) const {
  const workload::Form& form = form_of(run);
  TransactionSteps steps;
  for (const FormStatement& statement : form.statements) {
    Step& step = steps.emplace_back(
        Step{.text = statement.with(run.values), .tolerant = statement.example.met_duplicate});
    const bool is_idle = is_beside_the_schema(statement, sources.catalog);
    if (statement.plan->statement.views.empty() && !statement.example.ansi_quotes && !is_idle)
      continue;
    step.wording.text = step.text;
    step.text =
        is_idle ? "SELECT 1"
                : remedy::as_replayed(
                      {.sql = step.text, .ansi_quotes = statement.example.ansi_quotes}, sources);
  }
  for (std::size_t i = 0; i < form.parameters.size(); ++i) {
    const workload::Parameter& parameter = form.parameters[i];
    if (parameter.generator && parameter.is_new)
      give_key(steps[*parameter.generator], parameter, run.values[i]);
  }
  steps.push_back({StepKind::commit});
  const std::string name = std::to_string(&run - runs_.data());
  return {name, name, {std::move(steps)}, "", levels_[run.kind]};
}

Mix::Mix(std::vector<workload::Kind> kinds, const remedy::Sources& sources,
         std::vector<Warning>& warnings)
    : kinds_(std::move(kinds)), given_rows_(sources.rows) {
  drop_unusable(kinds_, sources.catalog, warnings);
  Scenario scenario{.provenance = {.version = sources.server.version.value_or(ServerVersion{})}};
  for (const workload::Kind& kind : kinds_) {
    levels_.push_back(level_for(kind, sources.server));
    for (const workload::Form& form : kind.forms) {
      TransactionSteps& steps = scenario.actors.emplace_back().transactions.emplace_back();
      for (const FormStatement& statement : form.statements) {
        if (!is_beside_the_schema(statement, sources.catalog))
          steps.push_back({StepKind::sql, remedy::as_replayed(statement.example, sources)});
      }
    }
  }
  // A fix may lock the parents of any table.
  for (const Table& table : sources.catalog.schema().tables) {
    if (std::ranges::any_of(kinds_, [&](const workload::Kind& kind) {
          return std::ranges::any_of(kind.forms[0].statements, [&](const FormStatement& own) {
            return has(own.plan->accesses | std::views::transform(&locking::Access::definition),
                       &table);
          });
        }))
      scenario.provenance.awaited.push_back(table.name);
  }
  remedy::add_tables(sources.catalog, scenario);
  tables_ = remedy::catalog_of(scenario);
  scenario.provenance.has_a_schema = true;
  scenario.provenance.awaited.clear();
  for (const Table& table : scenario.tables) scenario.provenance.awaited.push_back(table.name);

  for (const workload::Kind& kind : kinds_) {
    std::vector<std::vector<Tie>>& ties = ties_.emplace_back();
    for (const workload::Form& form : kind.forms) ties.push_back(ties_in(form, tables_));
  }
  if (!kinds_.empty()) runs_ = runs_of(kinds_, ties_, tables_);
  played_count_ = runs_.size();
  played_.resize(kinds_.size());
  shown_.resize(kinds_.size());
  for (std::size_t i = 0; i < runs_.size(); ++i) played_[runs_[i].kind].push_back(i);
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    for (std::size_t form = 0; form < kinds_[kind].forms.size(); ++form) {
      shown_[kind].push_back(runs_.size());
      runs_.push_back({kind, form, marked_values(kinds_[kind].forms[form])});
    }
  }
  scenario.actors.clear();
  std::vector<remedy::ValueOrigins> origins;
  for (const Run& run : runs_) {
    scenario.actors.push_back(actor_for(run, sources));
    origins.push_back(origins_in(form_of(run), run.values));
  }
  scenario = remedy::with_stand_ins(std::move(scenario));
  sql::Catalog catalog = remedy::catalog_of(scenario);
  subject_ = std::make_unique<const remedy::Subject>(std::move(scenario), std::move(origins),
                                                     std::move(catalog));
}

}  // namespace unknot::planning
