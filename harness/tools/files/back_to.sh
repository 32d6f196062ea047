#!/bin/sh
# Undo migrations until KEEP are left, with a tool that undoes one at a time.
#
#     sh back_to.sh KEEP LIST PATTERN UNDO COMMAND...
#
# `COMMAND LIST` prints a line that matches PATTERN for each applied migration, and `COMMAND UNDO` undoes the last.
set -euf
keep=$1 list=$2 pattern=$3 undo=$4
shift 4

listed=$("$@" $list) || { printf '%s\n' "$listed"; exit 1; }
applied=$(printf '%s\n' "$listed" | grep -c -e "$pattern" || true)
while [ "$applied" -gt "$keep" ]; do
  "$@" $undo
  applied=$((applied - 1))
done
