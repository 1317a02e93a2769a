#include "support/remedies.hpp"

#include "remedy/editor.hpp"
#include "remedy/writing/advice.hpp"
#include "support/support.hpp"

namespace unknot::test {

bool can_deadlock(const Scenario& scenario) {
  const remedy::Outlook outlook = remedy::outlook_of(scenario);
  REQUIRE_MESSAGE((outlook.has_witness || outlook.is_safe()), outlook.doubt);
  return outlook.has_witness;
}

std::string effect_of(std::string_view id, const Scenario& scenario) {
  REQUIRE(can_deadlock(scenario));
  try {
    const remedy::Fix fix = remedy::find_remedy(id)->apply(scenario);
    if (!fix.harm.empty()) return fix.harm;
    return can_deadlock(remedy::edited_scenario(scenario, fix.edits)) ? "leaves it" : "ends it";
  } catch (const remedy::DoesNotFit& reason) {
    return reason.what();
  }
}

Advice advice_on(std::string_view id, const Scenario& scenario, Framework framework) {
  const remedy::Remedy& remedy = *remedy::find_remedy(id);
  return remedy::write_advice(remedy, scenario, remedy.apply(scenario), {framework});
}

}  // namespace unknot::test
