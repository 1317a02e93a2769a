#include "parsers/innodb/intact_lines.hpp"

#include <utility>

#include "model/bytes.hpp"
#include "parsers/innodb/line_parsers.hpp"

namespace unknot::parsers {
namespace {

constexpr Scanner::LineEnd line_end;

/// The parts of a line that name things come again and again. `line_parsers` reads each once, and
/// this remembers what they made of it.
template <typename Meaning>
class Phrasebook {
 public:
  /// Moves past the phrase that comes next, if it is known.
  const Meaning* take(Scanner& text) const {
    for (const Entry& entry : entries_) {
      if (text.take(entry.phrase)) return &entry.meaning;
    }
    return nullptr;
  }

  /// The oldest makes room.
  void learn(std::string_view phrase, Meaning meaning) {
    constexpr std::size_t max_entries = 64;
    if (entries_.size() == max_entries) entries_.erase(entries_.begin());
    entries_.push_back({std::string(phrase), std::move(meaning)});
  }

 private:
  struct Entry {
    std::string phrase;
    Meaning meaning;
  };

  std::vector<Entry> entries_;
};

/// The first of `lines`, with its end; empty if it is too long to be worth remembering.
std::string_view line_to_learn(const Scanner& lines) {
  constexpr std::size_t max_size = 1024;
  return lines.rest().substr(0, lines.rest().substr(0, max_size).find('\n') + 1);
}

/// From `at` to the end of `line`.
std::string_view tail_of(std::string_view line, const Scanner& at) {
  return {std::min(at.rest().begin(), line.end()), line.end()};
}

struct Client {
  Interned host, ip, user;
};

struct Place {
  std::optional<Interned> schema, partition, index;
  Interned table;
};

/// "index PRIMARY of table `shop`.`orders` trx id "
[[gnu::noinline]] void learn_place(Phrasebook<Place>& places, const Scanner& lines,
                                   const Scanner& at) {
  constexpr std::string_view last_words = " trx id ";
  const std::string_view line = line_to_learn(lines);
  const std::string_view tail = tail_of(line, at);
  const std::size_t end = tail.find(last_words);
  Lock lock;
  // A name may have those words too.
  if (end != std::string_view::npos && tail.find("trx") == end + 1 &&
      tail.rfind("trx") == end + 1 && read_lock_line(line, lock) == LockLine::whole)
    places.learn(tail.substr(0, end + last_words.size()),
                 {lock.schema, lock.partition, lock.index, lock.table});
}

LockKind take_intact_kind(Scanner& text) {
  if (text.take(" locks rec but not gap")) return LockKind::record;
  const bool gap = text.take(" locks gap before rec");
  if (text.take(" insert intention")) return LockKind::insert_intention;
  return gap ? LockKind::gap : LockKind::next_key;
}

}  // namespace

bool take_heading(Scanner& lines, ClassifiedLine& heading) {
  Scanner text = lines;
  std::uint64_t number = 0;
  if (!text.take("*** ")) return false;
  if (text.take("(", number, ") ") && number > max_heading_number) return false;
  if (text.take("TRANSACTION:", line_end)) {
    heading.kind = LineKind::transaction_heading;
  } else if (text.take("HOLDS THE LOCK(S):", line_end)) {
    heading.kind = LineKind::holds_heading;
  } else if (text.take("WAITING FOR THIS LOCK TO BE GRANTED:", line_end)) {
    heading.kind = LineKind::waiting_heading;
  } else if (text.take("CONFLICTING WITH:", line_end)) {
    heading.kind = LineKind::conflicting_heading;
  } else if (Scanner::Digits victim;
             text.take("WE ROLL BACK TRANSACTION (", victim, ")", line_end)) {
    heading.kind = LineKind::victim;
    heading.body = {victim.text.data() - 1, victim.text.size() + 2};
  } else {
    return false;
  }
  heading.number = static_cast<int>(number);
  lines = text;
  return true;
}

bool take_rule(Scanner& lines) {
  return lines.take("------------------------", line_end);
}

bool take_title(Scanner& lines, std::optional<Timestamp>& time) {
  constexpr std::size_t date_size = 10;
  Scanner text = lines;
  if (!text.take("LATEST DETECTED DEADLOCK", line_end) || !take_rule(text)) return false;
  std::string_view rest = text.rest();
  const bool is_plain = rest.size() > date_size && rest[4] == '-' && rest[date_size] == ' ';
  const std::optional<Timestamp> printed = is_plain ? take_timestamp(rest) : std::nullopt;
  text = Scanner(rest);
  if (!printed || !text.take(" ")) return false;
  text.take("0x");
  text.skip(find_byte(text.rest(), 0,
                      [](auto c) { return ((c < '0') | (c > '9')) & ((c < 'a') | (c > 'f')); }));
  if (!text.take(line_end)) return false;
  time = printed;
  lines = text;
  return true;
}

bool take_transaction_line(Scanner& lines, Transaction& transaction) {
  thread_local Phrasebook<Interned> operations;
  Scanner text = lines;
  Scanner::Digits id;
  std::uint64_t seconds = 0;
  if (!text.take("TRANSACTION ", id, ", ACTIVE ", seconds, " sec")) return false;
  const Interned* operation = operations.take(text);
  if (operation == nullptr) {
    const std::string_view line = line_to_learn(lines);
    if (Transaction read; read_transaction_line(line, read))
      operations.learn(tail_of(line, text), read.operation);
    return false;
  }
  transaction.trx_id.emplace(id.text);
  transaction.active_seconds = seconds;
  transaction.operation = *operation;
  lines = text;
  return true;
}

bool take_tables_line(Scanner& lines, Transaction& transaction) {
  std::uint64_t in_use = 0;
  std::uint64_t locked = 0;
  if (!lines.take("mysql tables in use ", in_use, ", locked ", locked, line_end)) return false;
  transaction.tables_in_use = in_use;
  return true;
}

bool take_counters_line(Scanner& lines, Transaction& transaction) {
  Scanner text = lines;
  std::uint64_t structs = 0;
  std::uint64_t heap_size = 0;
  std::uint64_t rows = 0;
  std::uint64_t undo_entries = 0;
  if (!text.take("LOCK WAIT ", structs, " lock struct(s), heap size ", heap_size, ", ", rows,
                 " row lock(s)") ||
      !(text.take(line_end) || text.take(", undo log entries ", undo_entries, line_end)))
    return false;
  transaction.lock_structs = structs;
  transaction.row_locks = rows;
  transaction.undo_entries = undo_entries;
  lines = text;
  return true;
}

bool take_thread_line(Scanner& lines, Transaction& transaction) {
  thread_local Phrasebook<Client> clients;
  Scanner text = lines;
  std::uint64_t thread = 0;
  Scanner::Digits handle;
  std::uint64_t query = 0;
  if (!(text.take("MySQL") || text.take("MariaDB")) ||
      !text.take(" thread id ", thread, ", OS thread handle ", handle, ", query id ", query, " "))
    return false;
  const Client* client = clients.take(text);
  if (client == nullptr) {
    const std::string_view line = line_to_learn(lines);
    if (Transaction read; read_thread_line(line, read))
      clients.learn(tail_of(line, text), {read.host, read.ip, read.user});
    return false;
  }
  transaction.thread_id = thread;
  transaction.query_id = query;
  transaction.host = client->host;
  transaction.ip = client->ip;
  transaction.user = client->user;
  lines = text;
  return true;
}

bool take_lock_line(Scanner& lines, Lock& lock) {
  thread_local Phrasebook<Place> places;
  Scanner text = lines;
  Scanner::Digits bits;
  Scanner::Digits owner;
  if (!text.take("RECORD LOCKS space id ", lock.space, " page no ", lock.page, " n bits ", bits,
                 " "))
    return false;
  const Place* place = places.take(text);
  if (place == nullptr) learn_place(places, lines, text);
  if (place == nullptr || !text.take(owner)) return false;
  if (text.take(" lock mode S")) {
    lock.mode = LockMode::shared;
  } else if (!text.take(" lock_mode X")) {
    return false;
  }
  lock.kind = take_intact_kind(text);
  lock.waiting = text.take(" waiting");
  if (!text.take(line_end)) return false;
  lock.schema = place->schema;
  lock.table = place->table;
  lock.partition = place->partition;
  lock.index = place->index;
  lock.owner += owner.text;
  lines = text;
  return true;
}

bool take_record_line(Scanner& lines, Source source, Lock& lock) {
  Scanner text = lines;
  std::uint64_t heap_no = 0;
  std::uint64_t fields = 0;
  std::uint64_t info_bits = 0;
  if (!text.take("Record lock, heap no ", heap_no, " PHYSICAL RECORD: n_fields ", fields,
                 "; compact format; info bits ", info_bits, line_end) ||
      heap_no > UINT32_MAX || (!lock.records.empty() && heap_no <= lock.records.back().heap_no))
    return false;
  add_record(lock, heap_no, fields, source).deleted = (info_bits & delete_mark) != 0;
  lines = text;
  return true;
}

bool take_field_line(Scanner& lines, Record& record) {
  Scanner text = lines;
  std::uint64_t position = 0;
  std::uint64_t size = 0;
  if (!text.take(" ", position, ": ") || position != record.fields.size() || position >= max_fields)
    return false;
  if (text.take("len ", size, "; hex ")) {
    Field field;
    field.size = static_cast<std::uint8_t>(from_hex(text.rest(), field.room));
    text.skip(2 * std::size_t{field.size});
    const bool is_whole = field.size == size && size < field.room.size() && text.take("; asc ");
    // A colon may be that of a further field on the same line.
    text.skip(
        find_byte(text.rest(), 0, [](auto c) { return (c == ':') | (c == '\r') | (c == '\n'); }) -
        1);
    if (!is_whole || !text.take(";", line_end)) return false;
    record.fields.push_back(field);
  } else if (text.take("SQL NULL;", line_end)) {
    record.fields.push_back({.null = true});
  } else {
    return false;
  }
  lines = text;
  return true;
}

}  // namespace unknot::parsers
