#!/bin/sh
# The quick start runs, and its model finds the tastes that the sample data was made with.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ok env QUERN="$build/quern" "$top/examples/quickstart"
equal "$(tail -n 7 out | grep -cE "^alice$tab.* (Nebula|Orbit|Starship|Galaxy)$tab")" 5
equal "$(grep -cE "^Midnight Ghost$tab.* (Crypt|Ghost|Vampire|Seance)$tab" out)" 5
holds "$(value rmse) < 0.7"
