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
  bool (*may_fit)(std::string_view line);  ///< Cheaper than the pattern.
  Regex pattern;
};

bool has_at(std::string_view line, std::size_t position, char wanted) {
  return line.size() > position && line[position] == wanted;
}

bool like_iso_time(std::string_view line) {
  return has_at(line, 10, 'T') && line[4] == '-';
}

bool like_syslog(std::string_view line) {
  return like_iso_time(line) || line.starts_with('<') || (has_at(line, 9, ':') && line[3] == ' ');
}

bool like_kubectl(std::string_view line) {
  return line.starts_with("[pod/");
}

bool like_compose(std::string_view line) {
  return !line.empty() && is_letter(line[0]) && contains(line, "|");
}

bool like_quote(std::string_view line) {
  return line.starts_with('>');
}

const std::vector<Prefix>& prefixes() {
  static const std::string level = "(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\\b";
  static const std::string iso = R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)";
  static const std::string syslog = R"(^(?:<\d+>)?(?:[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d|)" + iso +
                                    R"()(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)? (?!)" + level + ")";
  static const std::vector<Prefix> table{
      {"cri", false, like_iso_time,
       Regex("^" + iso + R"(\.\d+(?:Z|[+-]\d\d:\d\d) std(?:out|err) (?:F|(?<part>P))(?: |$))")},
      {"syslog", false, like_syslog,
       Regex(syslog + R"((?<stream>[\w.-]+ [\w./@-]+)\[\d+\]:(?: |$))")},
      {"syslog", true, like_syslog, Regex(syslog + R"((?<stream>[\w.-]+ [\w./@-]+):(?: |$))")},
      {"kubectl", false, like_kubectl, Regex(R"(^\[pod/(?<stream>[^\] ]+)\](?: |$))")},
      {"compose", true, like_compose,
       Regex("^(?!" + level + R"()(?<stream>[A-Za-z][\w.-]*+) ++\|(?: |$))")},
      {"timestamps", true, like_iso_time,
       Regex("^" + iso + R"(\.(?:\d{9}|\d{3})Z(?! +\[?)" + level + R"()(?: |\t|$))")},
      {"quote", true, like_quote, Regex("^(?:> ?)+")},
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

bool PrefixStripper::may_strip(std::string_view line) const {
  return journal_indent_ > 0 || like_syslog(line) || like_kubectl(line) || like_quote(line) ||
         like_compose(line);
}

std::optional<Stripped> PrefixStripper::strip(std::string_view line) {
  if (journal_indent_ > 0 && line.find_first_not_of(' ') >= journal_indent_) {
    return Stripped{journal_stream_,
                    std::string(line.substr(std::min(journal_indent_, line.size())))};
  }
  journal_indent_ = 0;

  for (const Prefix& prefix : prefixes()) {
    if (!prefix.may_fit(line)) continue;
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
