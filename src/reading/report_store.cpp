#include "reading/report_store.hpp"

#include <cstring>
#include <utility>

#include "model/bytes.hpp"

namespace unknot::reading {
namespace {

template <typename Value, typename Type>
concept Is = std::same_as<std::remove_const_t<Value>, Type>;

// Structured bindings name every member, so one that is added to a report does not compile until it
// is added here.

void members(Is<Timestamp> auto& time, auto& visit) {
  auto& [wall, zone, resolution] = time;
  visit(wall, zone, resolution);
}

void members(Is<Record> auto& record, auto& visit) {
  auto& [heap_no, deleted, fields, key, source, rank] = record;
  visit(heap_no, deleted, fields, source, rank);
  if constexpr (requires { key.reset(); }) key.reset();  // It is not decoded yet.
}

void members(Is<Lock> auto& lock, auto& visit) {
  auto& [schema, table, partition, index, space, page, owner, mode, kind, waiting, summarised,
         records, source] = lock;
  visit(schema, table, partition, index, space, page, owner, mode, kind, waiting, summarised,
        records, source);
}

void members(Is<Transaction> auto& transaction, auto& visit) {
  auto& [number, trx_id, thread_id, query_id, active_seconds, operation, tables_in_use,
         lock_structs, row_locks, undo_entries, host, ip, user, statement, as_pasted, statement_cut,
         waits_for, holds, holds_abridged, blocks_from_queue, source] = transaction;
  visit(number, trx_id, thread_id, query_id, active_seconds, operation, tables_in_use, lock_structs,
        row_locks, undo_entries, host, ip, user, statement, as_pasted, statement_cut, waits_for,
        holds, holds_abridged, blocks_from_queue, source);
}

void members(Is<Report> auto& report, auto& visit) {
  auto& [time, victim, transactions, outsiders, layout, mariadb, too_deep, from_error_log,
         has_headings, source, victim_source, text] = report;
  visit(time, victim, transactions, outsiders, layout, mariadb, too_deep, from_error_log,
        has_headings, source, victim_source, text);
}

/// These are kept as they are in memory. A file's name lives as long as the program.
template <typename Value>
concept Plain = Is<Value, std::string_view> || Is<Value, Micros> || Is<Value, bool>;

/// These are mostly small, so they take seven bits to a byte.
template <typename Value>
concept Number = (std::integral<Value> || std::is_enum_v<Value>) && !Plain<Value>;

using Size = std::uint32_t;

class Packer {
 public:
  explicit Packer(std::string& room)
      : room_(room), at_(room.data()), end_(room.data() + room.size()) {
    copy(Size{});
  }

  void operator()(const auto&... values) { (pack(values), ...); }

  /// With their size in front.
  std::string_view finish() {
    const auto size = static_cast<Size>(at_ - room_.data());
    std::memcpy(room_.data(), &size, sizeof size);
    return {room_.data(), size};
  }

 private:
  void copy(const void* bytes, std::size_t size) {
    if (std::cmp_less(end_ - at_, size)) [[unlikely]] {
      const auto used = static_cast<std::size_t>(at_ - room_.data());
      room_.resize(2 * (used + size));
      at_ = room_.data() + used;
      end_ = room_.data() + room_.size();
    }
    at_ = copy_bytes(at_, {static_cast<const char*>(bytes), size});
  }

  void copy(auto value) { copy(&value, sizeof value); }

  template <typename Value>
  void pack(const Value& value) {
    if constexpr (Plain<Value>) {
      copy(value);
    } else if constexpr (Number<Value>) {
      auto rest = static_cast<std::uint64_t>(value);
      for (; rest >= 0x80; rest >>= 7U) copy(static_cast<std::uint8_t>(rest | 0x80U));
      copy(static_cast<std::uint8_t>(rest));
    } else {
      members(value, *this);
    }
  }

  void pack(const Source& source) {
    const bool is_another_file = source.file.data() != file_;
    (*this)(source.line, is_another_file);
    if (is_another_file) pack(source.file);
    file_ = source.file.data();
  }

  void pack(const Field& field) {
    (*this)(field.size, field.null, field.partial);
    copy(field.room.data(), field.size);
  }

  void pack(const std::string& text) {
    pack(text.size());
    if (!text.empty()) copy(text.data(), text.size());
  }

  template <typename Value>
  void pack(const std::optional<Value>& maybe) {
    pack(maybe.has_value());
    if (maybe) pack(*maybe);
  }

  template <typename Item>
  void pack(const std::vector<Item>& items) {
    pack(items.size());
    for (const Item& item : items) pack(item);
  }

  std::string& room_;
  char* at_;
  const char* end_;
  const char* file_ = nullptr;  ///< Of the last source.
};

class Unpacker {
 public:
  explicit Unpacker(const char* bytes) : at_(bytes) {}

  void operator()(auto&... values) { (unpack(values), ...); }

 private:
  template <typename Value>
  Value next() {
    Value value{};
    unpack(value);
    return value;
  }

  template <typename Value>
  void unpack(Value& value) {
    if constexpr (Plain<Value>) {
      std::memcpy(static_cast<void*>(&value), at_, sizeof value);
      at_ += sizeof value;
    } else if constexpr (Number<Value>) {
      std::uint64_t number = static_cast<std::uint8_t>(*at_) & 0x7FU;
      for (unsigned shift = 7; static_cast<std::uint8_t>(*at_++) >= 0x80; shift += 7)
        number |= std::uint64_t{static_cast<std::uint8_t>(*at_) & 0x7FU} << shift;
      value = static_cast<Value>(number);
    } else {
      members(value, *this);
    }
  }

  void unpack(Source& source) {
    unpack(source.line);
    if (next<bool>()) unpack(file_);
    source.file = file_;
  }

  void unpack(Field& field) {
    field = {};
    (*this)(field.size, field.null, field.partial);
    copy_bytes(field.room.data(), {at_, field.size});
    at_ += field.size;
  }

  void unpack(std::string& text) {
    const auto size = next<std::size_t>();
    text.resize(size);
    copy_bytes(text.data(), {at_, size});
    at_ += size;
  }

  template <typename Value>
  void unpack(std::optional<Value>& maybe) {
    if (next<bool>()) {
      unpack(maybe ? *maybe : maybe.emplace());
    } else {
      maybe.reset();
    }
  }

  template <typename Item>
  void unpack(std::vector<Item>& items) {
    items.resize(next<std::size_t>());
    for (Item& item : items) unpack(item);
  }

  const char* at_;
  std::string_view file_;
};

}  // namespace

// Flattened, since a call for each member would cost more than copying it.
[[gnu::flatten]] std::uint64_t ReportStore::put(const Report& report) {
  const std::uint64_t place = spool_.size();
  Packer packer(packed_);
  packer(report);
  spool_.append(packer.finish(), report.source.file);
  return place;
}

Report ReportStore::get(std::uint64_t place) {
  Report report;
  get(place, report);
  return report;
}

[[gnu::flatten]] void ReportStore::get(std::uint64_t place, Report& report) {
  Size size = 0;
  std::memcpy(&size, read(place, sizeof size), sizeof size);
  Unpacker(read(place, size) + sizeof size)(report);
}

/// Up to the end of one of the spool's frames, so that it unpacks each only once.
const char* ReportStore::read(std::uint64_t place, std::size_t size) {
  constexpr std::uint64_t frame = io::Spool::frame_bytes;
  const std::uint64_t end = window_place_ + window_.size();
  if (place < window_place_ || place + size > end) [[unlikely]] {
    const std::size_t kept = place >= window_place_ && place < end ? end - place : 0;
    window_.erase(0, window_.size() - kept);
    window_.resize(std::min((place + size + frame - 1) / frame * frame, spool_.size()) - place);
    window_place_ = place;
    spool_.read(place + kept, std::span(window_).subspan(kept));
  }
  return &window_[place - window_place_];
}

}  // namespace unknot::reading
