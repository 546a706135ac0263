#!/bin/sh
# embed.sh TABLE FILE...    Prints the C source of one table of shipped.h.
set -eu
table=$1
shift
echo '#include "perf/spec/shipped.h"'
echo "const struct shipped ${table}[] = {"
for file; do
    echo "{\"$(basename "$file" .yaml)\", (const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo "}, $(wc -c <"$file")},"
done
echo '{0}};'
