/* How much text that holds no row a reader passes over. A few compressed bytes can expand to blank
 * lines without end, and these fill neither memory nor a disk, so nothing else would stop them. */
#ifndef QUERN_IMPORT_IDLE_H
#define QUERN_IMPORT_IDLE_H

enum { QUERN_MOST_IDLE_MB = 256, QUERN_MOST_IDLE_BYTES = QUERN_MOST_IDLE_MB << 20 };

/* Takes QUERN_MOST_IDLE_MB. */
#define QUERN_TOO_IDLE                                                                             \
    "blank lines, comments and other lines with no data pass the limit of %d MB; remove them"

#endif
