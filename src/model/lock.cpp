#include "model/lock.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace unknot {
namespace {

bool table_modes_conflict(LockMode a, LockMode b) {
  using enum LockMode;
  if (a == exclusive || b == exclusive) return true;
  if (a == shared) return b == intention_exclusive || b == auto_inc;
  if (b == shared) return a == intention_exclusive || a == auto_inc;
  return a == auto_inc && b == auto_inc;
}

}  // namespace

std::string_view name_of(LockMode mode) {
  switch (mode) {
    case LockMode::shared: return "S";
    case LockMode::exclusive: return "X";
    case LockMode::intention_shared: return "IS";
    case LockMode::intention_exclusive: return "IX";
    case LockMode::auto_inc: break;
  }
  return "AUTO-INC";
}

std::string_view name_of(LockKind kind) {
  switch (kind) {
    case LockKind::record: return "record";
    case LockKind::gap: return "gap";
    case LockKind::next_key: return "next_key";
    case LockKind::insert_intention: return "insert_intention";
    case LockKind::table: break;
  }
  return "table";
}

Key& Record::own_key() {
  const auto own = std::make_shared<Key>(key ? *key : Key{});
  key = own;
  return *own;
}

std::optional<std::size_t> Record::clustered_key_size() const {
  for (std::size_t i = 1; i < fields.size(); ++i) {
    if (fields[i].bytes().size() == 6 &&
        (i + 1 == fields.size() || fields[i + 1].bytes().size() == 7))
      return i;
  }
  return std::nullopt;
}

std::optional<Writer> Record::writer() const {
  const std::size_t at = clustered_key_size().value_or(fields.size());
  if (at + 1 >= fields.size()) return std::nullopt;
  Writer last{.inserted = static_cast<unsigned char>(fields[at + 1].bytes()[0]) >= 0x80};
  for (const char byte : fields[at].bytes())
    last.trx_id = (last.trx_id << 8U) | static_cast<unsigned char>(byte);
  return last;
}

const Key* Lock::key() const {
  return records.empty() ? nullptr : records.front().key.get();
}

bool Lock::on_supremum() const {
  return !records.empty() && records.front().heap_no == Record::supremum;
}

bool Lock::on_clustered_index() const {
  using namespace std::literals;
  return index == "PRIMARY"sv || index == "GEN_CLUST_INDEX"sv;
}

std::string describe_kind(const Lock& lock) {
  if (lock.kind == LockKind::insert_intention) return "insert intention";
  if (lock.kind == LockKind::table) return concat({name_of(lock.mode), " table"});
  if (lock.summarised) return lock.mode == LockMode::shared ? "shared" : "exclusive";
  return concat({lock.mode == LockMode::shared ? "shared " : "exclusive ",
                 lock.kind == LockKind::next_key ? "next-key" : name_of(lock.kind)});
}

bool same_target(const Lock& wanted, const Lock& other) {
  if ((wanted.kind == LockKind::table) != (other.kind == LockKind::table)) return false;
  if (wanted.kind == LockKind::table) {
    return wanted.schema == other.schema && wanted.table == other.table &&
           wanted.partition == other.partition;
  }
  if (wanted.summarised || wanted.space != other.space || wanted.page != other.page) return false;
  if (wanted.records.empty() || other.records.empty()) return true;
  return std::ranges::any_of(other.records, [&](const Record& record) {
    return record.heap_no == wanted.records.front().heap_no;
  });
}

bool must_wait(LockType wanted, LockType other) {
  using enum LockKind;
  if (wanted.kind == table) return table_modes_conflict(wanted.mode, other.mode);
  if (wanted.mode == LockMode::shared && other.mode == LockMode::shared) return false;
  if (wanted.kind == insert_intention) return other.kind == gap || other.kind == next_key;
  return wanted.kind != gap && (other.kind == record || other.kind == next_key);
}

/// The end of a page has no record, so a lock there is on the gap alone.
bool must_wait(const Lock& wanted, const Lock& other) {
  const bool only_gap = wanted.on_supremum() && wanted.kind != LockKind::insert_intention;
  return must_wait(LockType{wanted.mode, only_gap ? LockKind::gap : wanted.kind},
                   LockType{other.mode, other.kind});
}

}  // namespace unknot
