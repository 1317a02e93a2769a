#pragma once

// Carries edits out.

#include "remedy/edits.hpp"

namespace unknot::remedy {

/// A line of the code as it is to be, or one that goes.
struct EditedStep {
  enum class Mark : std::uint8_t { kept, added, changed, removed, note };

  Mark mark = Mark::kept;
  Step step{};
  const PlannedStep* origin = nullptr;  ///< The step that it was, or that it is made from.
  std::string_view type{};              ///< Of its edit.
  std::string words{};
};

using EditedCode = std::vector<EditedStep>;

/// Of one example, as its programmer sees it: a loop that is sorted or split is there once.
EditedCode edited_code(const Subject& subject, std::size_t example, const Edits& edits);

/// The application's own step at or before which `line`, one of `code`, goes. Null if it has none.
const PlannedStep* anchor_of(const EditedStep& line, const EditedCode& code);

/// The same as it is run, with the commits.
TransactionSteps edited_steps(const Subject& subject, std::size_t example, const Edits& edits);

/// What a test runs. Edits of examples that `subject` lacks are passed over.
Scenario edited_scenario(const Subject& subject, const Edits& edits);

/// Of that, for edits of the statements alone.
Outlook outlook_after(const Subject& subject, const Edits& edits);

}  // namespace unknot::remedy
