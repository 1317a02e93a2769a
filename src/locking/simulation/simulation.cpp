// In a deadlock each transaction has got to some lock and waits for it. So the search is for a
// place in each, such that all they hold can be held at once, and each is kept waiting by the next.

#include "locking/simulation.hpp"

#include "locking/simulation/acquisition.hpp"
#include "sql/parser.hpp"

namespace unknot::locking {
namespace {

class CycleFinder {
 public:
  CycleFinder(const std::vector<Program>& programs, std::vector<Acquisitions> locks,
              const ServerVersion& version)
      : programs_(programs),
        locks_(std::move(locks)),
        passes_waiters_(version.is_mysql_from(80029)) {
    drop_uncontested();
    for (const Acquisitions& own : locks_) {
      auto& row = relations_.emplace_back();
      for (const Acquisitions& other : locks_) row.push_back(relation_of(own, other));
    }
  }

  std::vector<Wait> find() {
    for (std::size_t length = 2; length <= locks_.size(); ++length) {
      for (std::size_t program = 0; program < locks_.size(); ++program) {
        if (!try_each_place(program, length, false)) continue;
        std::vector<Wait> waits;
        for (const Place& place : ring_)
          waits.push_back({place.program, at(place).statement, at(place).table});
        return waits;
      }
    }
    return {};
  }

 private:
  /// A program that has all its locks before `lock`, and asks for that.
  struct Place {
    std::size_t program;
    std::size_t lock;
  };

  /// Of one program's lock to the locks of another, by their positions.
  struct Relation {
    std::size_t blocker;  ///< The first that is in its way.
    std::size_t reach;    ///< The first that cannot be had while this one is waited for.
  };

  void drop_uncontested() {
    const std::vector<Acquisitions> all = locks_;
    for (std::size_t program = 0; program < all.size(); ++program) {
      std::erase_if(locks_[program], [&](const Acquisition& lock) {
        const auto meets = [&](const Acquisition& other) {
          return lock.conflicts_with(other) || other.conflicts_with(lock);
        };
        return std::ranges::none_of(all, [&](const Acquisitions& others) {
          return &others != &all[program] && std::ranges::any_of(others, meets);
        });
      });
    }
  }

  static std::vector<Relation> relation_of(const Acquisitions& own, const Acquisitions& others) {
    std::vector<Relation> relations;
    std::size_t reach = others.size();
    for (const Acquisition& lock : own) {
      const auto first = [&](bool only_certain) {
        return static_cast<std::size_t>(
            std::ranges::find_if(others,
                                 [&](const Acquisition& other) {
                                   return other.stays && (other.certain || !only_certain) &&
                                          lock.conflicts_with(other);
                                 }) -
            others.begin());
      };
      relations.push_back({first(false), reach});
      if (lock.certain && !lock.inserts) reach = std::min(reach, first(true));
    }
    return relations;
  }

  [[nodiscard]] const Acquisition& at(Place place) const {
    return locks_[place.program][place.lock];
  }

  [[nodiscard]] bool is_held_up(Place waiter, Place holder) const {
    return relations_[waiter.program][holder.program][waiter.lock].blocker < holder.lock;
  }

  /// Later MySQL lets a request pass a waiter that it blocks, unless it is an insert's.
  [[nodiscard]] bool is_queued(Place waiter, Place ahead) const {
    return at(waiter).conflicts_with(at(ahead)) &&
           (at(waiter).inserts || !passes_waiters_ || !is_held_up(ahead, waiter));
  }

  [[nodiscard]] bool fits_the_ring(Place next) const {
    return at(next).waits && std::ranges::all_of(ring_, [&](Place place) {
             return next.lock <= relations_[place.program][next.program][place.lock].reach;
           });
  }

  /// The first edge is to a lock that is held: not all can be behind each other in a queue.
  bool try_each_place(std::size_t program, std::size_t length, bool may_queue) {
    for (Place next{program, 0}; next.lock < locks_[program].size() && effort_ > 0; ++next.lock) {
      --effort_;
      const bool is_awaited = ring_.empty() || is_held_up(ring_.back(), next) ||
                              (may_queue && is_queued(ring_.back(), next));
      if (!is_awaited || !fits_the_ring(next)) continue;
      ring_.push_back(next);
      if (closes(length)) return true;
      ring_.pop_back();
    }
    return false;
  }

  bool closes(std::size_t length) {
    if (ring_.size() == length)
      return is_held_up(ring_.back(), ring_.front()) || is_queued(ring_.back(), ring_.front());
    for (std::size_t program = 0; program < locks_.size(); ++program) {
      const bool is_busy = std::ranges::any_of(ring_, [&](Place place) {
        return programs_[place.program].runner == programs_[program].runner;
      });
      if (!is_busy && try_each_place(program, length, ring_.size() > 1)) return true;
    }
    return false;
  }

  const std::vector<Program>& programs_;
  std::vector<Acquisitions> locks_;
  bool passes_waiters_;
  std::vector<std::vector<std::vector<Relation>>> relations_;  ///< By program, other and lock.
  std::vector<Place> ring_;
  std::size_t effort_ = 20'000'000;  ///< Long rings of long transactions have too many places.
};

}  // namespace

Simulation::Simulation(const Schema& schema, const Session& session,
                       const std::vector<std::string>& inserts,
                       std::vector<std::string> likely_indexes)
    : schema_(schema),
      session_(session),
      likely_indexes_(std::move(likely_indexes)),
      sample_(std::make_unique<Sample>()) {
  for (const std::string& text : inserts) {
    const Plan plan = plan_locks(sql::parse_statement(text), schema, session);
    const auto insert = std::ranges::find(plan.accesses, Action::insert, &Access::action);
    if (insert == plan.accesses.end() || insert->definition == nullptr) continue;
    const Table& table = *insert->definition;
    for (sql::Row& row : rows_of(insert->filter, SIZE_MAX)) {
      for (sql::Binding& cell : row) {
        const Column* column = table.column(cell.column);
        if (!cell.value.known() && column != nullptr && column->auto_increment)
          cell.value = {sql::Value::Kind::number, std::to_string(sample_->rows(table).size() + 1)};
      }
      sample_->add(table, std::move(row));
    }
  }
}

Simulation::~Simulation() = default;

std::vector<sql::Row> Simulation::rows_found(sql::Statement select) const {
  const BoundPlan bound(std::move(select), schema_, session_, *sample_);
  const std::vector<sql::SelectItem>& items = bound.tree.query.items;
  std::vector<sql::Row> rows;
  for (std::size_t i = 0; i < bound.found.size(); ++i) {
    if (items.empty() || bound.plan.accesses[i].source != items[0].expression.source) continue;
    for (const sql::Row& row : bound.found[i]) {
      sql::Row& selected = rows.emplace_back();
      for (const sql::SelectItem& item : items) {
        const sql::Value* value = value_in(row, item.expression.name);
        selected.push_back(
            {lowered(item.expression.name), value != nullptr ? *value : sql::Value{}});
      }
    }
  }
  return rows;
}

std::vector<Wait> Simulation::find_cycle(const std::vector<Program>& programs) const {
  return CycleFinder(programs,
                     acquisitions_of(programs, schema_, session_, *sample_, likely_indexes_),
                     session_.version)
      .find();
}

}  // namespace unknot::locking
