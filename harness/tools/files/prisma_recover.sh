#!/bin/sh
# Mark the migration that a kill interrupted as rolled back, so that Prisma tries it again.
#
#     sh prisma_recover.sh PRISMA...
set -eu
interrupted=$("$@" migrate deploy 2>&1 | sed -n 's/^The `\(.*\)` migration started at .* failed.*/\1/p')
[ -n "$interrupted" ] || { echo "Error: Prisma names no failed migration." >&2; exit 1; }
exec "$@" migrate resolve --rolled-back "$interrupted"
