#include "parsers/input.hpp"

#include <fmt/core.h>

#include <map>

#include "io/lines.hpp"
#include "io/stream.hpp"
#include "model/text.hpp"
#include "parsers/applog/app_reader.hpp"
#include "parsers/envelope/unwrapper.hpp"
#include "parsers/innodb/server_reader.hpp"

namespace unknot::parsers {
namespace {

template <typename Item>
void move_into(std::vector<Item>& all, std::vector<Item>& more) {
  all.insert(all.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

/// A line that we quote may be p6spy's, whose URL may hold a password.
std::string quotable(std::string_view line) {
  static const Regex secrets(R"((?i)jdbc:\K\S+|(?:password|pwd)=\K\S+|://\K[^\s/@]+(?=@))");
  return shortened(squeezed(secrets.erase_all(line)), 120);
}

/// Kinds of content are told apart line by line, since a pipe may carry several files.
class InputReader {
 public:
  InputReader(std::string_view name, const Rules& rules)
      : input_{.name = intern(name)},
        rules_(rules),
        unwrapper_([this](const Line& line) { route(line); }) {}

  void feed(std::string_view text, std::size_t number) {
    if (!trim(text).empty() && lines_++ == 0) first_line_ = shortened(text, 400);
    unwrapper_.feed(text, {input_.name, number});
  }

  Input finish() {
    unwrapper_.finish();
    AppOutput app;
    for (auto& entry : streams_) {
      ServerOutput server = entry.second.server.finish();
      input_.from_server |= server.recognised;
      input_.incomplete |= server.incomplete;
      move_into(input_.reports, server.reports);
      move_into(input_.warnings, server.warnings);
      merge(entry.second.app.finish(), app);
    }
    input_.logs = std::move(app.logs);
    judge(app);
    return std::move(input_);
  }

 private:
  struct Readers {
    Readers(const Rules& rules, std::string_view stream) : app(rules, stream) {}
    ServerReader server;
    AppReader app;
  };

  void route(const Line& line) {
    auto found = streams_.find(line.stream);
    if (found == streams_.end())
      found = streams_.try_emplace(std::string(line.stream), rules_, line.stream).first;
    Readers& readers = found->second;
    if (readers.server.feed(line.text, line.source)) {
      readers.app.flush();
    } else {
      readers.app.feed(line, readers.server.in_status());
    }
  }

  static void merge(AppOutput part, AppOutput& all) {
    move_into(all.logs, part.logs);
    if (all.unread_lines == 0) all.first_unread = part.first_unread;
    all.records += part.records;
    all.unread_lines += part.unread_lines;
    all.unread_sql_lines += part.unread_sql_lines;
  }

  void judge(const AppOutput& app) {
    const bool from_server = input_.from_server;
    constexpr std::string_view advice = "describe the form with --p6spy-format or --log-format";
    if (lines_ == 0) {
      input_.problem = "it is empty; check the command that captured it";
    } else if (from_server || !input_.logs.empty()) {
      input_.content = Content::useful;
      if (input_.logs.empty() || app.unread_lines == 0 ||
          (from_server && app.unread_sql_lines == 0))
        return;
      input_.warnings.push_back(
          {"partly_understood",
           fmt::format("{} of {} lines were not understood; if they matter, {}. The first: {}",
                       app.unread_lines, lines_, advice, quotable(app.first_unread.text)),
           app.first_unread.source});
    } else if (app.unread_sql_lines > 0) {
      input_.content = Content::unrecognised;
      input_.problem =
          fmt::format("it has SQL in a form that unknot does not know; {}. Line {}: {}", advice,
                      app.first_unread.source.line, quotable(app.first_unread.text));
    } else if (app.records > app.unread_lines) {
      input_.content = Content::idle_application;
      input_.problem =
          "it is a log, but with no InnoDB report, SQL statement, message or deadlock error in it";
    } else {
      input_.content = Content::unrecognised;
      input_.problem =
          first_line_.find('\0') != std::string::npos
              ? "it is not text; if it is UTF-16 without a BOM, pass --encoding UTF-16LE"
              : "it is not InnoDB status output, a server's error log or an application "
                "log that unknot knows. It starts: " +
                    quotable(first_line_);
    }
  }

  Input input_;
  const Rules& rules_;
  Unwrapper unwrapper_;
  std::map<std::string, Readers, std::less<>> streams_;
  std::size_t lines_ = 0;
  std::string first_line_;
};

}  // namespace

Input read_file(const std::string& path, const std::string& encoding, const Rules& rules) {
  InputReader reader(io::display_name(path), rules);
  io::for_each_line(path, encoding,
                    [&](std::string_view text, std::size_t number) { reader.feed(text, number); });
  return reader.finish();
}

Input read_string(std::string_view text, std::string_view name, const Rules& rules) {
  InputReader reader(name, rules);
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) reader.feed(line, ++number);
  return reader.finish();
}

}  // namespace unknot::parsers
