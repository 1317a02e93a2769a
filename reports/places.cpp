#include "reports/places.hpp"

#include <fmt/core.h>

#include "model/text.hpp"

namespace unknot::reports {
namespace {

std::string_view action_of(const AdvisedEdit& edit) {
  if (edit.type == "move")
    return edit.after.empty() ? "move up the statement" : "put it before the one";
  if (edit.type == "sort") return "sort the loop around the statement";
  if (edit.type == "sort_rows") return "sort the items for the statement";
  if (edit.type == "split") return "split the loop around the statement";
  if (edit.type == "set_level") return "set the level of the transaction that begins";
  if (edit.type.starts_with("add") || edit.type == "read_first")
    return "add the new SQL before the statement";
  return edit.type == "remove" ? "take out the statement" : "change the statement";
}

/// "OrderMapper.reserve", "order.rb:12"
std::string short_name_of(const CallSite& site) {
  if (!site.name.empty()) return site.name;
  const std::string place = to_string(site.lines.front());
  return place.substr(place.rfind('/') + 1);
}

}  // namespace

std::string describe(const CallSite& site) {
  return to_string(site) + (site.basis == Basis::logged ? "" : " (inferred)");
}

std::string code_name_of(const Party& party) {
  return party.code && party.code->waits.others.empty() ? party.code->waits.name : "";
}

TextRow places_of(const Deadlock& deadlock) {
  TextRow lines;
  TextRow unknown;
  std::string doubt;
  const auto add = [&](const std::string& deed, const CallSite& site) {
    if (!site.empty()) lines.push_back(deed + " " + describe(site));
    if (site.doubt.empty()) return;
    unknown.push_back(deed);
    doubt = site.doubt;
  };
  for (const Party& party : deadlock.parties) {
    if (!party.code) continue;
    add(fmt::format("T{} took its lock", party.number), party.code->took_lock);
    add(fmt::format("T{} waits", party.number), party.code->waits);
  }
  if (!unknown.empty())
    lines.push_back(fmt::format("it is not known where {}: {}", listed(unknown), doubt));
  return lines;
}

TextRow deeds_of(const std::vector<AdvisedEdit>& edits) {
  TextRow lines;
  for (const AdvisedEdit& edit : edits) {
    if (edit.code.empty()) continue;
    const auto is_a_move_up = [&](const AdvisedEdit& other) {
      return other.type == "move" && other.transaction == edit.transaction && other.after.empty();
    };
    // The place from which a statement moves is said first.
    const auto from = std::ranges::find_if(edits, is_a_move_up);
    if (edit.type == "move" && from != edits.end() && !from->code.empty())
      add_once(lines, concat({action_of(*from), " ", describe(from->code)}));
    add_once(lines, concat({action_of(edit), " ", describe(edit.code)}));
  }
  return lines;
}

TextRow hints_for(const std::vector<AdvisedEdit>& edits) {
  TextRow lines;
  const auto lost =
      std::ranges::find_if(edits, [](const AdvisedEdit& edit) { return !edit.code.doubt.empty(); });
  if (lost != edits.end()) {
    lines.push_back(
        concat({deeds_of(edits).empty() ? "the line of code is" : "some lines of code are",
                " not known: ", lost->code.doubt}));
  }
  for (const AdvisedEdit& edit : edits) {
    if (!edit.spelling.empty()) add_once(lines, edit.spelling);
  }
  return lines;
}

TextRow places_of(const std::vector<AdvisedEdit>& edits) {
  TextRow lines = deeds_of(edits);
  append(lines, hints_for(edits));
  return lines;
}

std::string diff_of(const Advice& advice) {
  constexpr std::string_view heading = "in the code of ";
  TextRow lines;
  for (const std::string_view line : split(advice.diff, '\n')) {
    const std::size_t owner = line.starts_with("  -- ") ? line.find(heading) : line.npos;
    const auto edit = std::ranges::find_if(advice.edits, [&](const AdvisedEdit& one) {
      return owner != line.npos && !one.code.empty() &&
             line.substr(owner + heading.size()) == one.transaction;
    });
    lines.push_back(edit == advice.edits.end()
                        ? std::string(line)
                        : fmt::format("{} ({})", line, squeezed(short_name_of(edit->code))));
  }
  return join(lines, "\n");
}

std::string code_name_of(const Witness& witness) {
  for (const WitnessStep& step : witness.steps) {
    if (!step.code.empty() && step.code.others.empty()) return short_name_of(step.code);
  }
  return "";
}

std::optional<Source> checkout_line_of(const CallSite& site) {
  const auto is_from_the_root = [](const CodeLine& line) {
    return line.path.starts_with("app/") || line.path.starts_with("lib/") ||
           line.path.starts_with("src/");
  };
  auto line = std::ranges::find_if(site.lines, &CodeLine::is_in_source);
  if (line == site.lines.end()) line = std::ranges::find_if(site.lines, is_from_the_root);
  if (line == site.lines.end()) return std::nullopt;
  return Source{lasting_name(line->path), line->line};
}

}  // namespace unknot::reports
