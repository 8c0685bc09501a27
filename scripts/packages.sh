# shellcheck shell=bash
# Sourced by the other scripts: the Debian packages and the builds that they share.

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo --preserve-env env "PATH=$PATH:/usr/sbin" "$@"; fi
}

# install_packages LIST...: installs what is missing of scripts/packages/LIST.txt.
install_packages() {
  local list package missing=()
  for list in "$@"; do
    while read -r package; do
      [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
        missing+=("$package")
    done < <(grep -v -e '^#' -e '^$' "scripts/packages/$list.txt")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing: ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# debian_mirror SUITE: where this machine gets that suite.
debian_mirror() {
  # shellcheck disable=SC2016  # apt expands these
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 'Identifier: Packages' |
    awk -v release="$1" '$2 == release && /debian/ && !found++ { print $1 }'
}

# debian_root DIR [MMDEBSTRAP OPTION...]: a new Debian 12, fetched as this machine's apt would.
debian_root() {
  local settings
  settings=$(apt-config dump Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until)
  as_root mmdebstrap --quiet --aptopt="$settings Acquire::Retries 3;" "${@:2}" bookworm "$1" \
    "deb $(debian_mirror bookworm) bookworm main"
}

# configure_sanitized address|thread: sets up build-address or build-thread. The fuzzers use the first.
configure_sanitized() {
  local list=${1/address/address,undefined,fuzzer-no-link}
  cmake -S . -B "build-$1" -G Ninja --log-level=WARNING -DLINEWATCH_TESTS=ON \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_CXX_FLAGS="$(gcc_for_clang) -fsanitize=$list -fno-sanitize-recover=all -DLINEWATCH_SANITIZED"
}

# Has Clang take the C++ library of the g++ on the PATH, in place of Debian's.
gcc_for_clang() {
  echo "--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)")"
}
