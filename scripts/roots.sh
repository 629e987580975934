# Makes Debian roots under $tools. It is sourced after common.sh.
# shellcheck shell=bash
: "${tools:?}"

# debian_root SUITE PACKAGE...
debian_root() {
  local suite=$1 root=$tools/$1 mirror sources
  shift
  need_packages mmdebstrap bubblewrap debian-archive-keyring
  if [ ! -d "$root" ]; then
    # shellcheck disable=SC2016 # apt fills this in.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    sources=("deb $mirror $suite main")
    [ "$suite" != sid ] || sources+=("deb $mirror experimental main")
    as_root rm -rf "$root.new"
    # A mirror's copy of testing may be past its Valid-Until date; signatures are still checked.
    as_root mmdebstrap --variant=apt --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
      --aptopt='Acquire::Check-Valid-Until "false"' "$suite" "$root.new" "${sources[@]}"
    as_root mv "$root.new" "$root"
  fi
  install_in "$root" "" g++ cmake make ninja-build ccache "$@"
}

in_root() {
  as_root bwrap --bind "$1" / --dev /dev --proc /proc --setenv DEBIAN_FRONTEND noninteractive "${@:2}"
}

# install_in ROOT RELEASE PACKAGE...: RELEASE is empty for the root's own.
install_in() {
  local root=$1 release=$2
  shift 2
  ! in_root "$root" dpkg-query -s "$@" >/dev/null 2>&1 || return 0
  in_root "$root" apt-get -qq -o APT::Sandbox::User=root update
  in_root "$root" apt-get -qq -o APT::Sandbox::User=root install -y --no-install-recommends \
    ${release:+-t "$release"} "$@" >/dev/null
}

# clang 21, with HIP 6.4.
forky_root() {
  debian_root forky {clang,lld,llvm,clang-tools,rocm-device-libs}-21 libclang-rt-21-dev libc++-21-dev libamdhip64-dev
}

# clang 22 and 23, with HIP 7.2 and its hipcc.
sid_root() {
  debian_root sid {clang,lld,llvm,clang-tools}-23 libclang-rt-23-dev
  install_in "$tools/sid" experimental hipcc libamdhip64-dev rocm-device-libs-22
}
