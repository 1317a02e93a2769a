#include "reports/json/values.hpp"

#include "model/bytes.hpp"
#include "model/text.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

/// JSON allows DEL and the C1 controls as they are, but a terminal obeys them. `text` is UTF-8, and
/// has them only inside strings.
std::string with_controls_escaped(std::string text) {
  if (!has_any<'\xc2', '\x7f'>(text)) return text;
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_c1 = text[at] == '\xc2' && static_cast<unsigned char>(text[at + 1]) < 0xA0;
    if (is_c1) ++at;
    if (is_c1 || text[at] == '\x7f') {
      escaped += "\\u00" + to_hex({&text[at], 1});
    } else {
      escaped += text[at];
    }
  }
  return escaped;
}

std::string dumped(const Json& json, int indent) {
  return with_controls_escaped(json.dump(indent, ' ', false, Json::error_handler_t::replace)) +
         "\n";
}

}  // namespace

Json json_of(const Source& source) {
  return source.file.empty() ? Json() : Json(to_string(source));
}

// Both reserve, since an ordered object that grows copies all that is in it.
Json object(std::initializer_list<Member> members) {
  Json::object_t all;
  all.reserve(members.size());
  for (const Member& member : members) all.emplace_back(member.name, std::move(member.value));
  return all;
}

Json joined(Json first, Json second) {
  Json::object_t all;
  all.reserve(first.size() + second.size());
  for (Json* part : {&first, &second}) {
    for (auto& [name, value] : part->get_ref<Json::object_t&>())
      all.emplace_back(name, std::move(value));
  }
  return all;
}

Json text_or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

Json to_the_millisecond(const std::optional<Micros>& time) {
  return time ? Json(format_time(*time, 3, 'T')) : Json();
}

Json in_milliseconds(const std::optional<Micros>& duration) {
  return duration ? Json(std::chrono::round<std::chrono::milliseconds>(*duration).count()) : Json();
}

std::string as_document(const Json& json) {
  return dumped(json, 2);
}

std::string as_one_line(const Json& json) {
  return dumped(json, -1);
}

Json warning_json(const Warning& warning) {
  return object({
      {"code", warning.code},
      {"message", warning.message()},
      {"source", warning.source},
  });
}

Json claim_json(const Claim& claim) {
  return object({
      {"evidence", name_of(claim.basis)},
      {"text", claim.text},
      {"sources", array_of(claim.sources)},
  });
}

Json json_of(const CallSite& site) {
  const auto line_json = [](const CodeLine& line) {
    return object({{"path", text_or_null(line.path)},
                   {"line", line.line == 0 ? Json() : Json(line.line)},
                   {"function", text_or_null(line.function)}});
  };
  if (site.empty()) return {};
  return object({{"evidence", name_of(site.basis)},
                 {"name", text_or_null(site.name)},
                 {"frames", array_of(site.lines, line_json)},
                 {"others", array_of(site.others, line_json)}});
}

Json advice_json(const Advice& advice) {
  const auto edit_json = [](const AdvisedEdit& edit) {
    return object({{"type", edit.type},
                   {"transaction", text_or_null(edit.transaction)},
                   {"before", text_or_null(edit.before)},
                   {"after", text_or_null(edit.after)},
                   {"words", text_or_null(edit.words)},
                   {"inferred", edit.inferred},
                   {"call_site", edit.code},
                   {"spelling", text_or_null(edit.spelling)}});
  };
  return object({
      {"id", advice.id},
      {"summary", advice.summary},
      {"cost", advice.cost},
      {"sql", text_or_null(advice.sql)},
      {"java", text_or_null(advice.language == "java" ? advice.code : "")},
      {"diff", text_or_null(advice.diff)},
      {"code", text_or_null(advice.code)},
      {"language", text_or_null(advice.language)},
      {"caveat", text_or_null(advice.caveat)},
      {"edits", array_of(advice.edits, edit_json)},
  });
}

std::string page_as_json(std::string_view id, std::string_view text) {
  return as_document(object({
      {"schema_version", schema_version},
      {"id", text_or_null(id)},
      {"text", text},
  }));
}

}  // namespace unknot::reports
