/* Makes the library's calls to the system fail on demand, and counts what it holds. The linker's
 * --wrap sends those calls through faults.c. */
#ifndef QUERN_TESTS_FAULTS_H
#define QUERN_TESTS_FAULTS_H

#include <stdbool.h>
#include <stddef.h>

enum fault {
    FAULT_ALLOCATE,
    FAULT_WRITE,
    FAULT_SYNC,
    FAULT_RENAME,
    FAULT_THREAD,
    FAULT_MAP,
    FAULTS
};

struct fault_report {
    long calls;     /* of the armed kind */
    long held;      /* blocks, mappings and threads that were taken and not given back */
    size_t largest; /* allocation that was asked for */
};

/* Fails call `nth` of this kind, from 1, and with `lasting` all later ones. 0 fails none. Check's
 * assertions allocate and write, so make none until faults_end(). */
void faults_begin(enum fault kind, long nth, bool lasting);
struct fault_report faults_end(void);

/* Makes the process die by SIGKILL just before call `nth` of this kind. */
void faults_kill_at(enum fault kind, long nth);

#endif
