#pragma once

// The locks that the server takes on a table's definition. They last until the transaction ends.

#include <optional>
#include <string>
#include <vector>

#include "locking/model.hpp"
#include "model/text.hpp"

namespace unknot::locking {

enum class MetadataMode : unsigned char {
  shared,
  read,
  write,
  upgradable,
  read_only,
  no_write,
  no_read_write,
  exclusive,
};

struct MetadataLock {
  std::string table{};
  MetadataMode mode = MetadataMode::read;
};

/// Takes "SHARED_READ", "MDL_SHARED_READ" and the like.
std::optional<MetadataMode> parse_metadata_mode(std::string_view type);

bool conflict(MetadataMode a, MetadataMode b);

/// Whether `wanted` has to queue behind a request that is itself still waiting.
bool queues_behind(MetadataMode wanted, MetadataMode pending);

/// Whether it is an ALTER TABLE, a LOCK TABLES or the like. For any other that costs one token.
bool changes_schema(std::string_view statement);

/// The database of `table` in `statement`, whose session uses `in_use`. Empty if it is not known.
std::string database_of(std::string_view table, std::string_view statement,
                        std::string_view in_use);

inline bool may_be_one_database(std::string_view a, std::string_view b) {
  return a.empty() || b.empty() || equal_ignoring_case(a, b);
}

/// The strongest that `statement` asks for on each table that it names.
std::vector<MetadataLock> metadata_locks_of(std::string_view statement, const LockModel& model);

}  // namespace unknot::locking
