#include "support/verdicts.hpp"

#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace unknot::test {

using nlohmann::json;

json verification_of(const std::string& arguments, int status) {
  const Result result = shell("unknot verify --format json " + arguments);
  REQUIRE_MESSAGE(result.status == status, arguments, result.err, shortened(result.out, 1500));
  return json::parse(result.out)["verifications"].at(0);
}

std::string verdict_of(const json& trial) {
  if (trial["deadlock_free"].is_null()) return "no fit";
  std::string text = trial["deadlock_free"] ? "free " : "deadlocks ";
  for (const char* fault : {"no_fault", "mid_message", "crash", "duplicate"})
    text += trial["exact"][fault] ? '=' : 'x';
  return text;
}

std::string verdict_of(const json& verification, const std::string& id) {
  for (const json& remedy : verification["remedies"]) {
    if (remedy["id"] == id) return verdict_of(remedy);
  }
  return "not tried";
}

}  // namespace unknot::test
