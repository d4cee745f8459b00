/* Passing a failure up. */
#ifndef CLI_FLOW_H
#define CLI_FLOW_H

#include <quern/core.h>

/* For a function that holds resources: needs a local `st` and a label `done`. */
#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        if ((st = (call)) != QUERN_OK) goto done;                                                  \
    } while (0)

/* For a function that holds none. */
#define CLI_CHECK(call)                                                                            \
    do {                                                                                           \
        quern_status checked_status = (call);                                                      \
        if (checked_status != QUERN_OK) return checked_status;                                     \
    } while (0)

#endif
