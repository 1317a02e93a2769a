#include "reading/report_store.hpp"

#include <cstring>

namespace unknot::reading {
namespace {

// Structured bindings name every member, so one that is added to a report does not compile until it
// is added here.

void members(Field& field, auto& visit) {
  auto& [bytes, null, partial] = field;
  visit(bytes, null, partial);
}

void members(Record& record, auto& visit) {
  auto& [heap_no, deleted, fields, key_not_yet_decoded, source, rank_not_yet_known] = record;
  visit(heap_no, deleted, fields, source);
}

void members(Lock& lock, auto& visit) {
  auto& [schema, table, partition, index, space, page, owner, mode, kind, waiting, summarised,
         records, source] = lock;
  visit(schema, table, partition, index, space, page, owner, mode, kind, waiting, summarised,
        records, source);
}

void members(Transaction& transaction, auto& visit) {
  auto& [number, trx_id, thread_id, query_id, active_seconds, operation, tables_in_use,
         lock_structs, row_locks, undo_entries, host, ip, user, statement, statement_cut, waits_for,
         holds, blocks_from_queue, source] = transaction;
  visit(number, trx_id, thread_id, query_id, active_seconds, operation, tables_in_use, lock_structs,
        row_locks, undo_entries, host, ip, user, statement, statement_cut, waits_for, holds,
        blocks_from_queue, source);
}

void members(Report& report, auto& visit) {
  auto& [time, victim, transactions, outsiders, layout, mariadb, too_deep, from_error_log,
         has_headings, source, victim_source, text] = report;
  visit(time, victim, transactions, outsiders, layout, mariadb, too_deep, from_error_log,
        has_headings, source, victim_source, text);
}

/// A Source is among these: its file's name lives as long as the program.
template <typename Value>
concept Plain = std::is_trivially_copyable_v<Value>;

using Size = std::uint32_t;

class Packer {
 public:
  explicit Packer(std::string& room) : room_(room) {}

  void operator()(auto&... values) { (pack(values), ...); }

  /// With their size in front.
  std::string_view finish() {
    const auto size = static_cast<Size>(used_);
    std::memcpy(room_.data(), &size, sizeof size);
    return std::string_view(room_).substr(0, used_);
  }

 private:
  void copy(const void* bytes, std::size_t size) {
    if (used_ + size > room_.size()) [[unlikely]]
      room_.resize(2 * (used_ + size));
    std::memcpy(room_.data() + used_, bytes, size);
    used_ += size;
  }

  template <typename Value>
  void pack(Value& value) {
    if constexpr (Plain<Value>) {
      copy(&value, sizeof value);
    } else if constexpr (requires { value.has_value(); }) {
      bool present = value.has_value();
      pack(present);
      if (present) pack(*value);
    } else if constexpr (requires { value.size(); }) {
      auto size = static_cast<Size>(value.size());
      pack(size);
      pack_items(value);
    } else {
      members(value, *this);
    }
  }

  void pack_items(std::string& text) {
    if (!text.empty()) copy(text.data(), text.size());
  }

  void pack_items(auto& items) {
    for (auto& item : items) pack(item);
  }

  std::string& room_;
  std::size_t used_ = sizeof(Size);
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (unpack(values), ...); }

  template <Plain Value>
  Value next() {
    Value value{};
    unpack(value);
    return value;
  }

 private:
  template <typename Value>
  void unpack(Value& value) {
    if constexpr (Plain<Value>) {
      std::memcpy(static_cast<void*>(&value), rest_.data(), sizeof value);
      rest_.remove_prefix(sizeof value);
    } else if constexpr (requires { value.has_value(); }) {
      if (next<bool>()) unpack(value.emplace());
    } else if constexpr (requires { value.size(); }) {
      unpack_items(value, next<Size>());
    } else {
      members(value, *this);
    }
  }

  void unpack_items(std::string& text, Size size) {
    if (size > 0) text.append(rest_.data(), size);
    rest_.remove_prefix(size);
  }

  void unpack_items(auto& items, Size size) {
    items.resize(size);
    for (auto& item : items) unpack(item);
  }

  std::string_view rest_;
};

}  // namespace

// Flattened, since a call for each member would cost more than copying it.
[[gnu::flatten]] std::uint64_t ReportStore::put(Report report) {
  const std::uint64_t place = spool_.size();
  Packer packer(packed_);
  packer(report);
  spool_.append(packer.finish(), report.source.file);
  return place;
}

[[gnu::flatten]] Report ReportStore::get(std::uint64_t place) {
  const auto size = Unpacker(read(place, sizeof(Size))).next<Size>();
  Report report;
  Unpacker(read(place, size).substr(sizeof size))(report);
  return report;
}

std::string_view ReportStore::read(std::uint64_t place, std::size_t size) {
  constexpr std::size_t usual_size = std::size_t{64} * 1024;
  if (place < window_place_ || place + size > window_place_ + window_.size()) {
    window_place_ = place;
    window_.resize(std::min<std::uint64_t>(std::max(size, usual_size), spool_.size() - place));
    spool_.read(place, window_);
  }
  return std::string_view(window_).substr(place - window_place_);
}

}  // namespace unknot::reading
