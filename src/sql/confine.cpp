#include "sql/confine.hpp"

#include <fmt/core.h>

#include "model/time.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"
#include "sql/words.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

bool only_computes(const Expression& call) {
  static const Words functions(
      "abs adddate all any avg bin_to_uuid cast ceil ceiling char char_length coalesce concat "
      "concat_ws convert count curdate current_date current_time current_timestamp curtime date "
      "date_add date_format date_sub datediff day default dense_rank exists extract field "
      "find_in_set floor from_unixtime greatest group_concat hex hour if ifnull instr interval "
      "isnull json_array json_contains json_extract json_object json_remove json_set json_unquote "
      "last_insert_id least left length locate lower lpad ltrim max md5 min minute mod month now "
      "nullif pow power rand rank replace right round row_count row_number rpad rtrim sha1 sha2 "
      "sign some str_to_date subdate substr substring substring_index sum sysdate timestamp "
      "timestampadd timestampdiff to_days to_seconds trim truncate unhex unix_timestamp upper "
      "utc_timestamp uuid "
      "uuid_to_bin value values year");
  return call.qualifier.empty() && functions.has(call.name);
}

/// p6spy prints a time as '2025-03-04T10:15:02.000+0800', which servers reject.
void respell_time(Value& value) {
  const auto time = parse_timestamp(value.text);
  if (value.kind == Value::Kind::string && time && time->zone && contains(value.text, "T"))
    value.text = format_time(time->wall, time->wall % std::chrono::seconds(1) == Micros{} ? 0 : 3);
}

void check_variable(const std::string& name) {
  if (name.starts_with("@@")) throw Refused("it uses a system variable");
}

class Confiner {
 public:
  explicit Confiner(const std::vector<std::string>& tables) : tables_(tables) {}

  void confine(Statement& statement) {
    aliases_.clear();
    rewrite(statement,
            {.table = [this](TableRef& table) { confine_table(table); },
             .query = [](Query& query) { std::ranges::for_each(query.into, check_variable); }});
    rewrite(statement, {.expression = [this](Expression& node) { confine_node(node); },
                        .query =
                            [this](Query& query) {
                              for (LockingClause& locking : query.locking) respell(locking.of);
                            }});
    respell(statement.deleted);
  }

  void confine(BodyStep& step) {
    if (step.statement) {
      Statement& statement = *step.statement;
      const bool sets_the_row = std::ranges::all_of(statement.assignments, [](const Assignment& a) {
        return a.target.is(Kind::variable) || equal_ignoring_case(a.target.qualifier, "new");
      });
      if (statement.verb == Verb::other && (statement.assignments.empty() || !sets_the_row))
        throw Refused("its body has more than SELECT, INSERT, UPDATE, DELETE, SET and IF");
      confine(statement);
    }
    for (BodyStep::Branch& branch : step.branches) {
      for (BodyStep& inner : branch.steps) confine(inner);
      if (!branch.condition) continue;
      Statement test{.query = {.where = branch.condition}};
      confine(test);
      branch.condition = test.query.where;
    }
  }

  [[nodiscard]] const std::string& test_table(const std::string& name) const {
    const auto found = std::ranges::find_if(
        tables_, [&](const std::string& table) { return equal_ignoring_case(table, name); });
    if (found == tables_.end()) throw Refused(fmt::format("{} is not in the test schema", name));
    return *found;
  }

 private:
  void confine_table(TableRef& table) {
    if (!table.alias.empty()) aliases_.push_back(table.alias);
    if (!table.is_table()) return;
    table.name = test_table(table.name);
    table.schema.clear();
  }

  /// The test server may regard the case of a table's name, where the application's did not.
  void respell(std::string& label) const {
    for (const std::vector<std::string>* labels : {&aliases_, &tables_}) {
      if (has(*labels, label)) return;
      const auto found = std::ranges::find_if(
          *labels, [&](const std::string& other) { return equal_ignoring_case(other, label); });
      if (found == labels->end()) continue;
      label = *found;
      return;
    }
  }

  void respell(std::vector<std::string>& labels) const {
    for (std::string& label : labels) respell(label);
  }

  void confine_node(Expression& node) const {
    if (node.is(Kind::call) && !only_computes(node))
      throw Refused(fmt::format("{}() is not among the functions known to be harmless", node.name));
    if (node.is(Kind::variable)) check_variable(node.name);
    if (node.is(Kind::literal) && !node.value.known()) throw Refused("a value was logged as ?");
    if (node.is(Kind::literal)) respell_time(node.value);
    if (!node.qualifier.empty()) respell(node.qualifier);
  }

  const std::vector<std::string>& tables_;
  std::vector<std::string> aliases_;
};

}  // namespace

std::string confine(std::string_view text, const std::vector<std::string>& tables) {
  Statement statement = parse_statement(text);
  if (statement.verb == Verb::other)
    throw Refused("only SELECT, INSERT, REPLACE, UPDATE and DELETE are replayed");
  if (!statement.problem.empty()) throw Refused(statement.problem);
  if (statement.cut) throw Refused("it is cut short");
  Confiner(tables).confine(statement);
  return to_sql(statement, Quoting::always);
}

std::string confine(const Trigger& trigger, const std::vector<std::string>& tables,
                    const std::string& unless) {
  Body body = parse_body(trigger.body);
  if (!body.problem.empty()) throw Refused(body.problem);
  if (!body.simple) throw Refused("its body has a declaration, a loop, a cursor or a signal");
  Confiner confiner(tables);
  confiner.confine(body.step);
  if (!unless.empty())
    body.step = {.branches = {{parse_expression(unless + " IS NULL"), {body.step}}}};
  return fmt::format("CREATE TRIGGER {} {} {} ON {} FOR EACH ROW {}", quote_name(trigger.name),
                     trigger.before ? "BEFORE" : "AFTER", trigger.event,
                     quote_name(confiner.test_table(trigger.table)),
                     to_sql(body.step, Quoting::always));
}

std::string confine_expression(std::string_view text) {
  Statement holder{.query = {.where = parse_expression(text)}};
  try {
    const std::vector<std::string> no_tables;
    Confiner(no_tables).confine(holder);
  } catch (const Refused&) {
    return "";
  }
  return holder.query.where ? to_sql(*holder.query.where, Quoting::always) : "";
}

}  // namespace unknot::sql
