/* Whether the values of ratings look misread. The command and the Python package both ask. */
#ifndef DOUBTS_VALUES_H
#define DOUBTS_VALUES_H

#include <quern/ratings.h>

enum { VALUES_DOUBT_SIZE = 256 };

typedef struct values_doubt {
    char message[VALUES_DOUBT_SIZE]; /* or ""; it names options as the library's messages do */
    bool settled;                    /* there is no point in looking for stray values too */
} values_doubt;

/* Finds one doubt at most, and none that the importer has raised in `earlier`. `points` says that
 * the values were text in which a point may have grouped thousands. `err` is never NULL. */
quern_status values_judge(const quern_ratings *ratings, const char *earlier, bool points,
                          values_doubt *out, quern_error *err);

#endif
