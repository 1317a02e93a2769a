#include "remedy/writing/spelling.hpp"

#include <array>

#include "model/text.hpp"

namespace unknot::remedy {
namespace {

struct Spelling {
  Framework framework;
  std::string_view name;
  std::string_view exclusive;
  std::string_view shared;
  std::string_view skip_locked;
};

constexpr auto spellings = std::to_array<Spelling>({
    {Framework::java, "Spring Data JPA",
     "@Lock(LockModeType.PESSIMISTIC_WRITE) on the repository's method",
     "@Lock(LockModeType.PESSIMISTIC_READ) on the repository's method", ""},
    {Framework::rails, "Rails", ".lock on the query, or lock! on a record",
     ".lock(\"LOCK IN SHARE MODE\")", ".lock(\"FOR UPDATE SKIP LOCKED\")"},
    {Framework::django, "Django",
     ".select_for_update(), inside transaction.atomic(); it locks when the query is evaluated", "",
     ".select_for_update(skip_locked=True)"},
    {Framework::sqlalchemy, "SQLAlchemy", ".with_for_update()", ".with_for_update(read=True)",
     ".with_for_update(skip_locked=True)"},
    {Framework::sequelize, "Sequelize", "{ transaction, lock: transaction.LOCK.UPDATE }",
     "{ transaction, lock: transaction.LOCK.SHARE }", ""},
    {Framework::laravel, "Laravel", "->lockForUpdate()", "->sharedLock()",
     "->lock('for update skip locked')"},
    {Framework::gorm, "GORM", ".Clauses(clause.Locking{Strength: \"UPDATE\"})", "",
     ".Clauses(clause.Locking{Strength: \"UPDATE\", Options: \"SKIP LOCKED\"})"},
});

}  // namespace

std::string spelling_of(const AdvisedEdit& edit, Framework framework) {
  const auto* const found = std::ranges::find(spellings, framework, &Spelling::framework);
  if (found == spellings.end() ||
      (edit.type != "add_lock" && edit.type != "set_lock" && edit.type != "add"))
    return "";
  // Only Hibernate's aliases tell JPA from the rest of Java.
  if (framework == Framework::java && !contains(edit.anchor, "1_0") &&
      !contains(edit.anchor, "0_."))
    return "";
  for (const auto& [clause, words] :
       {std::pair("FOR UPDATE", found->exclusive), std::pair("LOCK IN SHARE MODE", found->shared),
        std::pair("FOR UPDATE SKIP LOCKED", found->skip_locked)}) {
    if (edit.after.ends_with(clause) && !words.empty())
      return concat({"in ", found->name, ", ", clause, " is ", words});
  }
  return "";
}

}  // namespace unknot::remedy
