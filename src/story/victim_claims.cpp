#include <fmt/core.h>

#include "cycle/weights.hpp"
#include "model/text.hpp"
#include "story/parts.hpp"

namespace unknot::story {
namespace {

std::optional<Claim> why_chosen(const Report& report, const Transaction& victim) {
  const auto lightest = cycle::lightest_transactions(report);
  if (lightest.empty()) return std::nullopt;
  std::vector<std::string> others;
  for (const Transaction& other : report.transactions) {
    if (&other != &victim) others.push_back(std::to_string(cycle::weight_of(other)));
  }
  const std::string weights =
      concat({"(rows changed plus lock structs: ", std::to_string(cycle::weight_of(victim)),
              " against ", listed(others), ")"});
  if (!has(lightest, victim.number)) {
    return Claim{
        Basis::unknown,
        fmt::format("why T{} was chosen: it is not the lightest {}; the other may have changed a "
                    "non-transactional table",
                    victim.number, weights),
        {victim.source}};
  }
  return Claim{Basis::inferred,
               concat({"T", std::to_string(victim.number), " was chosen ",
                       lightest.size() == 1 ? "as the cheapest to undo "
                                            : "in a tie, which goes against the last to wait ",
                       weights}),
               {victim.source},
               true};
}

void add_application_side(const Side& side, std::vector<Claim>& claims) {
  const Link& link = *side.link;
  if (const auto& error = link.transaction.error; error && link.retry) {
    std::string text = side.name + " got the error";
    if (!error->mapper.empty()) text += " in " + error->mapper;
    if (!error->frame.empty()) text += " at " + error->frame;
    claims.push_back({Basis::logged, text, {error->source}});
  }
  if (link.retry) claims.push_back(link.retry->claim_about(side.name + "'s"));
}

}  // namespace

void add_victim_claims(const Sides& sides, std::vector<Claim>& claims) {
  const Report& report = sides.deadlock.report;
  const std::optional<int> failed = sides.deadlock.failed_party();
  if (report.victim)
    claims.push_back({Basis::logged,
                      concat({"InnoDB rolled back T", std::to_string(*report.victim)}),
                      {report.victim_source}});
  if (failed && failed != report.victim) {
    claims.push_back(
        {Basis::inferred,
         fmt::format("T{} was the victim: its trace got the error; the report {}", *failed,
                     report.victim ? "names the wrong one, as some releases of MariaDB do"
                                   : "does not say"),
         {sides.side(*failed)->link->transaction.statements.back().source}});
  }
  const Transaction* victim = report.find(failed.value_or(report.victim.value_or(0)));
  if (victim != nullptr) {
    if (auto why = why_chosen(report, *victim)) claims.push_back(std::move(*why));
  } else if (!report.victim) {
    const auto lightest = cycle::lightest_transactions(report);
    claims.push_back({Basis::unknown, lightest.size() == 1
                                          ? fmt::format("the victim: the report does not name it; "
                                                        "InnoDB picks the lightest, which is T{}",
                                                        lightest[0])
                                          : "the victim: the report does not name it"});
  }
  for (const Side& side : sides.all) {
    if (side.link != nullptr) add_application_side(side, claims);
  }
}

}  // namespace unknot::story
