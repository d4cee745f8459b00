/* Times as files have them, in microseconds since 1970, UTC. */
#ifndef QUERN_IMPORT_TEXT_TIMES_H
#define QUERN_IMPORT_TEXT_TIMES_H

#include "import/text/number.h"

/* A count of seconds below this is more likely some other number. */
#define QUERN_YEAR_1973 INT64_C(100000000000000)

/* What one time cannot always show, but its column can. */
struct quern_time_style {
    quern_date_order order;
    bool compact; /* 20240131 is a date, not a count of seconds */
    bool dated;   /* the column has dates, so a small number is a mistake and not a time in 1970 */
};

enum quern_reading quern_read_time(quern_id text, struct quern_time_style style, int64_t *time);

/* The order that the date in `text` can only have been written in, or else AUTO. */
quern_date_order quern_order_shown(quern_id text);

/* Whether `text` could be a date written like 20240131. */
bool quern_is_compact_date(quern_id text);

#endif
