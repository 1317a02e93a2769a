#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "lab/address.hpp"
#include "model/remark.hpp"

namespace sql {
class Connection;
}

namespace unknot::lab {

/// The server refused a statement; the connection is still good.
struct SqlError : std::runtime_error {
  SqlError(int number, const std::string& text) : std::runtime_error(text), code(number) {}

  /// The server's own words may quote a value.
  [[nodiscard]] Remark about(std::string_view what_was_sent, const std::string& statement) const;

  int code;
};

using ResultRow = std::vector<std::optional<std::string>>;

/// The only code that sees MySQL Connector/C++. It works around that library's traps:
///  - its commit() hides failures, so COMMIT and ROLLBACK are sent like any statement;
///  - it ignores an SSL mode and falls back to plain text, so TLS is checked before and after;
///  - LOAD DATA LOCAL is on, and there are no timeouts, unless it is told otherwise;
///  - it forces REPEATABLE READ, so callers always set the level that they want.
class Connection {
 public:
  /// Throws ServerError.
  explicit Connection(const MysqlAddress& address);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// The rows, as the bytes that are stored. Throws SqlError, or ServerError if the server is gone.
  std::vector<ResultRow> run(const std::string& statement);
  /// The first column of the first row; empty if there is none.
  std::string value(const std::string& query);

  [[nodiscard]] std::uint64_t id() const { return id_; }

 private:
  std::unique_ptr<::sql::Connection> connection_;
  std::uint64_t id_ = 0;
};

/// Every thread but the first needs one while it uses connections.
class ConnectorThread {
 public:
  ConnectorThread();
  ConnectorThread(const ConnectorThread&) = delete;
  ConnectorThread& operator=(const ConnectorThread&) = delete;
  ~ConnectorThread();
};

}  // namespace unknot::lab
