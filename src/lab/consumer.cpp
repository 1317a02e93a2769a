#include "lab/consumer.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "model/text.hpp"
#include "model/time.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"

namespace unknot::lab {
namespace {

constexpr int snapshot_conflict = 1020;  // MariaDB with innodb_snapshot_isolation.
constexpr int duplicate_key = 1062;
constexpr int lock_wait_timeout = 1205;
constexpr int deadlock_found = 1213;
constexpr int auto_inc_victim = 1467;  // What MariaDB tells a victim that waited for AUTO-INC.

/// A duplicate key, a foreign key's parent or child, and NOWAIT: the application would get them
/// too.
constexpr std::array errors_of_the_data{duplicate_key, 1216, 1217, 1451, 1452, 3572};

std::string literal_for(const std::optional<std::string>& value) {
  if (!value) return "NULL";
  return is_readable(*value) ? sql::quote_string(*value) : "0x" + to_hex(*value);
}

std::string tuple_of(const std::vector<std::string>& values) {
  return values.size() == 1 ? values[0] : concat({"(", join(values, ", "), ")"});
}

bool is_check(const Step* step) {
  return step != nullptr &&
         (step->kind == StepKind::require || step->kind == StepKind::retry_unless);
}

}  // namespace

Consumer::Consumer(const Sandbox& sandbox, bool is_under_load)
    : sandbox_(sandbox),
      is_under_load_(is_under_load),
      connection_(sandbox.connect()),
      redis_(sandbox.connect_to_redis()) {
  connection_->run("SET autocommit = 0");
}

void Consumer::set_up_for(const Scenario& scenario) {
  set_level(scenario.isolation);
  const Micros now = scenario.now.value_or(usual_now);
  if (std::exchange(now_, now) != now)
    connection_->run(fmt::format("SET timestamp = {}", now / std::chrono::seconds(1)));
}

void Consumer::set_level(Isolation level) {
  if (std::exchange(level_, level) != level)
    connection_->run(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}", name_of(level)));
}

void Consumer::deliver(const Actor& actor, const std::string& message_id) {
  if (actor.isolation) set_level(*actor.isolation);
  actor_ = &actor;
  unit_ = step_ = 0;
  message_id_ = message_id;
  delivery_id_ = fmt::format("{}-{}", connection_id(), ++deliveries_);
  reset_variables();
}

/// A SELECT ... INTO that finds no row leaves its variables as they were.
void Consumer::reset_variables() {
  if (sandbox_.variables().empty()) return;
  std::string assignments;
  for (const std::string& variable : sandbox_.variables()) assignments += variable + " = NULL, ";
  connection_->run(fmt::format("SET {}@message_id = {}, @delivery_id = '{}'", assignments,
                               sql::quote_string(message_id_), delivery_id_));
}

const Step* Consumer::next() const {
  return actor_ == nullptr || unit_ == actor_->transactions.size()
             ? nullptr
             : &actor_->transactions[unit_][step_];
}

Progress Consumer::advance() {
  Progress progress = Progress::stepped;
  for (bool first = true;
       progress == Progress::stepped && (first || (step_ > 0 && is_check(next()))); first = false) {
    progress = perform(*next());
    if (progress == Progress::stepped && ++step_ == actor_->transactions[unit_].size()) {
      ++unit_;
      step_ = 0;
    }
  }
  if (progress == Progress::refused || progress == Progress::conflict) {
    connection_->run("ROLLBACK");
    unit_ += progress == Progress::refused ? 1 : 0;
    step_ = 0;
  }
  if (progress == Progress::conflict && unit_ == 0) reset_variables();
  if (progress >= Progress::deadlock) abandon();
  if (next() == nullptr) release_locks();
  return progress;
}

void Consumer::abandon() {
  actor_ = nullptr;
  connection_->run("ROLLBACK");
  release_locks();
}

std::string Consumer::redis_key(const Step& step) const {
  return replace_all(replace_all(step.text, "{delivery}", delivery_id_), "{message}", message_id_);
}

/// Plain reads that open a transaction are done before its BEGIN, so that they fix no snapshot.
void Consumer::collect(const Step& step) {
  sql::Statement select = sql::parse_statement(with_lists(sandbox_.confined(step.text)));
  List& list = lists_[select.query.into.at(0)];
  list.width = select.query.items.size();
  select.query.into.clear();
  for (const ResultRow& row : connection_->run(sql::to_sql(select, sql::Quoting::always))) {
    std::vector<std::string> values;
    std::ranges::transform(row, std::back_inserter(values), literal_for);
    list.rows.push_back(tuple_of(values));
  }
  const auto so_far = std::span(actor_->transactions[unit_]).first(step_);
  if (select.query.locking.empty() &&
      std::ranges::find(so_far, StepKind::sql, &Step::kind) == so_far.end())
    connection_->run("ROLLBACK");
}

std::string Consumer::with_lists(const std::string& text) const {
  if (lists_.empty()) return text;
  std::string result;
  const char* copied = text.data();
  bool is_target = false;
  for (const sql::Token& token : sql::tokenize(text)) {
    const auto list = lists_.find(std::string(token.text));
    if (std::exchange(is_target, token.is("into")) || list == lists_.end()) continue;
    const auto& [width, rows] = list->second;
    result.append(copied, token.text.data());
    result += rows.empty() ? tuple_of(std::vector<std::string>(width, "NULL")) : join(rows, ", ");
    copied = token.text.data() + token.text.size();
  }
  return result.append(copied, text.data() + text.size());
}

Progress Consumer::perform(const Step& step) {
  if (step_ == 0) lists_.clear();
  try {
    switch (step.kind) {
      case StepKind::sql:
        if (run_confined(*connection_, with_lists(sandbox_.confined(step.as_run()))).empty() &&
            step.needs_a_row && is_under_load_)
          return Progress::refused;
        break;
      case StepKind::collect: collect(step); break;
      case StepKind::commit:
      case StepKind::rollback: connection_->run(std::string(name_of(step.kind))); break;
      case StepKind::require:
      case StepKind::retry_unless:
        if (connection_->value(with_lists(sandbox_.confined(condition_query(step)))) == "1") break;
        return step.kind == StepKind::require ? Progress::refused : Progress::conflict;
      default: return perform_in_redis(step);
    }
  } catch (const SqlError& error) {
    return after_error(error, step);
  }
  return Progress::stepped;
}

Progress Consumer::perform_in_redis(const Step& step) {
  const std::string key = redis_key(step);
  if (step.kind == StepKind::skip_if_set)
    return redis_.value().exists(key) ? Progress::refused : Progress::stepped;
  if (step.kind == StepKind::take)
    return redis_.value().take(key, step.amount) ? Progress::stepped : Progress::refused;
  if (step.kind == StepKind::set) {
    redis_.value().set(key, format_time(std::chrono::duration_cast<Micros>(
                                std::chrono::system_clock::now().time_since_epoch())));
  } else if (!has(locks_, key)) {
    if (!redis_.value().set_if_absent(key, delivery_id_)) return Progress::lock_busy;
    locks_.push_back(key);
  }
  return Progress::stepped;
}

Progress Consumer::after_error(const SqlError& error, const Step& step) {
  if (step.tolerant && error.code == duplicate_key) return Progress::stepped;
  if (has(errors_of_the_data, error.code)) return Progress::refused;
  switch (error.code) {
    case snapshot_conflict: return Progress::conflict;
    case deadlock_found:
    case auto_inc_victim: return Progress::deadlock;
    case lock_wait_timeout: return Progress::timeout;
    default: abandon(); throw Unrunnable(error.about("a statement", step.text), error.code);
  }
}

void Consumer::release_locks() {
  for (; !locks_.empty(); locks_.pop_back()) redis_.value().remove(locks_.back());
}

}  // namespace unknot::lab
