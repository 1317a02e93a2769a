// From a statement to its line of code: by the logs, and by the source.

#include <fmt/core.h>

#include <filesystem>

#include "locating/locator.hpp"
#include "locating/tags.hpp"
#include "parsers/applog/stacks.hpp"
#include "support/json.hpp"

namespace unknot::test {
namespace {

using Files = std::initializer_list<std::pair<std::string, std::string>>;

std::string tree_of(const std::string& name, Files files) {
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(
        std::filesystem::path(scratch(name) + "/" + path).parent_path());
    write_scratch(concat({name, "/", path}), text);
  }
  return scratch(name);
}

/// Without the folder.
std::string place_in(const std::string& tree, std::string_view statement) {
  return replace_all(to_string(locating::Locator({tree}, false).site_of(statement)), tree + "/",
                     "");
}

std::string logged_site(const std::string& log, std::string_view statement) {
  locating::Locator locator({}, false);
  for (const AppLog& part : parsers::read_string(log, "test.log").logs) locator.learn(part);
  const CallSite site = locator.site_of(statement);
  return concat({name_of(site.basis), " ", to_string(site)});
}

std::string frames_of(std::string_view stack) {
  return to_string(CallSite{.lines = parsers::stack_in(stack).frames});
}

constexpr std::string_view take = "UPDATE stock SET qty = qty - 3 WHERE sku = 'a' AND qty >= 3";

TEST_SUITE_BEGIN("code");

TEST_CASE("a stack gives the frames past the driver and the ORM") {
  CHECK(frames_of(
            "\tat com.mysql.cj.jdbc.StatementImpl.execute(StatementImpl.java:1)\n"
            "\tat java.base/java.lang.reflect.Method.invoke(Method.java:568)\n"
            "\tat com.shop.AuditInterceptor.intercept(AuditInterceptor.java:9)\n"
            "\tat com.shop.Stock.take(Stock.java:42)\n\tat com.shop.Stock.takeAll(Stock.java:30)\n"
            "\tat com.shop.Cart$$SpringCGLIB$$0.pay(<generated>)\n\tat "
            "com.shop.Cart.pay(Cart.kt:7)") ==
        "at Stock.java:42 (Stock.take), from Cart.kt:7 (Cart.pay)");
  CHECK(
      frames_of(
          "Traceback (most recent call last):\n  File \"/srv/other.py\", line 1, in f\nKeyError\n\n"
          "Traceback (most recent call last):\n  File \"/srv/views.py\", line 36, in pay\n"
          "  File \"/v/site-packages/cart/api.py\", line 3, in go\n"
          "  File \"/v/site-packages/cart/models.py\", line 5, in save\n"
          "  File \"/v/site-packages/cart/base.py\", line 8, in save\n"
          "  File \"/v/site-packages/django/db/models/query.py\", line 581, in create\n"
          "OperationalError: (1213, 'Deadlock found when')\n\n"
          "Traceback (most recent call last):\n  File \"/srv/handler.py\", line 2, in "
          "g\nValueError") ==
      "at /v/site-packages/cart/base.py:8 (save), from /v/site-packages/cart/models.py:5 (save), "
      "from /srv/views.py:36 (pay)");
  CHECK(frames_of("\nmysql2/client.rb:131:in `_query'\nactiverecord (7.1.0) "
                  "lib/active_record/base.rb:1:in `save'\n"
                  "/gems/activerecord-7.1.0/lib/active_record/x.rb:2:in "
                  "`y'\napp/models/post.rb:12:in 'block in Post#publish'") ==
        "at app/models/post.rb:12 (Post#publish)");
  CHECK(frames_of("#0 /srv/vendor/laravel/Connection.php(526): PDOStatement->execute()\n#1 "
                  "/srv/app/Stock.php(7): Builder->update()") == "at /srv/app/Stock.php:7");
  CHECK(frames_of("    at Query.run (/srv/node_modules/sequelize/lib/query.js:52:25)\n    at async "
                  "pay (/srv/orders.ts:19:57)\n"
                  "    at async /srv/main.js:4:1") ==
        "at /srv/orders.ts:19 (pay), from /srv/main.js:4");
  CHECK(frames_of("gorm.io/gorm.(*DB).Exec(0xc0)\n\t/go/pkg/mod/gorm.io/gorm@v1/api.go:9 +0x1\n"
                  "example.com/shop/store.(*Store).Take(0xc0, {0x1, 0x2})\n\t/src/store/take.go:56 "
                  "+0x2f") == "at /src/store/take.go:56 ((*Store).Take)");
  CHECK(frames_of("   at MySqlConnector.Core.ResultSet.Read() in /_/src/ResultSet.cs:line 50\n"
                  "   at Shop.Orders.Cart.Pay(Int32 id) in C:\\src\\Cart.cs:line 42") ==
        "at C:\\src\\Cart.cs:42 (Cart.Pay)");
}

TEST_CASE("a comment names the code, and other words do not pass for that") {
  for (const auto& [comment, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"action='create',application='Shop',controller='line_items'",
            "in LineItemsController#create"},
           {"application:Shop,controller:orders,action:ship,line:/app/models/order.rb:12:in `ship'",
            "in OrdersController#ship, at /app/models/order.rb:12"},
           {"job='ShipJob',source_location='app%2Fjobs%2Fship_job.rb%3A7'",
            "in ShipJob, at app/jobs/ship_job.rb:7"},
           {"controller='checkout',framework='django%3A4.2',route='cart/'", "in checkout"},
           {" update for com.shop.Order ", "in Order (update)"},
           {" WatchedItemStore::addWatch Alice ", "in WatchedItemStore::addWatch"},
           {" for Alice Smith, alice@example.com ", ""},
           {"traceparent='00-0af7-b7ad-01'", ""},
           {"+ MAX_EXECUTION_TIME(5) ", ""}})
    CHECK(to_string(locating::site_in_comments(fmt::format("DELETE FROM t /*{}*/", comment))) ==
          expected);
  CHECK(locating::site_in_comments("DELETE FROM t WHERE a = '/* Not::code */'").empty());
}

TEST_CASE("a logged call site is certain only for its own run") {
  const auto rails = [](std::string_view request, std::string_view text) {
    return fmt::format(
        "D, [2025-03-04T10:15:02.001 #7] DEBUG -- : [{}000000-0000-4000-8000-000000000001]   {}\n",
        request, text);
  };
  const std::string log = rails("aa", "Post Destroy (1.0ms)  DELETE FROM `posts` WHERE `id` = 1") +
                          rails("bb", "Post Destroy (1.0ms)  DELETE FROM `posts` WHERE `id` = 2") +
                          rails("aa", "↳ app/a.rb:1:in `one'") +
                          rails("bb", "↳ app/a.rb:2:in `one'");
  CHECK(logged_site(log, "delete from posts where id=1") == "logged at app/a.rb:1 (one)");
  CHECK(logged_site(log, "delete from posts where id=2") == "logged at app/a.rb:2 (one)");
  CHECK(logged_site(log, "delete from posts where id=3") ==
        "inferred at app/a.rb:1 (one), or at app/a.rb:2");
  CHECK(logged_site(log, "delete from users where id=1") == "unknown ");
}

TEST_CASE("MyBatis, GORM and p6spy tell it in their own ways") {
  constexpr std::string_view sent = "DELETE FROM t WHERE id = 7";
  constexpr std::string_view prefix =
      "2025-03-04 10:15:02.113 DEBUG 1 --- [exec-1] c.s.m.OrderMapper.drop  : ";
  CHECK(logged_site(concat({prefix, "==>  Preparing: DELETE FROM t WHERE id = ?\n", prefix,
                            "==> Parameters: 7(Long)\n"}),
                    sent) == "logged in OrderMapper.drop");
  CHECK(
      logged_site(concat({"2025/03/04 10:15:02 /app/store.go:56\n[2.350ms] [rows:1] ", sent, "\n"}),
                  sent) == "logged at /app/store.go:56");
  CHECK(logged_site(concat({"1741054502113|1|statement|connection0|", sent,
                            "\njava.lang.Exception\n\tat "
                            "com.p6spy.engine.common.P6LogQuery.doLog(P6LogQuery.java:1)\n\tat "
                            "com.shop.Dao.drop(Dao.java:5)\n"}),
                    sent) == "logged at Dao.java:5 (Dao.drop)");
}

TEST_CASE("a statement is found however a language spells its strings") {
  int number = 0;
  for (const auto& [file, text] : Files{
           {"Dao.java",
            "\n@Update({\"update stock set qty = qty - #{n}\",\n  \"where sku = #{sku} and qty "
            ">= #{n}\"})"},
           {"Dao.java",
            "\nrun(\"UPDATE \" + prefix(db) + \"stock SET qty = qty - ? \" // why\n + \"WHERE "
            "sku = '\" + sku + \"' AND qty >= ?\");"},
           {"Dao.java",
            "\nnew StringBuilder(\"UPDATE stock SET qty = qty - :n\")\n.append(\" WHERE sku = "
            ":sku AND qty >= :n\");"},
           {"Dao.kt",
            "\nval q = \"\"\"\n  UPDATE stock\n  SET qty = qty - ${n}\n  WHERE sku = ? AND qty "
            ">= $n\"\"\""},
           {"dao.py",
            "\nrun(f'UPDATE {table} SET qty = qty - %(n)s '\n    'WHERE sku = %s AND qty >= "
            "%(n)s', values)"},
           {"dao.rb",
            "\nrun(<<~SQL.squish)\n  UPDATE `stock` SET qty = qty - #{n}\n  WHERE sku = "
            "#{quote(sku)} AND qty >= ?\nSQL"},
           {"Dao.php",
            "\n$db->run('UPDATE stock SET qty = qty - ' . (int) $n . \" WHERE sku = '$sku' AND "
            "qty >= $n\");"},
           {"dao.lua", "\nrun(\"UPDATE sto%u SET qty = qty - %d WHERE sku = ? AND qty >= ?\")"},
           {"db.php",
            "\n$db->run(\"UPDATE $db->stock SET qty = qty - %d WHERE `sku` = %s AND qty >= %d\");"},
           {"dao.ts",
            "\nawait run(`UPDATE stock SET qty = qty - ${n}\n WHERE sku = $1 AND qty >= ?`)"},
           {"Dao.cs",
            "\nRun(@\"UPDATE stock SET qty = qty - @n WHERE sku = @sku AND qty >= @n\");"},
           {"queries.sql",
            "SELECT 1; -- name: take\nUPDATE stock SET qty = qty - ? WHERE sku = ? AND qty >= "
            "?;"}}) {
    CHECK_MESSAGE(place_in(tree_of(fmt::format("spelling{}", ++number), {{file, text}}), take) ==
                      "at " + file + ":2",
                  text);
  }
}

TEST_CASE("a mapper's dynamic parts may be there or not") {
  const std::string tree = tree_of("mapper", {{"m.xml", R"(<mapper namespace="com.shop.StockMapper">
    <sql id="by">sku = #{sku,jdbcType=VARCHAR}</sql>
    <update id="take">update stock <set><if test="a">qty = qty - #{n},</if><if test="b">seen = now()</if></set>
      <where><include refid="by"/><if test="n > 0"><![CDATA[ and qty >= #{n} ]]></if></where></update>
    <delete id="a">delete from ${prefix}STOCK where sku = #{s}</delete><delete id="b">delete from ${prefix}cart where sku = #{s}</delete><insert id="add">insert into stock (sku, qty) values <foreach separator=",">(#{i.sku}, #{i.n})</foreach></insert>
    </mapper>)"}});
  CHECK(place_in(tree, take) == "in StockMapper.take, at m.xml:3");
  CHECK(place_in(tree, "update stock set seen = now() where sku = 'b'") ==
        "in StockMapper.take, at m.xml:3");
  CHECK(place_in(tree, "INSERT INTO stock (sku, qty) VALUES ('a', -1), ('b', NULL)") ==
        "in StockMapper.add, at m.xml:5");
  CHECK(place_in(tree, "delete from my_stock where sku = 'b'") == "in StockMapper.a, at m.xml:5");
  CHECK(place_in(tree, "delete from other where sku = 'b'").empty());
  CHECK(place_in(tree, "update stock set price = 1 where sku = 'b'").empty());
}

TEST_CASE("a method that a comment names is found where it is defined") {
  const std::string tree = tree_of(
      "methods", {{"app/line_items_controller.rb", "class C\n  def create_all\n  def create\n"}});
  CHECK(place_in(tree, "DELETE FROM t /*action='create',controller='line_items'*/") ==
        "in LineItemsController#create, at app/line_items_controller.rb:3");
}

TEST_CASE("what is ignored, vendored, commented out or merely alike is no place") {
  const std::string code = fmt::format("run(\"{}\")\n", take);
  const std::string tree =
      tree_of("ignored", {{".gitignore", "out/\n*.gen.py\n!kept.gen.py\n/lib/**/old\n"},
                          {"out/a.py", code},
                          {"x/b.gen.py", code},
                          {"x/kept.gen.py", code},
                          {"lib/a/b/old/c.py", code},
                          {"node_modules/d.js", code},
                          {"e.py", "# " + code},
                          {"f.py", std::string(1, '\0') + code},
                          {"tests/g.py", code},
                          {"h.py", replace_all(code, "qty - 3", "qty + 3")},
                          {"i.py", replace_all(code, "stock", "stocks")},
                          {"j.py", replace_all(code, "'a'", "'b'")},
                          {"k.py", "run('UPDATE ' + table + ' SET ' + rest)"},
                          {"z.py", "\n" + code}});
  CHECK(place_in(tree, take) == "at x/kept.gen.py:1, or at z.py:2");
  CHECK(place_in(tree, replace_all(take, "'a'", "'c'")).empty());
}

TEST_CASE("each command and format leads to the code") {
  const std::string inputs =
      " samples/box-office/logs --schema samples/box-office/schema.sql --source samples/box-office";
  const std::string snacks = "samples/box-office/app.py:35";
  for (const char* format : {"text", "markdown", "html"}) {
    CHECK_SAYS(output_of(concat({"unknot analyze --format ", format, inputs})), snacks);
    CHECK_SAYS(output_of(concat({"unknot lint --format ", format, inputs}), 1), snacks);
    CHECK_SAYS(output_of(concat({"unknot plan --no-verify --format ", format, inputs})), snacks);
  }
  const json plan = json::parse(output_of("unknot plan --no-verify --format json" + inputs));
  CHECK(plan["changes"].back()["code"] == json::array({snacks}));
  check_schema({plan}, "plan");
  check_schema({json::parse(output_of("unknot analyze --format json" + inputs))}, "analyze");
  check_schema({json::parse(output_of("unknot lint --format json" + inputs, 1))}, "lint");
  for (const json& result : json::parse(output_of("unknot lint --format sarif" + inputs, 1))
                                .at("runs")
                                .at(0)
                                .value("results", json()))
    CHECK(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] ==
          "samples/box-office/app.py");
  CHECK(xpath(output_of("unknot analyze --format junit" + inputs), "string(//testcase[1]/@file)") ==
        "samples/box-office/app.py");
  CHECK_SAYS(
      output_of("unknot analyze samples/sms-callback/innodb.log --source samples/box-office"),
      "no statement like it is in the source");
  check_refused("unknot analyze samples/sms-callback --source README.md", "is not a folder");
}

TEST_CASE("a logged path becomes the checkout's, and a home directory can be hidden") {
  const std::string tree = tree_of(
      "checkout",
      {{"src/com/shop/Dao.java", ""}, {"src/com/other/Dao.java", ""}, {"shop/models.py", ""}});
  const locating::SourceIndex index({tree});
  const auto resolved = [&](CodeLine line) {
    index.resolve(line);
    return replace_all(line.path, tree + "/", "");
  };
  CHECK(resolved({"Dao.java", 5, "com.shop.Dao.drop"}) == "src/com/shop/Dao.java");
  CHECK(resolved({"/srv/release-7/shop/models.py"}) == "shop/models.py");
  CHECK(resolved({"/v/site-packages/cart/models.py"}) == "/v/site-packages/cart/models.py");
  CHECK(without_home("/home/zq/app/a.py") == "~/app/a.py");
  CHECK(without_home(R"(C:\Users\zq\a.cs)") == R"(C:~\a.cs)");
  const std::string log =
      write_scratch("home.log", replace_all(read("tests/data/servers/two_tables/mysql-8.4.log"),
                                            "\nUPDATE ", "\nUPDATE /*file='/home/zq/a.py:3'*/ "));
  const std::string report = output_of("unknot analyze --redact -v " + log);
  CHECK_SAYS(report, "~/a.py:3");
  CHECK_OMITS(report, "zq");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
