#!/usr/bin/env bash
# Verilator's makefiles start this, through OBJCACHE, in place of the C++ compiler: compile.sh COMPILER ARGUMENT...
#
# Most of a small build goes on Verilator's runtime and headers, which never change. They are compiled once into
# $BITMOTH_CACHE. $BITMOTH_OPTIMISE replaces Verilator's default of -Os for the model; a level that the user set stands.
set -u
source=${*: -1}
ccache=()
! command -v ccache >/dev/null || ccache=(ccache)

level=$BITMOTH_OPTIMISE
[[ $source != */include/verilated*.cpp ]] || level=-O1
command=() flags=() include='' object='' previous='' own_header=''
for word; do
  [[ $word != -Os ]] || word=$level
  command+=("$word")
  if [[ $previous == -o ]]; then
    object=$word
  elif [[ $word == -I* && -e ${word#-I}/verilated.h ]]; then
    include=${word#-I}
    flags+=("$word" "$word/vltstd")
  elif [[ $word == -include || $word == -x ]]; then
    own_header=1
  elif [[ $word != "$source" && $word != -[co] && $word != -MMD && $word != -I* ]]; then
    flags+=("$word")
  fi
  previous=$word
done

plain() { exec "${ccache[@]}" "${command[@]}"; }
[[ -n $include && -n $object && -z $own_header && -n $BITMOTH_CACHE ]] || plain

key=$({ printf '%s\n' "${flags[@]}"; ls -lLn --full-time "$(command -v "$1")" "$include/verilated.h"; } | md5sum) || plain
folder=$BITMOTH_CACHE/${key%% *}
if [[ ! -d $folder ]]; then
  mkdir -p "$folder" 2>/dev/null || plain
  find "$BITMOTH_CACHE" -mindepth 2 -maxdepth 2 -name used -mtime +30 -printf '%h\0' 2>/dev/null | xargs -0 rm -rf
fi
{ : >"$folder/used"; } 2>/dev/null

# Makes the file $1 in the cache, whole or not at all, from the other arguments.
cached() {
  [[ -e $folder/$1 ]] && return
  "${flags[@]}" "${@:2}" -o "$folder/$1.$$" 2>/dev/null && mv "$folder/$1.$$" "$folder/$1" && return
  rm -f "$folder/$1.$$"
  return 1
}

if [[ $source == */include/verilated*.cpp ]]; then
  cached "${source##*/}.o" -c "$source" && cp "$folder/${source##*/}.o" "$object" && exit
elif [[ $source == *__ALL.cpp ]] || { read -r first <"$source" && [[ $first == '// Verilated '* ]]; }; then
  if [[ ! -e $folder/prelude.h ]]; then
    printf '%s\n' '#include "verilated.h"' \
      '#if VM_TRACE_VCD' '#include "verilated_vcd_c.h"' '#endif' \
      '#ifdef __cpp_impl_coroutine' '#include "verilated_timing.h"' '#endif' >"$folder/prelude.h.$$" &&
      mv "$folder/prelude.h.$$" "$folder/prelude.h"
  fi
  if cached prelude.h.gch -x c++-header "$folder/prelude.h"; then
    command+=(-include "$folder/prelude.h")
    # ccache would otherwise pass over a precompiled header, or read all of it for every file.
    export CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_PCH_EXTSUM=1 CCACHE_DEPEND=1
    [[ -e $folder/prelude.h.gch.sum ]] || echo "$key" >"$folder/prelude.h.gch.sum"
  fi
fi
plain
