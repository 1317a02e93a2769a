#include "locating/locator.hpp"

#include <span>
#include <utility>

#include "locating/tags.hpp"
#include "model/text.hpp"

namespace unknot::locating {
namespace {

std::string_view setting_for(Framework framework) {
  switch (framework) {
    case Framework::java: return "p6spy's stacktrace=true, or hibernate.use_sql_comments=true,";
    case Framework::rails: return "config.active_record.verbose_query_logs = true";
    case Framework::django: return "sqlcommenter's SqlCommenter middleware";
    case Framework::gorm: return "GORM's logger.Info";
    default: return "a comment on each statement, as sqlcommenter writes it,";
  }
}

/// The callers of one line differ from run to run.
bool is_the_same_place(const CallSite& a, const CallSite& b) {
  // A log may have cut a mapper's name short.
  return (a.name == b.name || a.name.ends_with("." + b.name) || b.name.ends_with("." + a.name)) &&
         a.lines.empty() == b.lines.empty() &&
         (a.lines.empty() || to_string(a.lines[0]) == to_string(b.lines[0]));
}

void for_each_line(CallSite& site, const auto& change) {
  std::ranges::for_each(site.lines, change);
  std::ranges::for_each(site.others, change);
}

CallSite joined(CallSite site, const CallSite& more) {
  if (site.name.empty()) site.name = more.name;
  if (site.lines.empty()) site.lines = more.lines;
  return site;
}

CallSite site_of_error(const VictimError& error) {
  const std::size_t type = error.mapper.rfind('.', error.mapper.rfind('.') - 1) + 1;
  return {Basis::logged, error.mapper.substr(type), error.stack};
}

/// An error belongs to the last statement, which need not be the one that waited here.
CallSite site_of_error(const Link& link) {
  const AppTransaction& own = link.transaction;
  return own.error && link.blocked + 1 == own.statements.size() ? site_of_error(*own.error)
                                                                : CallSite();
}

/// Any code can call a mapper, so only its name holds for them.
CallSite for_other_runs(CallSite site) {
  if (!site.name.empty()) site.lines.clear();
  return {.name = std::move(site.name), .lines = std::move(site.lines)};
}

/// One that is known of another run, or one of several, is no more than likely.
CallSite one_of(const std::vector<const CallSite*>& sites, bool are_of_this_run) {
  CallSite site = *sites.at(0);
  site.basis = are_of_this_run && sites.size() == 1 ? Basis::logged : Basis::inferred;
  if (site.basis != Basis::logged && site.lines.size() > 1) site.lines.resize(1);
  for (const CallSite* other : std::span(sites).subspan(1)) {
    const bool shares_the_line = !site.lines.empty() && !other->lines.empty() &&
                                 to_string(site.lines[0]) == to_string(other->lines[0]);
    if (!shares_the_line && !other->lines.empty() && !site.lines.empty()) {
      add_once(site.others, other->lines[0]);
    } else if (!other->name.empty() && !site.name.empty() && other->name != site.name) {
      add_once(site.others, {.function = other->name});
    } else {
      site = joined(std::move(site), *other);
    }
  }
  return site;
}

}  // namespace

void Locator::note(const Shape& shape, const CallSite& site) {
  constexpr std::size_t max_shapes = 50'000;
  constexpr std::size_t max_places = 12;
  if (site.empty() || (by_shape_.size() == max_shapes && !by_shape_.contains(shape.hash()))) return;
  Sites& sites = by_shape_[shape.hash()];
  const auto place = static_cast<std::size_t>(
      std::ranges::find_if(sites,
                           [&](const CallSite& own) {
                             return own == site ||
                                    (sites.size() == max_places && is_the_same_place(own, site));
                           }) -
      sites.begin());
  if (place == max_places) return;
  if (place == sites.size()) sites.push_back(site);
  add_once(by_run_[shape.hash_with_values()], place);
}

void Locator::learn(const AppLog& log) {
  constexpr std::size_t max_effort = 100'000;
  for (auto event = log.events.begin(); event != log.events.end() && effort_ < max_effort;
       ++event) {
    if (event->framework != Framework::unknown) framework_ = event->framework;
    if (event->error && !event->error->sql.empty())
      note({shape_of(event->error->sql).words}, for_other_runs(site_of_error(*event->error)));
    if (!event->site && !contains(event->sql, "/*")) continue;
    ++effort_;
    const CallSite site =
        joined(site_in_comments(event->sql), event->site ? *event->site : CallSite());
    if (!site.empty()) note(shape_of(event->sql), site);
  }
}

void Locator::forget_runs() {
  by_run_.clear();
  effort_ = 0;
}

CallSite Locator::from_logs(std::string_view statement, const Shape& shape) const {
  CallSite own = site_in_comments(statement);
  own.basis = own.empty() ? Basis::unknown : Basis::logged;
  const auto known = by_shape_.find(shape.hash());
  if (known == by_shape_.end() || !own.lines.empty()) return own;
  const auto run = by_run_.find(shape.hash_with_values());
  std::vector<const CallSite*> sites;
  for (std::size_t i = 0; i < known->second.size(); ++i) {
    const CallSite& site = known->second[i];
    const auto is_like_it = [&](const CallSite* other) { return is_the_same_place(*other, site); };
    if ((run == by_run_.end() || has(run->second, i)) && (own.empty() || own.name == site.name) &&
        std::ranges::none_of(sites, is_like_it))
      sites.push_back(&site);
  }
  return sites.empty() || (!own.empty() && sites[0]->lines.empty())
             ? own
             : one_of(sites, run != by_run_.end() && !shape.values.empty());
}

CallSite Locator::from_source(CallSite site, const Shape& shape, const SourceIndex& source) {
  constexpr std::size_t max_found = 10'000;
  if (found_.size() == max_found) found_.clear();
  const auto [found, is_new] = found_.try_emplace(
      quick_hash(site.name, shape.hash_with_values() + (shape.has_real_values ? 1 : 0)));
  std::vector<CodeLine>& places = found->second;
  if (is_new) places = source.places_of(shape, site.name);
  if (is_new && places.empty() && !site.name.empty()) places = source.definitions_of(site.name);
  if (places.empty()) return site;
  if (site.name.empty() && places.size() == 1) site.name = places[0].function;
  return {Basis::inferred, site.name, {places[0]}, {places.begin() + 1, places.end()}};
}

CallSite Locator::with_source(CallSite site, const Shape& shape, Framework framework) {
  if (!roots_.empty()) {
    const SourceIndex& source = source_ ? *source_ : source_.emplace(roots_);
    for_each_line(site, [&](CodeLine& line) { source.resolve(line); });
    if (site.lines.empty()) site = from_source(std::move(site), shape, source);
    const Framework known = std::max(framework, framework_);
    if (site.empty()) {
      site.doubt =
          concat({"no statement like it is in the source, so an ORM or a helper builds it; ",
                  setting_for(known != Framework::unknown ? known : source.framework()),
                  " would log its call site"});
    }
  }
  if (hides_homes_)
    for_each_line(site, [](CodeLine& line) { line.path = without_home(line.path); });
  return site;
}

CallSite Locator::site_of(std::string_view statement, Framework framework, bool is_logged) {
  if (statement.empty() || (roots_.empty() && by_shape_.empty() && !contains(statement, "/*")))
    return {};
  Shape shape = shape_of(statement);
  shape.has_real_values = is_logged;
  return with_source(from_logs(statement, shape), shape, framework);
}

PartyCode Locator::code_of(const Link& link) {
  const AppTransaction& transaction = link.transaction;
  const std::string& waiting = transaction.statements[link.blocked].sql;
  PartyCode code{site_of(waiting, transaction.framework)};
  if (CallSite own = site_of_error(link); !own.empty()) {
    if (own.name.empty() && code.waits.basis == Basis::logged) own.name = code.waits.name;
    code.waits = with_source(std::move(own), shape_of(waiting), transaction.framework);
  }
  if (link.took_lock && link.took_lock != link.blocked)
    code.took_lock =
        site_of(transaction.statements[link.took_lock.value_or(0)].sql, transaction.framework);
  return code;
}

void Locator::locate(Deadlock& deadlock) {
  for (const Party& party : deadlock.parties) {
    if (const CallSite site = party.link ? site_of_error(*party.link) : CallSite(); !site.empty())
      note({shape_of(deadlock.statement_of(party)).words}, for_other_runs(site));
  }
  for (Party& party : deadlock.parties) {
    const Transaction* printed = party.hidden ? nullptr : deadlock.report.find(party.number);
    PartyCode code = party.link ? code_of(*party.link) : PartyCode();
    if (!party.link && printed != nullptr && !printed->statement_cut)
      code.waits = site_of(printed->text());
    if (code.waits != CallSite() || code.took_lock != CallSite())
      party.code = std::make_shared<const PartyCode>(std::move(code));
  }
}

void Locator::locate(FixPlan& plan) {
  for (Change& change : plan.changes) locate(change.edits, true);
  for (PlanStep& step : plan.steps) locate(step.edits);
}

void Locator::locate(std::vector<AdvisedEdit>& edits, bool are_logged) {
  for (AdvisedEdit& edit : edits) {
    const std::string anchor = std::exchange(edit.anchor, "");
    edit.code = site_of(anchor, Framework::unknown, are_logged);
    if (edit.code.empty() && !anchor.empty() && roots_.empty()) {
      edit.code.doubt = concat({"pass --source DIR. If an ORM builds the SQL, ",
                                setting_for(framework_), " would log its call site"});
    }
  }
}

}  // namespace unknot::locating
