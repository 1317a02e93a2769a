#include "sql/ddl/reader.hpp"

#include <fmt/core.h>

#include "sql/ddl.hpp"
#include "sql/ddl/hidden.hpp"
#include "sql/ddl/script.hpp"
#include "sql/ddl/statements.hpp"

namespace unknot::sql {
namespace ddl {
namespace {

Warning unfollowed(Tokens statement, std::size_t line, const std::vector<std::string>& problems) {
  constexpr std::size_t shown = 100;
  return {"unfollowed_ddl",
          fmt::format("the schema may differ from the server's, since {}", problems.front()),
          {.line = line},
          shortened(squeezed(text_of(statement).substr(0, 10 * shown)), shown)};
}

Warning assumed_server(std::size_t line) {
  return {"assumed_server",
          "REFERENCES on a column is taken to make no foreign key, here and further on, as on "
          "MySQL 8; MariaDB 10.5 and MySQL 9 make one, so pass --server-version",
          {.line = line}};
}

}  // namespace
}  // namespace ddl

SchemaReader::SchemaReader(std::optional<ServerVersion> stated)
    : store_(std::make_unique<ddl::Store>()), stated_(stated) {}

SchemaReader::~SchemaReader() = default;

SchemaReader::Outcome SchemaReader::read(std::string_view script) {
  if (const auto server = ddl::server_of_dump(script)) dumped_ = server;
  ddl::DdlSession session{.known_server = stated_ ? stated_ : dumped_};
  ddl::Interpreter interpreter(*store_, session);
  ddl::HiddenDdl hidden;
  Outcome outcome;
  ddl::for_each_statement(script, session.known_server, [&](Tokens statement, std::size_t line) {
    try {
      if (interpreter.run(statement)) {
        outcome.has_ddl = true;
      } else {
        hidden.check(statement, *store_, session);
      }
    } catch (const ddl::Unclear& unclear) {
      session.problems.emplace_back(unclear.what());
    }
    if (!session.problems.empty())
      outcome.warnings.push_back(ddl::unfollowed(statement, line, session.problems));
    session.problems.clear();
    if (session.assumed_server && !std::exchange(warned_of_server_, true))
      outcome.warnings.push_back(ddl::assumed_server(line));
  });
  return outcome;
}

Schema SchemaReader::schema() const& {
  return ddl::Store(*store_).schema();
}

Schema SchemaReader::schema() && {
  return std::move(*store_).schema();
}

Schema parse_schema(std::string_view text) {
  SchemaReader reader;
  reader.read(text);
  return std::move(reader).schema();
}

}  // namespace unknot::sql
