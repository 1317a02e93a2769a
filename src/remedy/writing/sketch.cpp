#include "remedy/writing/sketch.hpp"

#include <fmt/core.h>

#include <array>

namespace unknot::remedy {
namespace {

/// How a framework says each thing. SQL stands for the quoted statement, and NAME for a variable.
struct Idiom {
  Framework framework;
  std::string_view language;
  std::string_view comment;
  std::string_view begin;
  std::string_view end;
  std::string_view run;
  std::string_view collect;
  std::string_view sort;
  std::string_view for_each;
  std::string_view end_for;
  std::string_view read_committed;
  std::string_view retry;
};

constexpr auto idioms = std::to_array<Idiom>({
    {Framework::java, "java", "// ", "transactionTemplate.executeWithoutResult(tx -> {", "});",
     "jdbc.execute(SQL, params, PreparedStatement::execute);",
     "NAME.addAll(jdbc.queryForList(SQL, params, Object.class));",
     "items.sort(comparing(Item::NAME));",
     "items.stream().collect(groupingBy(Item::NAME)).forEach((NAME, group) -> {", "});",
     "@Transactional(isolation = Isolation.READ_COMMITTED)",
     "@Retryable(retryFor = PessimisticLockingFailureException.class, maxAttempts = 3,\n"
     "           backoff = @Backoff(delay = 20, maxDelay = 200, random = true))  // outside "
     "@Transactional"},
    {Framework::rails, "ruby", "# ", "ApplicationRecord.transaction do", "end",
     "connection.execute(ApplicationRecord.sanitize_sql([SQL, params]))",
     "NAME += connection.select_values(ApplicationRecord.sanitize_sql([SQL, params]))",
     "items.sort_by! { |item| item[:NAME] }",
     "items.group_by { |item| item[:NAME] }.each_value do |group|", "end",
     "ApplicationRecord.transaction(isolation: :read_committed) { ... }",
     "begin\n  ApplicationRecord.transaction { ... }\nrescue ActiveRecord::Deadlocked\n"
     "  (tries = tries.to_i + 1) < 3 ? retry : raise\nend"},
    {Framework::django, "python", "# ", "with transaction.atomic():", "",
     "cursor.execute(SQL, params)",
     "cursor.execute(SQL, params); NAME += [row[0] for row in cursor.fetchall()]",
     "items.sort(key=lambda item: item.NAME)", "for NAME in {item.NAME for item in items}:", "",
     "DATABASES[\"default\"][\"OPTIONS\"][\"isolation_level\"] = \"read committed\"",
     "for tries_left in (2, 1, 0):\n  try:\n    with transaction.atomic(): ...\n    break\n"
     "  except OperationalError as error:\n    if error.args[0] != 1213 or not tries_left: raise"},
    {Framework::sqlalchemy, "python", "# ", "with session.begin():", "",
     "session.execute(text(SQL), params)",
     "NAME += connection.execute(text(SQL), params).scalars()",
     "items.sort(key=lambda item: item.NAME)", "for NAME in {item.NAME for item in items}:", "",
     "engine = create_engine(url, isolation_level=\"READ COMMITTED\")",
     "for tries_left in (2, 1, 0):\n  try:\n    with session.begin(): ...\n    break\n"
     "  except OperationalError as error:\n    if error.orig.args[0] != 1213 or not tries_left: "
     "raise"},
    {Framework::sequelize, "javascript", "// ",
     "await sequelize.transaction(async (transaction) => {", "});",
     "await sequelize.query(SQL, { replacements, transaction });",
     "NAME.push(...(await sequelize.query(SQL, { replacements, type: 'SELECT' "
     "})).flatMap(Object.values));",
     "items.sort((a, b) => (a.NAME > b.NAME) - (a.NAME < b.NAME));",
     "for (const group of Map.groupBy(items, (item) => item.NAME).values()) {", "}",
     "await sequelize.transaction({ isolationLevel: Transaction.ISOLATION_LEVELS.READ_COMMITTED }, "
     "work);",
     "for (let tries = 1; ; tries++) {\n  try { return await sequelize.transaction(work); }\n"
     "  catch (error) { if (error.parent?.errno !== 1213 || tries === 3) throw error; }\n}"},
    {Framework::laravel, "php", "// ", "DB::transaction(function () use ($params) {", "});",
     "DB::statement(SQL, $params);", "$NAME = array_merge($NAME, DB::select(SQL, $params));",
     "$items = $items->sortBy('NAME');", "foreach ($items->groupBy('NAME') as $group) {", "}",
     "'isolation_level' => 'READ COMMITTED',  // in the connection, in config/database.php",
     "DB::transaction($work, 3);  // it runs again after a deadlock"},
    {Framework::gorm, "go", "// ", "err := db.Transaction(func(tx *gorm.DB) error {",
     "  return nil\n})", "if err := tx.Exec(SQL, params).Error; err != nil { return err }",
     "db.Raw(SQL, params).Scan(&NAME)",
     "sort.Slice(items, func(i, j int) bool { return items[i].NAME < items[j].NAME })",
     "for _, group := range itemsByKey {", "}",
     "db.Transaction(work, &sql.TxOptions{Isolation: sql.LevelReadCommitted})",
     "var cause *mysql.MySQLError\nfor tries := 0; tries < 3; tries++ {\n"
     "  if err = db.Transaction(work); !errors.As(err, &cause) || cause.Number != 1213 { break "
     "}\n}"},
});

const Idiom* idiom_of(const Application& application) {
  const auto* const found = std::ranges::find(idioms, application.framework, &Idiom::framework);
  return found == idioms.end() ? nullptr : found;
}

/// Only letters and digits survive, so no name from a log can break out of the code.
std::string variable_for(std::string_view name, const Idiom& idiom) {
  const bool camel_case = idiom.framework == Framework::java || idiom.framework == Framework::gorm;
  std::string result;
  bool new_word = false;
  for (const char c : name) {
    const bool is_kept = is_letter(c) || (is_digit(c) && !result.empty());
    if (is_kept && new_word && !result.empty()) {
      result += camel_case ? raised({&c, 1}) : std::string{'_', c};
    } else if (is_kept) {
      result += c;
    }
    new_word = !is_kept;
  }
  return result.empty() ? "key" : result;
}

/// As a string of the language, with parameters as its library marks them.
std::string quoted(const std::string& statement, const Idiom& idiom) {
  std::string text;
  const char* copied = statement.data();
  const std::vector<sql::Token> tokens = sql::tokenize(statement);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const std::string_view name = tokens[i + 1].text;
    if (tokens[i].text != ":") continue;
    text.append(copied, tokens[i].text.data());
    if (idiom.framework == Framework::django) {
      text += fmt::format("%({})s", name);
    } else {
      text += concat({idiom.framework == Framework::gorm ? "@" : ":", name});
    }
    copied = name.data() + name.size();
  }
  text.append(copied, statement.data() + statement.size());
  // Ruby and PHP put nothing into a string that is in single quotes.
  const std::string quote = idiom.language == "ruby" || idiom.language == "php" ? "'" : "\"";
  return quote + replace_all(replace_all(text, "\\", "\\\\"), quote, "\\" + quote) + quote;
}

class Sketcher {
 public:
  Sketcher(const ChangedCode& code, const Idiom& idiom)
      : code_(code), idiom_(idiom), key_(variable_for(code.fix.key, idiom)) {}

  std::string write(const Application& application) {
    if (code_.sets_the_level) add(idiom_.read_committed);
    for (const std::string& note : code_.fix.notes) remark(note);
    for (const auto& [owner, lines] : code_.transactions) {
      if (code_.transactions.size() > 1) remark("in the code of " + owner);
      add_transaction(lines, application);
    }
    return join(lines_, "\n");
  }

 private:
  [[nodiscard]] bool is_java() const { return idiom_.framework == Framework::java; }

  void add_transaction(const std::vector<ListedLine>& lines, const Application& application) {
    const bool marks = std::ranges::any_of(lines, [](const ListedLine& line) {
      return line.kind == StepKind::set || contains(line.text.named, ":message_id");
    });
    if (marks && is_java()) add(message_key_in_java(application));
    if (code_.sorts) add(replace_all(idiom_.sort, "NAME", key_));
    for (const ListedLine& line : lines) {
      if (code_.splits && depth_ == 0 && line.mark == ListedLine::Mark::added) {
        add(replace_all(idiom_.for_each, "NAME", key_));
        depth_ = 1;
      }
      if (line.mark != ListedLine::Mark::removed) add_line(line);
    }
    depth_ = 0;
    if (code_.splits) add(idiom_.end_for);
  }

  static std::string_view message_key_in_java(const Application& application) {
    if (application.broker == "kafka")
      return R"(String messageKey = record.topic() + "-" + record.partition() + "@" + record.offset();)";
    if (application.broker == "rocketmq")
      return R"(String messageKey = message.getProperty("UNIQ_KEY");  // a retry keeps it)";
    return "String messageKey = stableId(message);  // one that a retry keeps";
  }

  void add(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      const std::string indented = std::string(2 * depth_, ' ').append(line);
      if (!line.empty() && (lines_.empty() || lines_.back() != indented))
        lines_.push_back(indented);
    }
  }

  /// Java reads \u000a as the end of a line, and PHP ?> as the end of the code.
  void remark(std::string_view text) {
    add(concat({idiom_.comment, replace_all(replace_all(squeezed(text), "\\", "/"), "?>", "? >")}));
  }

  void add_sql(const ListedLine& line) {
    if (!line.remark.empty()) remark(line.remark);
    if (line.mark == ListedLine::Mark::kept)
      return remark("as now: " + shortened(line.text.plain, 70));
    const std::string call =
        replace_all(line.list.empty() ? idiom_.run : idiom_.collect, "NAME", line.list);
    const std::size_t place = call.find("SQL");
    add(concat({call.substr(0, place), quoted(line.text.named, idiom_), call.substr(place + 3)}));
  }

  void add_redis_in_java(StepKind kind) {
    if (kind == StepKind::skip_if_set)
      add(fmt::format("String marker = messageKey + \":\" + {};\nif (redis.hasKey(marker)) return;",
                      key_));
    if (kind == StepKind::set)
      add("redis.opsForValue().set(marker, Instant.now().toString(), Duration.ofDays(3));");
    if (kind == StepKind::lock)
      add("keys.stream().distinct().sorted().map(redisson::getLock).forEach(RLock::lock);  // "
          "unlock in a finally");
    if (kind == StepKind::take)
      add(fmt::format(
          "String script = \"{}\";\nif (redis.execute(RedisScript.of(script, Long.class), "
          "List.of(counter), amount) == 0) refuse();",
          take_script));
  }

  void add_line(const ListedLine& line) {
    if (line.text.plain == "BEGIN") {
      add(idiom_.begin);
      ++depth_;
    } else if (line.kind == StepKind::commit || line.kind == StepKind::rollback) {
      depth_ -= depth_ > 0 ? 1 : 0;
      add(idiom_.end);
    } else if (line.is_sql) {
      add_sql(line);
    } else if (is_java() && line.kind > StepKind::rollback) {
      add_redis_in_java(line.kind);
    } else {
      remark(concat({line.text.named, line.remark.empty() ? "" : ": ", line.remark}));
    }
  }

  const ChangedCode& code_;
  const Idiom& idiom_;
  std::string key_;
  std::vector<std::string> lines_;
  std::size_t depth_ = 0;
};

std::string routing_in_java(const std::string& key, const Application& application) {
  if (application.broker == "kafka")
    return fmt::format(
        "kafkaTemplate.send(topic, String.valueOf(item.{}()), item);  // the record's key", key);
  if (application.broker != "rocketmq") return "";
  return fmt::format(
      "rocketMQTemplate.syncSendOrderly(topic, item, String.valueOf(item.{}()));\n"
      "@RocketMQMessageListener(consumeMode = ConsumeMode.ORDERLY, ...)",
      key);
}

void set_code(Advice& advice, const Idiom& idiom, std::string code) {
  advice.code = std::move(code);
  advice.language = advice.code.empty() ? "" : idiom.language;
}

}  // namespace

void add_sketch(const ChangedCode& code, const Application& application, Advice& advice) {
  const Idiom* idiom = idiom_of(application);
  if (idiom == nullptr || (code.transactions.empty() && !code.sets_the_level)) return;
  if (advice.id != "partition") {
    set_code(advice, *idiom, Sketcher(code, *idiom).write(application));
  } else if (idiom->framework == Framework::java) {
    set_code(advice, *idiom, routing_in_java(variable_for(code.fix.key, *idiom), application));
  }
}

void add_retry_sketch(const Application& application, Advice& advice) {
  if (const Idiom* idiom = idiom_of(application))
    set_code(advice, *idiom, std::string(idiom->retry));
}

}  // namespace unknot::remedy
