# Source this file to build with hipshim. `hipshim prefix` has written it.
# shellcheck shell=sh
hipshim_prefix=@PREFIX@

# The prefix may have been moved. bash and zsh say which file they are reading, and other shells have it open.
# shellcheck disable=SC3028
hipshim_file=${BASH_SOURCE:-${ZSH_VERSION:+$0}}
if [ -z "$hipshim_file" ] && [ ! -e "$hipshim_prefix/.hipshim-prefix" ]; then
  read -r hipshim_shell _ </proc/self/stat
  hipshim_file=$(readlink "/proc/$hipshim_shell/fd/"* | grep '/activate\.sh$' | tail -n 1)
fi
# shellcheck disable=SC3013
case $hipshim_file in
  "") ;;
  *)
    hipshim_file=$(CDPATH='' cd -- "$(dirname -- "$hipshim_file")" >/dev/null && pwd)
    if [ -e "$hipshim_file/.hipshim-prefix" ] && ! [ "$hipshim_file" -ef "$hipshim_prefix" ]; then
      hipshim_prefix=$hipshim_file
    fi
    ;;
esac

if [ ! -e "$hipshim_prefix/.hipshim-prefix" ]; then
  echo "hipshim: the prefix is no longer in $hipshim_prefix; run 'hipshim prefix DIR' with its new directory" >&2
  unset hipshim_prefix hipshim_file hipshim_shell
  return 1
fi

# PyTorch and CuPy read ROCM_HOME, and HIP's sample Makefiles read HIP_PATH.
export ROCM_PATH="$hipshim_prefix" ROCM_HOME="$hipshim_prefix" HIP_PATH="$hipshim_prefix"
unset hipshim_prefix hipshim_file hipshim_shell
case "${PATH-}:" in "$ROCM_PATH/bin:"*) ;; *) export PATH="$ROCM_PATH/bin${PATH:+:$PATH}" ;; esac
case "${CMAKE_PREFIX_PATH-}:" in
  "$ROCM_PATH:"*) ;;
  *) export CMAKE_PREFIX_PATH="$ROCM_PATH${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}" ;;
esac
