#include "lab/connection.hpp"

#include <cppconn/driver.h>
#include <cppconn/exception.h>
#include <cppconn/resultset.h>
#include <cppconn/resultset_metadata.h>
#include <cppconn/statement.h>
#include <cppconn/version_info.h>
#include <fmt/core.h>

#include <array>

#include "model/errors.hpp"
#include "model/text.hpp"

// Later connectors give these options other meanings: there sslVerify checks less, not more.
static_assert(MYCPPCONN_DM_MAJOR_VERSION == 1,
              "the TLS options below are those of Connector/C++ 1.1");

namespace unknot::lab {
namespace {

constexpr int connect_seconds = 5;
constexpr int read_seconds = 60;  // It ends the connection, so it is well above any lock wait.
constexpr int tls_error = 2026;

bool means_server_is_gone(int code) {
  constexpr std::array shutdown_or_killed{0, 1053, 1152, 1158, 1159, 1160, 1161, 1317, 1927};
  return (code >= 2000 && code < 3000) || has(shutdown_or_killed, code);
}

std::string describe(const ::sql::SQLException& error) {
  return fmt::format("error {}: {}", error.getErrorCode(), error.what());
}

::sql::ConnectOptionsMap options_for(const MysqlAddress& address, SslMode mode) {
  ::sql::ConnectOptionsMap options;
  options["hostName"] = ::sql::SQLString(address.url());
  options["userName"] = ::sql::SQLString(address.user);
  options["password"] = ::sql::SQLString(address.password);
  options["OPT_CHARSET_NAME"] = ::sql::SQLString("utf8mb4");
  options["characterSetResults"] = ::sql::SQLString("binary");
  options["OPT_LOCAL_INFILE"] = 0;
  options["OPT_CONNECT_TIMEOUT"] = connect_seconds;
  options["OPT_READ_TIMEOUT"] = read_seconds;
  options["OPT_WRITE_TIMEOUT"] = read_seconds;
  if (mode != SslMode::disabled) options["sslEnforce"] = true;
  if (mode >= SslMode::verify_ca) options["sslCA"] = ::sql::SQLString(address.ssl_ca);
  if (mode != SslMode::disabled && !address.ssl_cert.empty()) {
    options["sslCert"] = ::sql::SQLString(address.ssl_cert);
    options["sslKey"] =
        ::sql::SQLString(address.ssl_key.empty() ? address.ssl_cert : address.ssl_key);
  }
  if (mode == SslMode::verify_identity) options["sslVerify"] = true;
  return options;
}

/// Only sslVerify refuses a server without TLS before logging in, but it also refuses certificates
/// that a weaker mode accepts. So ask with it first, as nobody, and see which complaint comes.
bool offers_tls(MysqlAddress address) {
  address.user = address.password = "";
  ::sql::ConnectOptionsMap options = options_for(address, SslMode::required);
  options["sslVerify"] = true;
  try {
    const std::unique_ptr<::sql::Connection> probe(get_driver_instance()->connect(options));
  } catch (const ::sql::SQLException& error) {
    return error.getErrorCode() != tls_error || !contains(error.what(), "does not support");
  }
  return true;
}

}  // namespace

Remark SqlError::about(std::string_view what_was_sent, const std::string& statement) const {
  const std::string_view message = what();
  return {fmt::format("the server refused {} with error {}", what_was_sent, code),
          {UserData::text(std::string(message.substr(message.find(": ") + 2))),
           UserData::sql(statement)}};
}

Connection::Connection(const MysqlAddress& address) {
  SslMode mode = address.tls();
  if (mode == SslMode::preferred && address.url().starts_with("unix:")) mode = SslMode::disabled;
  const std::string no_tls =
      fmt::format("{} offers no TLS, and --ssl-mode asks for it", address.url());
  if (mode >= SslMode::required && !offers_tls(address)) throw ServerError(no_tls);
  try {
    ::sql::ConnectOptionsMap options = options_for(address, mode);
    connection_.reset(get_driver_instance()->connect(options));
  } catch (const ::sql::SQLException& error) {
    throw ServerError(
        fmt::format("cannot connect to MySQL at {}: {}", address.url(), describe(error)));
  }
  if (mode >= SslMode::required) {
    const std::vector<ResultRow> cipher = run("SHOW SESSION STATUS LIKE 'Ssl_cipher'");
    if (cipher.empty() || cipher[0].at(1).value_or("").empty()) throw ServerError(no_tls);
  }
  id_ = to_number<std::uint64_t>(value("SELECT CONNECTION_ID()")).value_or(0);
}

Connection::~Connection() = default;

std::vector<ResultRow> Connection::run(const std::string& statement) {
  try {
    const std::unique_ptr<::sql::Statement> handle(connection_->createStatement());
    std::vector<ResultRow> rows;
    if (!handle->execute(statement)) return rows;
    std::unique_ptr<::sql::ResultSet> results(handle->getResultSet());
    const unsigned columns = results->getMetaData()->getColumnCount();
    while (results->next()) {
      ResultRow& row = rows.emplace_back(columns);
      for (unsigned i = 1; i <= columns; ++i) {
        if (!results->isNull(i)) row[i - 1] = results->getString(i).asStdString();
      }
    }
    // A procedure gives a result for each SELECT, and its error may come after them.
    while (handle->getMoreResults()) results.reset(handle->getResultSet());
    return rows;
  } catch (const ::sql::SQLException& error) {
    if (means_server_is_gone(error.getErrorCode()))
      throw ServerError("the connection to MySQL was lost: " + describe(error));
    throw SqlError(error.getErrorCode(), describe(error));
  }
}

std::string Connection::value(const std::string& query) {
  const std::vector<ResultRow> rows = run(query);
  return rows.empty() ? "" : rows[0].at(0).value_or("");
}

ConnectorThread::ConnectorThread() {
  get_driver_instance()->threadInit();
}

ConnectorThread::~ConnectorThread() {
  get_driver_instance()->threadEnd();
}

}  // namespace unknot::lab
