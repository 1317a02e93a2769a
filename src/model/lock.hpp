#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace unknot {

enum class LockMode { shared, exclusive, intention_shared, intention_exclusive, auto_inc };
enum class LockKind { record, gap, next_key, insert_intention, table };

std::string_view name_of(LockMode mode);
std::string_view name_of(LockKind kind);

/// One field of an index record, as dumped.
struct Field {
  std::array<char, 30> room{};  ///< InnoDB prints no more.
  std::uint8_t size = 0;
  bool null = false;
  bool partial = false;  ///< It is longer than that, or a paste has left it out.

  [[nodiscard]] std::string_view bytes() const { return {room.data(), size}; }
  bool operator==(const Field&) const = default;
};

/// One decoded column of an index record.
struct KeyPart {
  std::string column{};                ///< Empty if nothing names it.
  std::optional<std::string> value{};  ///< As SQL prints it; absent for NULL.
  bool quoted = false;                 ///< Whether SQL would put the value in quotes.
  bool partial = false;
  bool prefix = false;  ///< The index has only the start of the column.

  bool operator==(const KeyPart&) const = default;
};

struct Key {
  std::vector<KeyPart> parts{};  ///< The index's own columns.
  std::vector<KeyPart> rest{};   ///< The primary key after a secondary index; else the row.
  bool guessed = false;          ///< Read without the table's definition.
};

/// The last write of a row, as its clustered record tells it.
struct Writer {
  std::uint64_t trx_id = 0;
  bool inserted = false;
};

struct Record {
  static constexpr std::uint32_t supremum = 1;  ///< The heap number of the end of a page.

  std::uint32_t heap_no = 0;
  bool deleted = false;
  std::vector<Field> fields{};
  std::shared_ptr<const Key> key{};  ///< What one transaction holds another often waits for.
  Source source{};
  std::uint32_t rank = 0;  ///< Among the report's records, by key and from 1; 0 if not worked out.

  /// Its key, to be changed: a copy that no other record shares, or a new one.
  Key& own_key();

  /// The number of fields before the transaction id and the roll pointer, if it has those.
  [[nodiscard]] std::optional<std::size_t> clustered_key_size() const;
  [[nodiscard]] std::optional<Writer> writer() const;
};

struct Lock {
  std::optional<std::string> schema{};
  std::string table{};
  std::optional<std::string> partition{};
  std::optional<std::string> index{};
  std::uint64_t space = 0;
  std::uint64_t page = 0;
  std::string owner{};  ///< The `trx id` on the lock's line.
  LockMode mode = LockMode::exclusive;
  LockKind kind = LockKind::next_key;
  bool waiting = false;
  bool summarised = false;  ///< As pt-deadlock-logger keeps it: its kind and place are not known.
  std::vector<Record> records{};  ///< All on one page; one for an awaited lock; none if not dumped.
  Source source{};

  [[nodiscard]] const Record* record() const { return records.empty() ? nullptr : records.data(); }
  [[nodiscard]] const Key* key() const;
  [[nodiscard]] bool on_supremum() const;
  [[nodiscard]] bool on_clustered_index() const;
};

/// "exclusive record", "insert intention", ...
std::string describe_kind(const Lock& lock);

/// Whether `other` covers the record or table of `wanted`. Where a report dumps no records, one
/// page is as near as it can tell.
bool same_target(const Lock& wanted, const Lock& other);

struct LockType {
  LockMode mode = LockMode::exclusive;
  LockKind kind = LockKind::record;

  bool operator==(const LockType&) const = default;
};

/// InnoDB's conflict table, for two transactions' locks on one target. There is no other.
bool must_wait(LockType wanted, LockType other);

/// The same for locks of a report.
bool must_wait(const Lock& wanted, const Lock& other);

inline bool blocks(const Lock& other, const Lock& wanted) {
  return same_target(wanted, other) && must_wait(wanted, other);
}

}  // namespace unknot
