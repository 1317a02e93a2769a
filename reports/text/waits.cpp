#include "reports/waits.hpp"

#include "model/text.hpp"
#include "reports/renderers.hpp"
#include "reports/text/parts.hpp"

namespace unknot::reports {

void add_lock_wait(Page& page, const LockWait& wait, const WaitGroup* group) {
  page.heading(concat({wait.deadlock ? "deadlock[" : "wait[", wait.pattern(), "]"}), wait.headline);
  page.gap();
  page.verbatim("tree", drawn(tree_of(wait, page.style()), page.style()));
  page.gap();
  for (const Claim& claim : wait.claims)
    page.entry(name_of(claim.basis), claim.text, claim.sources);
  TextRow facts{"fingerprint " + wait.fingerprint};
  if (group != nullptr) {
    facts.insert(facts.begin(), how_often(*group));
  } else if (wait.first().since) {
    facts.insert(facts.begin(), "at " + format_time(*wait.first().since));
  }
  if (wait.in_baseline) facts.emplace_back(novelty_of(wait.in_baseline));
  page.entry("seen", join(facts, "; "));
  if (!wait.kill.empty()) page.verbatim("to end it", wait.kill + "   -- unknot never runs this");
  for (const std::string& wanted : wait.to_capture) page.entry("capture", wanted);
  page.gap();
  add_remedies(page, wait.remedies);
}

std::string lock_wait_as_text(const LockWait& wait, const Style& style) {
  Page page(style);
  add_lock_wait(page, wait, nullptr);
  return page.finish() + "\n";
}

}  // namespace unknot::reports
