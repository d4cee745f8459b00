#!/bin/sh
# The quick start runs, and its model finds the tastes that the sample data was made with.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ok env QUERN="$build/quern" "$top/examples/quickstart"
holds "$(grep -A 5 -e --why out | grep -cE "^alice${tab}[A-Za-z]* (Nebula|Orbit|Starship|Galaxy)$tab") >= 4"
equal "$(grep -cE "^Midnight Ghost$tab.* (Crypt|Ghost|Vampire|Seance)$tab" out)" 5
holds "$(value rmse) < 0.7"
