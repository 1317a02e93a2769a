#pragma once

// What the reports for people all say, in the same words. None of it is escaped.

#include "reports/formats.hpp"

namespace unknot::reports {

using TextRow = std::vector<std::string>;

/// The verdict, in a sentence.
std::string verdict_on(const Analysis& analysis);
std::string verdict_on(const Lint& lint);
std::string verdict_on(const Proof& proof);

/// "reproduced", "not safe", ...
std::string_view tag_of(const Verification& verification);

/// "8 times, from ... to ..."
std::string how_often(const Group& group);

/// "7 of 8 victims succeeded later"; empty if no retry could be followed.
std::string retries_of(const Group& group);

/// "new", "in the baseline", or empty without one.
std::string_view novelty_of(std::optional<bool> in_baseline);

/// When it was, and on which tables, indexes and kinds of lock.
std::string place_of(const Report& report);

/// "trx 1309, thread 8", then the trace and the message where they are known.
TextRow identity_of(const Deadlock& deadlock, const Party& party);

/// For a node of a graph: "T2 (victim)", and then that identity.
TextRow caption_of(const Deadlock& deadlock, const Party& party);

/// "app@10.0.0.7"
std::string account_of(const Transaction& transaction);

/// "trace 7f3a, message AC10"
std::string who(const std::string& trace, const std::string& message_id,
                const std::string& thread = {});

/// The same, after the name of its code.
std::string who(const Witness& witness);

/// "3 deadlock victims with no InnoDB report"
std::string headline_of(const VictimGroup& group);

constexpr std::string_view certification_conflict =
    "the error came at COMMIT, where InnoDB raises none. That points to a cluster's certification "
    "conflict: another node changed the same row at the same time. Write each row through one "
    "node, and retry";

/// "then locks stock (sku = 'a')"
std::string describe(const WitnessStep& step);

/// The first few of the findings that its fix ends too.
TextRow others_of(const Finding& finding, const Style& style);

/// What --confirm showed; empty if it was not asked for.
std::string confirmation_of(const Finding& finding);

/// How a log's clock stands to the server's, and what was done about it.
std::string describe(const ClockReading& clock, const Style& style);

/// "app.log:12", with only as many folders as tell the inputs apart.
std::string cite(const Source& source, const Style& style);
std::string cite(const std::vector<Source>& sources, const Style& style);

/// A sentence in parts: text, and the names that stand in backticks.
struct Piece {
  std::string_view text;
  bool is_name = false;
};
std::vector<Piece> pieces_of(std::string_view sentence);

/// For HTML and XML, in text or in an attribute. Line breaks are kept.
std::string escape_markup(std::string_view text);

}  // namespace unknot::reports
