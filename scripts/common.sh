# Sourced by the other scripts, which then run from the top of the checkout.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Programs that Debian 12 does not package go here. The tests look in the same place.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/hipshim-tests
built=${CARGO_TARGET_DIR:-$PWD/target}/release

# Debian 12's HIP, without AMD's hipcc.
hip_packages=(clang-15 lld-15 llvm-15 clang-tools-15 libamdhip64-dev rocm-device-libs g++)
# A position-independent program would relocate its tables on every call. The programs never unwind.
static_flags=(-C target-feature=+crt-static -C relocation-model=static -C force-unwind-tables=no)
export tools built hip_packages static_flags

# link_statically [RUSTC_FLAG...]: cargo must then be given --target, which keeps these flags from procedural macros.
link_statically() {
  local joined
  printf -v joined '%s\x1f' "${static_flags[@]}" "$@"
  export CARGO_ENCODED_RUSTFLAGS=${joined%?}
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing, and says so first.
need_packages() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_python NAME REQUIREMENT...: a virtual environment under $tools.
need_python() {
  local environment=$tools/$1
  shift
  if [ ! -x "$environment/bin/pip" ]; then
    need_packages python3-venv
    python3 -m venv "$environment"
  fi
  "$environment/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# need_conda NAME PACKAGE...: a conda-forge environment under $tools.
need_conda() {
  local environment=$tools/$1
  shift
  [ ! -d "$environment/conda-meta" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install $*; put it on PATH and run this again" >&2
    return 1
  fi
  micromamba create --yes --quiet --prefix "$environment" --channel conda-forge "$@"
}

# The oldest ccache and sccache that hipcc is tested behind. Debian's sccache is only unpacked, to keep it off PATH.
need_old_caches() {
  need_conda ccache-4.3 ccache=4.3
  [ ! -x "$tools/sccache-0.4/usr/bin/sccache" ] || return 0
  mkdir -p "$tools/sccache-0.4"
  (cd "$tools/sccache-0.4" && apt-get download -qq sccache && dpkg -x sccache_*.deb . && rm sccache_*.deb)
}

# What the main test suite runs. Debian's hipcc is the reference that results are compared with.
need_test_programs() {
  need_packages "${hip_packages[@]}" hipcc g++-11 clangd-15 bear libtool autoconf automake mpich libmpich-dev \
    cmake make ninja-build meson ccache distcc redis-server nginx-light openssl \
    clang-22 lld-22 llvm-22 clang-tools-22 libclang-rt-22-dev gfortran python3-setuptools python3-dev \
    zip xz-utils bzip2 openmpi-bin libopenmpi-dev environment-modules strace time git procps bsdutils bubblewrap
  need_python venv 'sccache>=0.16' maturin
  need_old_caches
  if [ -x "$tools/cmake4/bin/cmake" ]; then
    return
  elif command -v micromamba >/dev/null; then
    need_conda cmake4 'cmake>=4' ccache
  else
    need_python cmake4 'cmake>=4'
  fi
}
