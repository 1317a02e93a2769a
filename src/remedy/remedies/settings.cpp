// The remedies that leave the statements as they are.

#include "remedy/prediction.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {

Change read_committed(const Scenario& scenario) {
  if (scenario.isolation == Isolation::read_committed)
    throw DoesNotFit("it happens at READ COMMITTED already");
  Change change{scenario,
                "run at READ COMMITTED, where searches lock no gaps and INSERT ... SELECT locks no "
                "source rows",
                Standing::changes_meaning};
  change.scenario.isolation = Isolation::read_committed;
  return change;
}

Change upgrade_server(const Scenario& scenario) {
  const ServerVersion& version = scenario.provenance.version;
  if (version.mariadb || version.is_mysql_from(80000))
    throw DoesNotFit("no later server of this kind is known to lock less");
  Change change{.scenario = scenario, .standing = Standing::outside};
  change.scenario.server = ServerVersion{};
  const Outlook outlook = outlook_of(change.scenario);
  if (scenario.expectation != Expectation::deadlock || outlook.has_witness)
    throw DoesNotFit("the lock model finds the same fault on MySQL 8.4");
  if (!outlook.is_safe())
    throw DoesNotFit("what MySQL 8.4 would do is not known: " + outlook.doubt);
  return change;
}

/// Every run delivers a victim's message again, so there is nothing to change.
Change retry(const Scenario& scenario) {
  if (scenario.expectation != Expectation::deadlock)
    throw DoesNotFit("nothing fails, so there is nothing to retry");
  return {.scenario = scenario, .standing = Standing::last_resort};
}

}  // namespace unknot::remedy
