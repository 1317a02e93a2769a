# shellcheck shell=bash
# Sourced by the other scripts: what the project needs from Debian, and how it is built.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
folder=build # The one to build in.

build_packages=(g++ cmake ninja-build ccache libcli11-dev libpcre2-dev libmysqlcppconn-dev
  nlohmann-json3-dev libfmt-dev libarchive-dev libcctz-dev libhiredis-dev libjemalloc-dev zlib1g-dev
  liblz4-dev libpugixml-dev libutf8proc-dev robin-map-dev tzdata)
server_packages=(mariadb-server-core redis-server)
# shellcheck disable=SC2034
test_packages=("${server_packages[@]}" doctest-dev mariadb-client-core openssl zstd xz-utils bzip2
  python3-jsonschema libxml2-utils cmark-gfm graphviz chromium zsh man-db dpkg-dev file git time)

# Installs those of the named packages that are missing. Without dpkg, CMake says what is.
need() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing with ${apt[0]/env/apt-get}: ${missing[*]}" >&2
  "${apt[@]}" update </dev/null >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

# build TARGETS [CMAKE_OPTION...]. Standard input and output are left for unknot.
build() {
  local targets
  read -ra targets <<<"$1"
  shift
  need "${build_packages[@]}"
  if (($#)) || [[ ! -f $root/$folder/CMakeCache.txt ]]; then
    local generator=(-G Ninja)
    [[ ! -f $root/$folder/CMakeCache.txt ]] || generator=()
    cmake -S "$root" -B "$root/$folder" "${generator[@]}" --log-level=WARNING "$@" </dev/null >&2
  fi
  if [[ -x $root/$folder/unknot ]]; then
    local log
    log=$(cmake --build "$root/$folder" --target "${targets[@]}" --parallel "$(nproc)" </dev/null 2>&1) ||
      { echo "$log" >&2; return 1; }
  else
    echo "Building into $folder/; the first time takes a few minutes." >&2
    cmake --build "$root/$folder" --target "${targets[@]}" --parallel "$(nproc)" </dev/null >&2
  fi
}
