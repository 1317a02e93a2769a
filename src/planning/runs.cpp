#include "planning/runs.hpp"

#include <fmt/core.h>

#include <climits>
#include <random>
#include <ranges>
#include <set>

#include "remedy/remedies/parts.hpp"
#include "remedy/trees.hpp"
#include "sql/collation.hpp"

namespace unknot::planning {
namespace {

using workload::Form;
using workload::Kind;
using workload::Parameter;
using workload::Values;

std::string name_of(const workload::Domain& domain) {
  return concat({domain.table, ".", domain.column});
}

bool is_drawn(const Parameter& parameter) {
  return parameter.picks_rows && !parameter.is_new && !parameter.is_constant;
}

bool is_lower(const std::string& a, const std::string& b) {
  return sql::sorts_before(value_spelled(a), value_spelled(b));
}

/// Moves the keys of runs onto a few rows of each table, in a way that keeps their ties.
class Gatherer {
 public:
  /// Each table gets `room` rows.
  Gatherer(const std::vector<Kind>& kinds, const sql::Catalog& catalog, std::size_t room)
      : room_(room) {
    std::map<std::string, std::pair<std::set<std::string_view>, std::size_t>> seen;
    for (const Kind& kind : kinds) {
      for (const Form& form : kind.forms) {
        for (std::size_t i = 0; i < form.parameters.size(); ++i) {
          if (!is_drawn(form.parameters[i]) || has_a_structure(form.parameters[i], catalog))
            continue;
          auto& [values, count] = seen[name_of(form.parameters[i].label.domain)];
          for (const Values& run : form.runs) values.insert(run[i]);
          count += form.runs.size();
        }
      }
    }
    constexpr std::size_t few = 8;
    for (const auto& [domain, uses] : seen) {
      if (uses.first.size() > few || uses.second < 4 * uses.first.size()) scattered_.insert(domain);
    }
  }

  Values gathered(const Form& form, const std::vector<Tie>& ties, const Values& logged) {
    Draw draw{form, ties, logged, Values(logged.size()), std::vector<bool>(logged.size())};
    std::map<std::string, std::vector<std::size_t>> alike;
    for (std::size_t i = 0; i < logged.size(); ++i) {
      settle(i, draw);
      if (is_scattered(form.parameters[i]))
        alike[name_of(form.parameters[i].label.domain)].push_back(i);
    }
    for (const auto& [domain, group] : alike) keep_order(group, draw);
    carry_prefixes(logged, draw.values);
    return std::move(draw.values);
  }

 private:
  struct Draw {
    const Form& form;
    const std::vector<Tie>& ties;
    const Values& logged;
    Values values;
    std::vector<bool> is_begun;
  };

  /// The keys in a tree or a family have roles, which another key cannot take.
  static bool has_a_structure(const Parameter& parameter, const sql::Catalog& catalog) {
    const Table* table = catalog.table(parameter.label.domain.table);
    return table != nullptr &&
           (remedy::nodes_of(*table, catalog) != nullptr || family_of(*table, catalog) != nullptr);
  }

  [[nodiscard]] bool is_scattered(const Parameter& parameter) const {
    return is_drawn(parameter) && scattered_.contains(name_of(parameter.label.domain));
  }

  /// A child is one of its parent's, and another name of a row goes with its key.
  void settle(std::size_t number, Draw& draw) {
    if (draw.is_begun[number]) return;
    draw.is_begun[number] = true;
    std::string scope;
    std::size_t room = room_;
    for (const Tie& tie : draw.ties) {
      if (!scope.empty() || (tie.refers ? tie.key : tie.cell) != number) continue;
      const std::size_t other = tie.refers ? tie.cell : tie.key;
      settle(other, draw);
      scope = tie.column + draw.values[other];
      room = tie.refers ? 2 : 1;
    }
    draw.values[number] = is_scattered(draw.form.parameters[number])
                              ? pick(number, scope, room, draw)
                              : draw.logged[number];
  }

  std::string pick(std::size_t number, const std::string& scope, std::size_t room,
                   const Draw& draw) {
    const workload::Domain& domain = draw.form.parameters[number].label.domain;
    std::vector<std::pair<std::string, std::string>>& pool = pools_[name_of(domain)];
    std::vector<std::string> free;
    std::size_t size = 0;
    for (const auto& [own_scope, value] : pool) {
      if (!scope.empty() && own_scope != scope) continue;
      ++size;
      if (room == 1 || !is_in_use(value, domain, draw)) free.push_back(value);
    }
    if (size < room || free.empty()) {
      for (const std::string& value : spares(number, draw)) {
        if (has(pool | std::views::values, value)) continue;
        pool.emplace_back(scope, value);
        return value;
      }
    }
    return free.empty() ? draw.logged[number] : free[random_() % free.size()];
  }

  static Values spares(std::size_t number, const Draw& draw) {
    Values values{draw.logged[number]};
    for (const Values& run : draw.form.runs) values.push_back(run[number]);
    return values;
  }

  static bool is_in_use(const std::string& value, const workload::Domain& domain,
                        const Draw& draw) {
    for (std::size_t i = 0; i < draw.values.size(); ++i) {
      if (draw.values[i] == value && draw.form.parameters[i].label.domain == domain) return true;
    }
    return false;
  }

  /// Keys that have always come in ascending order still do.
  static void keep_order(const std::vector<std::size_t>& group, Draw& draw) {
    const auto ascends = [&](const Values& run) {
      return std::ranges::is_sorted(group, is_lower, [&](std::size_t i) { return run[i]; });
    };
    const auto is_tied = [&](const Tie& tie) { return !tie.refers && has(group, tie.cell); };
    if (group.size() < 2 || std::ranges::any_of(draw.ties, is_tied) ||
        !std::ranges::all_of(draw.form.runs, ascends))
      return;
    Values values;
    for (const std::size_t i : group) values.push_back(draw.values[i]);
    std::ranges::sort(values, is_lower);
    for (std::size_t i = 0; i < group.size(); ++i) draw.values[group[i]] = values[i];
  }

  std::size_t room_;
  std::set<std::string> scattered_;
  /// By domain: each value, after what it belongs to.
  std::map<std::string, std::vector<std::pair<std::string, std::string>>> pools_;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a plan is repeatable.
};

/// Those that name other rows than any before them are first. A victim's are logged several times.
std::vector<const Values*> most_varied(const Form& form) {
  std::set<std::uint64_t> seen;
  std::vector<const Values*> novel;
  std::vector<const Values*> others;
  for (const Values& run : form.runs) {
    std::uint64_t keys = 0;
    for (std::size_t i = 0; i < run.size(); ++i)
      keys = is_drawn(form.parameters[i]) ? quick_hash(run[i], keys) : keys;
    (seen.insert(keys).second ? novel : others).push_back(&run);
  }
  append(novel, std::move(others));
  return novel;
}

/// Gives each new row a key of its own, past those that are logged.
class NewKeys {
 public:
  explicit NewKeys(const std::vector<Kind>& kinds) {
    for (const Kind& kind : kinds) {
      for (const Form& form : kind.forms) {
        for (std::size_t i = 0; i < form.parameters.size(); ++i) {
          if (!form.parameters[i].picks_rows) continue;
          long long& last = last_[name_of(form.parameters[i].label.domain)];
          for (const Values& run : form.runs)
            last = std::max(last, to_number<long long>(value_spelled(run[i]).text).value_or(0));
        }
      }
    }
  }

  void renew(const Form& form, Values& values) {
    // The server numbers other new rows on from each, and fillers lie just above the logged keys.
    constexpr long long stride = 100;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!form.parameters[i].is_new) continue;
      long long& last = last_[name_of(form.parameters[i].label.domain)];
      last = std::min(last, LLONG_MAX - stride) + stride;
      const std::string_view quote = values[i].ends_with('\'') ? "'" : "";
      const bool is_a_word = !quote.empty() && !to_number<long long>(value_spelled(values[i]).text);
      values[i] = is_a_word ? spelled_like(values[i], last / stride)
                            : fmt::format("{0}{1}{0}", quote, last);
    }
  }

 private:
  /// It is no longer than `text`, unless that is short.
  static std::string spelled_like(const std::string& text, long long number) {
    const std::string end = fmt::format("f{:04x}'", number % 0x10000);
    const std::size_t start = text.find('\'') + 1;
    return text.substr(0, std::max(start + end.size(), text.size()) - end.size()) + end;
  }

  std::map<std::string, long long> last_;
};

}  // namespace

void carry_prefixes(const Values& logged, Values& values) {
  constexpr std::size_t shortest = 5;
  constexpr std::size_t max_values = 300;
  const auto start_of = [](const std::string& quoted) {
    return quoted.substr(0, quoted.size() - 1);
  };
  for (std::size_t i = 0; i < std::min(logged.size(), max_values); ++i) {
    if (logged[i].size() < shortest || !logged[i].starts_with('\'') ||
        !values[i].starts_with('\'') || values[i] == logged[i])
      continue;
    const std::string start = start_of(logged[i]);
    for (std::size_t j = i + 1; j < logged.size(); ++j) {
      if (logged[j].starts_with(start) && has(std::string_view("%_-/"), logged[j][start.size()]))
        values[j] = start_of(values[i]) + logged[j].substr(start.size());
    }
  }
}

const Table* family_of(const Table& table, const sql::Catalog& catalog) {
  for (const Column& column : table.columns) {
    const Table* owner = workload::parent_by(table, column.name, catalog);
    if (owner == nullptr || !remedy::has_lockable_rows(owner) ||
        owner->clustered_index()->parts.size() != 1 || owner->column(column.name) == nullptr ||
        !equal_ignoring_case(remedy::root_column_of(*owner, catalog), column.name))
      continue;
    const auto users = std::ranges::count_if(catalog.schema().tables, [&](const Table& other) {
      return other.column(column.name) != nullptr;
    });
    // Two tables may both have a manager_id.
    if (users > 2 || has_word(column.name, {"root"})) return owner;
  }
  return nullptr;
}

std::vector<Run> runs_of(const std::vector<Kind>& kinds,
                         const std::vector<std::vector<std::vector<Tie>>>& ties,
                         const sql::Catalog& catalog) {
  constexpr std::size_t usual_total = 180;
  const std::size_t of_a_kind = std::clamp<std::size_t>(usual_total / kinds.size(), 3, 20);
  Gatherer gatherer(kinds, catalog, of_a_kind < 8 ? 2 : 3);
  NewKeys new_keys(kinds);
  std::vector<Run> runs;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const std::vector<Form>& forms = kinds[kind].forms;
    std::vector<std::vector<const Values*>> varied;
    std::ranges::transform(forms, std::back_inserter(varied), most_varied);
    for (std::size_t i = 0; i < std::max(of_a_kind, forms.size()); ++i) {
      const std::size_t form = i % forms.size();
      const Values& logged = *varied[form][(i / forms.size()) % varied[form].size()];
      runs.push_back({kind, form, gatherer.gathered(forms[form], ties[kind][form], logged)});
      new_keys.renew(forms[form], runs.back().values);
    }
  }
  return runs;
}

}  // namespace unknot::planning
