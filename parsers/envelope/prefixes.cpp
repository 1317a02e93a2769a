#include "parsers/envelope/prefixes.hpp"

#include <vector>

#include "model/text.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

struct Prefix {
  std::string_view name;
  /// "> " and "name | " also occur in SQL, so such a prefix is believed only once it has been seen
  /// in front of something that is plainly a log.
  bool needs_proof;
  Regex pattern;
};

const std::vector<Prefix>& prefixes() {
  static const std::string level = "(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\\b";
  static const std::string iso = R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)";
  static const std::string syslog = R"(^(?:<\d+>)?(?:[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d|)" + iso +
                                    R"()(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)? (?!)" + level + ")";
  static const std::vector<Prefix> table{
      {"cri", false,
       Regex("^" + iso + R"(\.\d+(?:Z|[+-]\d\d:\d\d) std(?:out|err) (?:F|(?<part>P))(?: |$))")},
      {"syslog", false, Regex(syslog + R"((?<stream>[\w.-]+ [\w./@-]+)\[\d+\]:(?: |$))")},
      {"syslog", true, Regex(syslog + R"((?<stream>[\w.-]+ [\w./@-]+):(?: |$))")},
      {"kubectl", false, Regex(R"(^\[pod/(?<stream>[^\] ]+)\](?: |$))")},
      {"compose", true, Regex("^(?!" + level + R"()(?<stream>[A-Za-z][\w.-]*+) ++\|(?: |$))")},
      {"timestamps", true,
       Regex("^" + iso + R"(\.(?:\d{9}|\d{3})Z(?! +\[?)" + level + R"()(?: |\t|$))")},
      {"quote", true, Regex("^(?:> ?)+")},
  };
  return table;
}

bool is_plainly_a_log(std::string_view text) {
  static const Regex start(
      R"(^\s*(?:[\w.-]+ +\| )?(?:\[?\d{2,4}[-/]\d\d[-/]\d\d[T ]|\d{6} +\d+:\d\d|#?\d{13}\b|\*{2,3}|\{ ?"|[-=]{10})"
      R"(|LATEST |TRANSACTION \w|InnoDB\b|[\w.$]+Exception\b))");
  return start.found_in(text);
}

}  // namespace

std::optional<Stripped> PrefixStripper::strip(std::string_view line) {
  if (journal_indent_ > 0 && line.find_first_not_of(' ') >= journal_indent_) {
    return Stripped{journal_stream_,
                    std::string(line.substr(std::min(journal_indent_, line.size())))};
  }
  journal_indent_ = 0;
  for (const Prefix& prefix : prefixes()) {
    const auto match = prefix.pattern.search(line);
    if (!match) continue;
    const std::string_view text = line.substr(match->end);
    if (prefix.needs_proof && !proven_.contains(prefix.name) && !is_plainly_a_log(text)) continue;
    proven_.insert(prefix.name);
    Stripped stripped{std::string((*match)["stream"]), std::string(text),
                      !(*match)["part"].empty()};
    if (prefix.name == "syslog") {  // rsyslog writes control characters in octal.
      stripped.text = replace_all(replace_all(text, "#012", "\n"), "#011", "\t");
      journal_stream_ = stripped.stream;
      journal_indent_ = match->end;
    }
    return stripped;
  }
  return std::nullopt;
}

}  // namespace unknot::parsers
