#pragma once

#include <string>
#include <vector>

#include "model/call_site.hpp"

namespace unknot {

/// One edit of a fix, with a name for each value.
struct AdvisedEdit {
  std::string type{};         ///< "add_lock", "sort", ...
  std::string transaction{};  ///< Empty for one of the schema or the server.
  std::string before{};       ///< The statement that it is about,
  std::string after{};        ///< and what comes of it.
  std::string words{};        ///< What to do, where SQL cannot show it.
  bool inferred = false;      ///< It rests on a statement that no log shows.
  std::string spelling{};     ///< How the application's framework says it.
  /// The application's statement at or before which it goes. It has values, and is never shown.
  std::string anchor{};
  CallSite code{};  ///< Of that.

  bool operator==(const AdvisedEdit&) const = default;
};

/// A remedy, in the user's own table and column names.
struct Advice {
  std::string id{};
  std::string title{};  ///< What to do, in a few words.
  std::string summary{};
  std::string cost{};
  std::string sql{};   ///< The changed transactions, with `?` for each value.
  std::string diff{};  ///< From the user's statements to those, with a name for each value.
  std::string code{};
  std::string language{};   ///< Of `code`: "java", "ruby", ...
  std::string caveat{};     ///< What it does not cover, and what would tell.
  bool is_planned = false;  ///< It is a part of the plan for the whole workload.

  std::vector<AdvisedEdit> edits{};

  void add_caveat(const std::string& text) {
    if (!text.empty()) caveat += (caveat.empty() ? "" : ". Also, ") + text;
  }
};

}  // namespace unknot
