#include "parsers/applog/stacks.hpp"

#include <array>

#include "model/text.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_frames = 3;

struct Language {
  std::string_view sign;  ///< Each of its frames has that.
  Regex frame;            ///< With `path`, `line`, `function`, and `text` for what is quoted.
  Regex plumbing;         ///< Drivers, pools, ORMs and the runtime.
  Regex library;          ///< Any other code that is not the application's own.
  bool ends_innermost = false;
};

const auto& languages() {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma)
  static const std::array table{
      Language{
          "at ",
          Regex(
              R"((?m)^\s*at (?:[\w.@-]*+/)*+(?<text>(?<function>[\w.$<>]+)\((?<path>[\w$]+\.(?:java|kt|scala|groovy))(?::(?<line>\d+))?\)))"),
          Regex(
              R"(at (?:[\w.@-]*+/)*+(?:javax?|jakarta|jdk|sun|kotlinx?|scala|reactor|io\.(?:netty|micrometer|opentelemetry|seata|quarkus|micronaut))"
              R"(|net\.(?:sf|ttddyy)|org\.(?:springframework|mybatis|apache|mariadb|hibernate|jooq|jdbi|aspectj|eclipse|jboss))"
              R"(|com\.(?:sun|mysql|p6spy|zaxxer|baomidou|mchange|alibaba\.druid|github\.pagehelper))\.|\$\$)"
              R"(|(?:Interceptor|Proxy|Invoker|Executor(?:Impl)?|Filter|Context|SqlSession|Aspect)\.(?:java|kt))"),
          Regex("(*FAIL)")},
      Language{
          "File \"",
          Regex(
              R"re((?m)^[ |]+File "(?<text>(?<path>[^"\n]+)", line (?<line>\d+))(?:, in (?<function>\S+))?)re"),
          Regex(
              R"("<|/lib/python[\d.]+/(?!\w+-packages)|/(?:django/(?!contrib)|sqlalchemy/|MySQLdb/|pymysql/|mysql/|aiomysql/|asyncmy/|peewee\.py)"
              R"(|asgiref/|celery/|flask/|werkzeug/|starlette/|fastapi/|gunicorn/|rest_framework/|sentry_sdk/|oslo_db/))"),
          Regex("-packages/"), true},
      Language{
          ".rb:",
          Regex(
              R"((?m)^(?:\[[^\]\n]*\] )*\s*(?:from )?(?:[\w-]+ \([\w.]+\) )?(?<text>(?<path>[\w./@+-]+\.rb):(?<line>\d+)):in [`'](?:(?:block|rescue|ensure)[^'\n]*? in )?(?<function>[^'\n]*))"),
          Regex(
              R"((?:^|[\s/])(?:mysql2|trilogy|rack|puma|sidekiq|railties|action(?:pack|view)|active(?:record|support|model|job))(?:[ /]|-\d))"
              R"(|(?:^|\s|/lib/|_ruby/)(?:active_(?:record|support|model|job)|action_\w+|arel)/|/lib/ruby/\d)"),
          Regex(R"(/gems/|/lib/ruby/|\) lib/|-\d+\.\d[\w.]*/)")},
      Language{
          ".php(", Regex(R"((?m)^#\d+ (?<text>(?<path>[^\n(]+\.php)\((?<line>\d+)\)):)"),
          Regex(
              R"(/(?:vendor/(?:laravel|illuminate|doctrine|symfony|cakephp|yiisoft)|Illuminate|Doctrine|Symfony|rdbms)/|wpdb\.php)"),
          Regex("/vendor/")},
      Language{
          "s:",
          Regex(
              R"((?m)^ +at (?:async )?(?:(?<function>[^\n(]+) \()?(?:file://)?(?<text>(?<path>[^\s()]+\.[cm]?[jt]s):(?<line>\d+)):\d)"),
          Regex(
              R"(node:|node_modules/(?:sequelize|@sequelize|mysql2?|mariadb|typeorm|knex|objection|@prisma|@mikro-orm|drizzle-orm|express|koa|@nestjs|retry-as-promised|bluebird)/)"),
          Regex("node_modules/")},
      Language{
          ".go:",
          Regex(
              R"((?m)^(?:[^\s(]*/)?(?<function>[^\s/]+?)(?:\([^()\n]*\))?\n\t(?<text>(?<path>[^\s]+\.go):(?<line>\d+)))"),
          Regex(
              R"(/go[\d.]*/src/(?:runtime|database|net|testing)/|gorm\.io/|jinzhu/gorm|go-sql-driver/|jmoiron/|entgo\.io/|gin-gonic/)"),
          Regex("/pkg/mod/|/vendor/")},
      Language{
          ":line ",
          Regex(
              R"((?m)^\s*at (?<function>[^\n(]+)\([^\n]*?\) in (?<text>(?<path>[^\n]+?):line (?<line>\d+)))"),
          Regex(R"(at (?:System|Microsoft|MySqlConnector|MySql|Dapper|Pomelo|NHibernate)\.)"),
          Regex("(*FAIL)")},
  };
  // NOLINTEND(bugprone-suspicious-missing-comma)
  return table;
}

struct Frame {
  CodeLine line;
  std::string_view text;
  bool is_of_a_library;
};

/// Python prints each exception of a chain with a stack of its own. The deadlock's is the last that
/// ends in its words.
std::string_view traceback_of_the_deadlock(std::string_view text) {
  const std::size_t start = text.rfind("Traceback (most recent", text.rfind("Deadlock found"));
  if (start == std::string_view::npos) return text;
  return text.substr(start, text.find("Traceback (most recent", start + 1) - start);
}

std::vector<Frame> frames_in(std::string_view text, const Language& language) {
  constexpr std::size_t max_read = 400;
  if (language.ends_innermost) text = traceback_of_the_deadlock(text);
  std::vector<Frame> frames;
  for (auto match = language.frame.search(text); match && frames.size() < max_read;
       match = language.frame.search(text, match->end)) {
    const std::string_view whole = text.substr(match->begin, match->end - match->begin);
    if (language.plumbing.found_in(whole)) continue;
    frames.push_back(
        {{std::string((*match)["path"]), to_number<std::size_t>((*match)["line"]).value_or(0),
          std::string((*match)["function"])},
         (*match)["text"],
         language.library.found_in(whole)});
  }
  if (language.ends_innermost) std::ranges::reverse(frames);
  return frames;
}

/// The last place is kept for the application, if libraries have the others.
Stack chosen_from(const std::vector<Frame>& frames) {
  const auto own = std::ranges::find(frames, false, &Frame::is_of_a_library);
  Stack stack{.own = replace_all((own != frames.end() ? *own : frames[0]).text, "\", line ", ":")};
  for (auto frame = frames.begin(); frame != frames.end() && stack.frames.size() < max_frames;
       ++frame) {
    const bool must_wait =
        stack.frames.size() + 1 == max_frames && own != frames.end() && frame < own;
    if (!must_wait &&
        std::ranges::find(stack.frames, frame->line.path, &CodeLine::path) == stack.frames.end())
      stack.frames.push_back(frame->line);
  }
  return stack;
}

std::shared_ptr<const CallSite> site_by(const Regex& pattern, std::string_view text) {
  const std::optional<Match> match = pattern.search(text);
  if (!match) return nullptr;
  return std::make_shared<const CallSite>(
      CallSite{.lines = {{std::string((*match)["path"]),
                          to_number<std::size_t>((*match)["line"]).value_or(0),
                          std::string((*match)["function"])}}});
}

}  // namespace

Stack stack_in(std::string_view text) {
  for (const Language& language : languages()) {
    if (!contains(text, language.sign)) continue;
    if (const std::vector<Frame> frames = frames_in(text, language); !frames.empty())
      return chosen_from(frames);
  }
  return {};
}

std::shared_ptr<const CallSite> site_after_arrow(std::string_view text) {
  static const Regex arrow(
      R"((?m)(?:^|\s)↳ (?:[\w-]+ \([\w.]+\) )?(?<path>\S+?):(?<line>\d+)(?::in [`'](?:(?:block|rescue|ensure)[^'\n]*? in )?(?<function>[^'\n]*)')?\s*$)");
  return contains(text, "↳ ") ? site_by(arrow, text) : nullptr;
}

std::shared_ptr<const CallSite> site_of_gorm(std::string_view text) {
  static const Regex place(R"((?<path>[^\s(]+\.go):(?<line>\d+))");
  return site_by(place, text.substr(0, text.find('\n')));
}

std::string mapper_id_in(std::string_view prefix) {
  static const Regex logger(
      R"((?<![\w.$])(?:[\w$]+\.)*(?<class>[A-Z][\w$]*)\.(?<id>[a-z][\w$!]*)[\]\s]*[-:]?\s*$)");
  const std::optional<Match> match = logger.search(prefix);
  if (!match || (*match)["id"] == "debug") return "";
  // Spring cuts a long name down to its initials.
  return (*match)["class"].size() == 1 ? std::string((*match)["id"])
                                       : concat({(*match)["class"], ".", (*match)["id"]});
}

}  // namespace unknot::parsers
