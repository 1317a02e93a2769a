// Installing, as someone else would: from a clone elsewhere, and for a user who is not root.

#include <fmt/core.h>

#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("install");

TEST_CASE("the .deb and `cmake --install` both work once the checkout is gone") {
  const std::string report = output_of(R"sh(set -e
    here=$(mktemp -d); trap 'rm -rf "$here"' EXIT; chmod 755 "$here"
    git clone -q "file://$PWD" "$here/clone"
    cd "$here/clone"
    { cmake -B build -G Ninja "-DUNKNOT_WERROR=${UNKNOT_WERROR:-OFF}" && cmake --build build --parallel 2 &&
      cmake --install build --prefix "$here/prefix" && (cd build && cpack); } > "$here/log" 2>&1 || { tail -n 30 "$here/log"; exit 1; }
    dpkg-deb --field build/unknot_*.deb Depends
    dpkg-deb --extract build/unknot_*.deb "$here/deb"
    cd / && rm -rf "$here/clone"
    as_user=(); ((EUID != 0)) || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    for prefix in "$here/prefix" "$here/deb/usr"; do
      for command in analyze verify; do
        "${as_user[@]}" env -i PATH=/usr/bin:/bin "$prefix/bin/unknot" $command "$prefix/share/doc/unknot/samples/sms-callback" > "$here/out"
        echo "${prefix#"$here"} $(grep -m 1 -o '^[a-z]*\[opposite_order' "$here/out")"
      done
      "${as_user[@]}" env -i PATH=/usr/bin:/bin "$prefix/bin/unknot" plan "$prefix/share/doc/unknot/samples/box-office/logs" \
        --schema "$prefix/share/doc/unknot/samples/box-office/schema.sql" | grep -o 'replayed on'
      ls "$prefix"/share/{man/man1/unknot.1,bash-completion/completions/unknot,zsh/vendor-completions/_unknot} > /dev/null
    done)sh");
  CHECK_SAYS(report, "libmysqlcppconn");
  CHECK_SAYS(report,
             "/prefix deadlock[opposite_order /prefix reproduced[opposite_order replayed on "
             "/deb/usr deadlock[opposite_order /deb/usr reproduced[opposite_order replayed on");
}

TEST_CASE("the man page, the completions and --help") {
  const Result page = shell("unknot --print man | MANWIDTH=200 man --warnings -l -");
  CHECK(page.err == "");
  CHECK_SAYS(page.out, "--fail-on WHICH");
  const auto completed = [](const std::string& words) {
    return squeezed(output_of(
        fmt::format("source <(unknot --print bash); COMP_WORDS=(unknot {}); "
                    "COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _unknot; echo \"${{COMPREPLY[@]}}\"",
                    words)));
  };
  CHECK(completed("an") == "analyze");
  CHECK(completed("lint --con") == "--confirm");
  CHECK(completed("analyze --format j") == "json junit");
  CHECK(completed("explain lost") == "lost_update");
  CHECK(completed("analyze --schema ''") == "");
  const std::string zsh = write_scratch("_unknot", output_of("unknot --print zsh"));
  CHECK_SAYS(
      output_of(
          "zsh -c '_arguments() { print -l -- $@ }; words=(unknot lint -); CURRENT=3; source " +
          zsh + "'"),
      "*--ignore[Drop this rule]:value:(lock_order");
  for (const char* command : {"", "analyze", "verify", "lint", "watch", "explain"})
    CHECK_SAYS(output_of(fmt::format("unknot {} --help", command)),
               fmt::format("Examples: unknot {}", command));
}

TEST_CASE("the manual names every flag") {
  const std::string manual = read("docs/commands.md");
  const std::string flags = output_of("unknot --print bash | grep -Eo -- '--[a-z0-9-]+' | sort -u");
  for (const std::string_view flag : split(trim(flags), '\n'))
    CHECK_MESSAGE(contains(manual, flag), std::string(flag));
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
