#include "cycle/record_order.hpp"

#include <map>
#include <span>

#include "model/text.hpp"

namespace unknot::cycle {
namespace {

using SortKey = std::vector<std::optional<std::string>>;

/// InnoDB stores numbers and times so that their bytes sort. Text is taken to ignore case.
SortKey sort_key_of(const Record& record) {
  SortKey key;
  const std::size_t size = record.clustered_key_size().value_or(record.fields.size());
  for (const Field& field : std::span(record.fields).first(size)) {
    const bool is_text = record.key && key.size() < record.key->parts.size() &&
                         record.key->parts[key.size()].quoted && is_readable(field.bytes());
    key.emplace_back(is_text ? lowered(field.bytes()) : std::string(field.bytes()));
    if (field.null) key.back().reset();
  }
  return key;
}

}  // namespace

void rank_records(Report& report) {
  std::map<SortKey, std::vector<Record*>> by_key;
  const auto add = [&](Lock& lock) {
    for (Record& record : lock.records) {
      if (record.heap_no != Record::supremum && !record.fields.empty())
        by_key[sort_key_of(record)].push_back(&record);
    }
  };
  for (Transaction& transaction : report.transactions) {
    for (Lock& lock : transaction.holds) add(lock);
    if (transaction.waits_for) add(*transaction.waits_for);
  }
  std::uint32_t rank = 0;
  for (const auto& [key, records] : by_key) {
    ++rank;
    for (Record* record : records) record->rank = rank;
  }
}

}  // namespace unknot::cycle
