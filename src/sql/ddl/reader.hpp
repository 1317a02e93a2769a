#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "model/evidence.hpp"
#include "model/schema.hpp"
#include "model/server.hpp"

namespace unknot::sql {
namespace ddl {
class Store;
}

/// Applies scripts of DDL one after another, as a server would; but a second CREATE of something
/// replaces the first.
class SchemaReader {
 public:
  struct Outcome {
    bool has_ddl = false;
    std::vector<Warning> warnings{};  ///< Their sources have a line, and no file.
  };

  /// If no server is stated, it is the one that the latest dump names.
  explicit SchemaReader(std::optional<ServerVersion> stated = {});
  SchemaReader(const SchemaReader&) = delete;
  SchemaReader& operator=(const SchemaReader&) = delete;
  ~SchemaReader();

  /// Takes a dump, a migration, or SHOW CREATE as the client prints it. Never fails.
  Outcome read(std::string_view script);

  [[nodiscard]] Schema schema() const&;
  Schema schema() &&;

 private:
  std::unique_ptr<ddl::Store> store_;
  std::optional<ServerVersion> stated_;
  std::optional<ServerVersion> dumped_;
  bool warned_of_server_ = false;
};

}  // namespace unknot::sql
