#pragma once

// A fix as data. The diff, the JSON, the scenario that is run and the sketch are all made from
// this.

#include <variant>

#include "remedy/subject.hpp"

namespace unknot::remedy {

/// A step of one of a subject's examples. An edit there is one of the code that sent it.
struct Place {
  std::size_t example = 0;
  std::size_t step = 0;
};

namespace edit {

struct Add {
  Place before;
  Step step;
  std::optional<std::size_t> made_from{};  ///< The step whose condition or keys it has.
};

/// A copy of a read, with no lock and before BEGIN, so that what it gives is known from the start.
struct ReadFirst {
  Place at;
};

struct SetLock {
  Place at;
  std::vector<sql::LockingClause> locking;
};

struct Rewrite {
  Place at;
  sql::Statement tree;
  std::string words;  ///< For a statement that is not all there.
};

struct Remove {
  Place at;
};

struct Move {
  Place at;
  std::size_t before;
};

/// The items of a loop are sorted. No statement changes, but in a test they come in `order`.
struct Sort {
  struct Item {
    std::size_t first;
    std::size_t end;
    std::vector<sql::Value> key;
  };

  Place first;
  std::vector<std::size_t> order;
  std::string words;
  std::vector<Item> turns{};  ///< As they came.
};

/// The same for the rows of an INSERT.
struct SortRows {
  Place at;
  sql::Statement tree;
  std::string words;  ///< Empty if its rows are sorted together with those of the step before.
  std::vector<std::size_t> key{};  ///< Places among its columns.
};

struct Split {
  struct Batch {
    std::vector<std::size_t> steps{};
    TransactionSteps before{};
    TransactionSteps after{};  ///< With the commit.
    std::string lane{};        ///< If it goes to a worker of its own.
  };

  Place first;
  std::vector<Batch> batches;
  std::string words;
};

struct SetLevel {
  Isolation level;
};

struct SetServer {
  ServerVersion version;
};

struct AddTable {
  Table table;
};

struct AddColumn {
  std::string table;
  Column column;
};

struct AddIndex {
  std::string table;
  Index index;
};

struct AddCounter {
  RedisCounter counter;
};

}  // namespace edit

using Edit =
    std::variant<edit::Add, edit::ReadFirst, edit::SetLock, edit::Rewrite, edit::Remove, edit::Move,
                 edit::Sort, edit::SortRows, edit::Split, edit::SetLevel, edit::SetServer,
                 edit::AddTable, edit::AddColumn, edit::AddIndex, edit::AddCounter>;
using Edits = std::vector<Edit>;

/// What `propose` gives for each step that is run.
Edits for_each_step(const Subject& subject,
                    const std::function<Edits(Place, const PlannedStep&)>& propose);

/// "add_lock", "move", ...
std::string_view type_of(const Edit& edit);

/// Nothing for an edit of the schema, the level or the server.
std::optional<Place> place_of(const Edit& edit);

/// The statement that makes an edit of the schema or the level; empty for any other.
std::string statement_for(const Edit& edit);

/// Whether some transaction becomes several.
bool cuts_any(const Edits& edits);

/// Whether `edits` can only keep transactions apart. Then they allow no new outcome.
bool only_restricts(const Edits& edits, const Subject& subject);

/// Whether `fix` makes each edit that `other` does, whatever the values and whoever makes it.
bool includes(const Edits& fix, const Subject& subject, const Edits& other, const Subject& others);

/// Throws DoesNotFit if an edit uses a value before it is known, or if all that they do is to take
/// out what is only assumed.
void check_preconditions(const Edits& edits, const Subject& subject);

}  // namespace unknot::remedy
