#include "sql/confine.hpp"

#include <fmt/core.h>

#include "model/time.hpp"
#include "sql/outline.hpp"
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

/// Its name, its sizes and its sign. Any more, in the heading of a routine, could be its body.
std::string plain_type(const std::string& type) {
  const std::vector<Token> tokens = tokenize(type);
  if (tokens.empty() || tokens[0].kind != TokenKind::word) throw Refused("a type cannot be read");
  std::vector<std::string> arguments;
  for (const Token& token : enclosed(after(tokens, 1))) {
    if (const auto argument = value_of({&token, 1}); argument.known())
      arguments.push_back(to_sql(argument));
  }
  return concat({tokens[0].text, arguments.empty() ? "" : "(" + join(arguments, ", ") + ")",
                 find_top_level(tokens, {"unsigned"}) < tokens.size() ? " UNSIGNED" : ""});
}

class Confiner {
 public:
  explicit Confiner(const Confines& confines)
      : tables_(confines.tables), routines_(confines.routines) {}

  void confine(Statement& statement) {
    aliases_.clear();
    if (!statement.creation.empty())
      statement.creation = concat({"CREATE TEMPORARY TABLE ", scratch_table, " AS"});
    if (statement.command == Command::call &&
        !has_name(routines_, statement.assignments.at(0).value.name))
      throw Refused("its procedure is not in the test schema");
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

  /// A loop might never end, and a SET of any name but a variable's would be a setting's.
  BodyStep confine_body(const std::string& text, std::vector<std::string> variables) {
    Body body = parse_body(in_plain_dialect(text).value_or(text));
    if (!body.problem.empty()) throw Refused(body.problem);
    for_each_step(body.step, [&](const BodyStep& step) {
      using enum BodyStep::Kind;
      if (step.kind == loop || step.kind == cursor || step.kind == other)
        throw Refused("its body has a loop or a cursor");
      if (step.kind == declaration) append(variables, step.variables);
    });
    rewrite_statements(body.step, [&](Statement& statement) {
      const bool sets_its_own =
          std::ranges::all_of(statement.assignments, [&](const Assignment& a) {
            return !a.target.is(Kind::column) || equal_ignoring_case(a.target.qualifier, "new") ||
                   (a.target.qualifier.empty() && has_name(variables, a.target.name));
          });
      if (!statement.creation.empty() ||
          (statement.verb == Verb::other && (statement.assignments.empty() || !sets_its_own)))
        throw Refused("its body does more than read rows, write them and set variables");
      confine(statement);
    });
    return std::move(body.step);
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
    if (node.is(Kind::call) && has_name(routines_, node.name) && !only_computes(node)) {
      node.name = confined_name(node.name);
      node.qualifier.clear();
    } else if (node.is(Kind::call) && !only_computes(node))
      throw Refused(fmt::format("{}() is not among the functions known to be harmless", node.name));
    if (node.is(Kind::variable)) check_variable(node.name);
    if (node.is(Kind::literal) && !node.value.known()) throw Refused("a value was logged as ?");
    if (node.is(Kind::literal)) respell_time(node.value);
    if (!node.qualifier.empty()) respell(node.qualifier);
  }

  const std::vector<std::string>& tables_;
  const std::vector<std::string>& routines_;
  std::vector<std::string> aliases_;
};

}  // namespace

Confines confines_of(const Scenario& scenario) {
  Confines confines;
  for (const Table& table : scenario.tables) confines.tables.push_back(table.name);
  for (const Routine& routine : scenario.routines) confines.routines.push_back(routine.name);
  return confines;
}

std::string confined_name(std::string_view routine) {
  return concat({"stored_", routine});
}

std::string confine(std::string_view text, const Confines& confines) {
  Statement statement = parse_statement(text);
  const bool only_evaluates = std::ranges::all_of(
      statement.assignments, [](const Assignment& a) { return !a.target.is(Kind::column); });
  if (statement.verb == Verb::other &&
      (statement.assignments.empty() || !only_evaluates || !is_work(statement)))
    throw Refused("only SELECT, INSERT, REPLACE, UPDATE, DELETE and calls are replayed");
  if (!statement.problem.empty()) throw Refused(statement.problem);
  if (statement.cut) throw Refused("it is cut short");
  Confiner(confines).confine(statement);
  return to_sql(statement, Quoting::always);
}

std::string confine(const Trigger& trigger, const Confines& confines, const std::string& unless) {
  Confiner confiner(confines);
  BodyStep body = confiner.confine_body(trigger.body, {});
  if (!unless.empty())
    body = {.kind = BodyStep::Kind::choice,
            .branches = {{parse_expression(unless + " IS NULL"), {body}}}};
  return fmt::format("CREATE TRIGGER {} {} {} ON {} FOR EACH ROW {}", quote_name(trigger.name),
                     trigger.before ? "BEFORE" : "AFTER", trigger.event,
                     quote_name(confiner.test_table(trigger.table)), to_sql(body, Quoting::always));
}

std::string confine(const Routine& routine, const Confines& confines) {
  std::vector<std::string> names;
  for (const Routine::Parameter& parameter : routine.parameters) names.push_back(parameter.name);
  Routine safe = routine;
  safe.name = confined_name(routine.name);
  safe.body = to_sql(Confiner(confines).confine_body(routine.body, names), Quoting::always);
  for (Routine::Parameter& parameter : safe.parameters) parameter.type = plain_type(parameter.type);
  if (safe.is_function()) safe.returns = plain_type(safe.returns);
  return create_routine(safe);
}

std::string create_routine(const Routine& routine) {
  std::vector<std::string> parameters;
  for (const auto& [name, type, is_in, is_out] : routine.parameters) {
    const std::string_view direction = is_in ? "INOUT " : "OUT ";
    parameters.push_back(concat({is_out ? direction : "", quote_name(name), " ", type}));
  }
  // With a binary log, a server refuses a function that says neither of these.
  return fmt::format("CREATE {} {}({}){} {} SQL SECURITY INVOKER {}",
                     routine.is_function() ? "FUNCTION" : "PROCEDURE", quote_name(routine.name),
                     join(parameters, ", "),
                     routine.is_function() ? " RETURNS " + routine.returns : "",
                     routine.deterministic ? "DETERMINISTIC" : "READS SQL DATA", routine.body);
}

std::string confine_expression(std::string_view text) {
  Statement holder{.query = {.where = parse_expression(text)}};
  try {
    const Confines nothing;
    Confiner(nothing).confine(holder);
  } catch (const Refused&) {
    return "";
  }
  return holder.query.where ? to_sql(*holder.query.where, Quoting::always) : "";
}

}  // namespace unknot::sql
