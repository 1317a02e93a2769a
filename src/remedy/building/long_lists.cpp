#include "remedy/building/long_lists.hpp"

#include <map>
#include <set>

#include "remedy/building/population.hpp"
#include "sql/parser.hpp"
#include "sql/rewording.hpp"

namespace unknot::remedy {
namespace {

constexpr std::size_t many_items = 40;

/// None if a wait is for a gap, which any of the items may have locked.
std::set<std::string> awaited_values(const Report& report) {
  std::set<std::string> values;
  for (const Transaction& side : report.transactions) {
    const Lock& lock = *side.waits_for;
    if (lock.key() == nullptr || lock.kind == LockKind::insert_intention) return {};
    for (const KeyPart& part : lock.key()->parts) values.insert(part.value.value_or(""));
    for (const sql::Binding& cell : cells_of(*lock.record())) values.insert(cell.value.text);
  }
  return values;
}

void add_values(const sql::Expression& item, std::vector<std::string>& values) {
  sql::walk(item, {.expression = [&](const sql::Expression& part) {
              if (part.value.known()) values.push_back(part.value.text);
            }});
}

void add_values(const std::vector<sql::Expression>& row, std::vector<std::string>& values) {
  for (const sql::Expression& cell : row) add_values(cell, values);
}

/// A value such as 1 may be in every item, so each keeps only a few.
template <typename Item>
void shorten(std::vector<Item>& items, const std::set<std::string>& awaited) {
  constexpr std::size_t few = 6;
  if (items.size() < many_items) return;
  std::map<std::string, std::size_t> uses;
  std::vector<Item> kept;
  for (Item& item : items) {
    std::vector<std::string> values;
    add_values(item, values);
    bool stays = kept.size() < few;
    for (const std::string& value : values) {
      if (!awaited.contains(value)) continue;
      stays |= uses[value] < few;
      ++uses[value];
    }
    if (stays) kept.push_back(std::move(item));
  }
  items = std::move(kept);
}

}  // namespace

bool shorten_lists(Step& step, const Report& report) {
  if (step.text.size() < 2 * many_items) return false;
  const std::set<std::string> awaited = awaited_values(report);
  if (awaited.empty()) return false;
  const sql::Statement whole = sql::parse_statement(step.text);
  sql::Statement statement = whole;
  shorten(statement.rows, awaited);
  sql::rewrite(statement, {.expression = [&](sql::Expression& part) {
                 if (part.is(sql::Operator::in)) shorten(part.operands, awaited);
               }});
  if (statement == whole) return false;
  step.text = step.wording.text = sql::reworded(step.text, whole, statement);
  return true;
}

}  // namespace unknot::remedy
