/* What every part of quern shares: statuses, errors, ids, progress and byte streams.
 *
 * The library never prints, exits, handles signals or reads the locale, and it leaves the caller's
 * floating-point mode as it found it.
 *
 * A function that can fail returns a quern_status and takes a quern_error last, which may be NULL.
 * On failure it sets the handles that it would have returned to NULL and leaves nothing to free.
 *
 * Option and result structs begin with their own size, so that later releases can add fields.
 * Fill options with their _init function; NULL stands for the defaults. Set the `size` of a result
 * before passing it. Either kind without a size is QUERN_EINVAL. */
#ifndef QUERN_CORE_H
#define QUERN_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These go around the declarations of each header, for C++. */
#ifdef __cplusplus
#define QUERN_BEGIN_DECLS extern "C" {
#define QUERN_END_DECLS }
#else
#define QUERN_BEGIN_DECLS
#define QUERN_END_DECLS
#endif

QUERN_BEGIN_DECLS

#define QUERN_VERSION "1.1.0"
#define QUERN_FORMAT_VERSION 1

typedef enum quern_status {
    QUERN_OK = 0,
    QUERN_EINVAL = 1,     /* an argument or option is wrong, or would do nothing */
    QUERN_ENOMEM = 2,     /* memory or threads ran out, or would */
    QUERN_EIO = 3,        /* the system refused to open, read or write */
    QUERN_EINPUT = 4,     /* data is malformed, ambiguous or empty, or does not suit the task */
    QUERN_ECORRUPT = 5,   /* a .qrn file is cut or damaged */
    QUERN_ENEWER = 6,     /* a .qrn file needs a newer quern */
    QUERN_EKIND = 7,      /* not a .qrn file, or one of another kind */
    QUERN_ELIMIT = 8,     /* beyond a stated limit */
    QUERN_ENOTFOUND = 9,  /* no such id */
    QUERN_EDIVERGED = 10, /* training stopped giving finite numbers */
    QUERN_ECANCELLED = 11 /* a callback asked to stop */
} quern_status;

/* Owned by the caller and written only on failure. The message is one NUL-terminated line.
 * Where it advises an option, it has the field's name in backquotes: `final_lr` or `solver=sgd`. */
typedef struct quern_error {
    quern_status status;
    char message[1020];
} quern_error;

/* A user or item id: any bytes, compared exactly, not NUL-terminated. */
typedef struct quern_id {
    const char *bytes;
    size_t length;
} quern_id;

/* Arrays of two are indexed by side. */
typedef enum quern_side { QUERN_USERS = 0, QUERN_ITEMS = 1 } quern_side;

typedef struct quern_progress {
    const char *phase; /* a few words, valid during the callback */
    uint64_t done;
    uint64_t total; /* 0 when unknown */
} quern_progress;

/* Runs on the thread that made the long call, several times a second or more.
 * Returning false ends that call with QUERN_ECANCELLED. */
typedef bool (*quern_progress_fn)(const quern_progress *progress, void *user);

/* A source of bytes. `read` stores up to `capacity` of them and sets *got, to 0 only at the end;
 * on failure it fills `err` (never NULL) and returns its status. One thread calls it at a time. */
typedef struct quern_stream {
    const char *name; /* for messages */
    quern_status (*read)(void *user, void *buffer, size_t capacity, size_t *got, quern_error *err);
    void *user;
} quern_stream;

/* The functions below cannot fail and are safe from any thread. Their strings are static. */

/* QUERN_VERSION as the library was built. */
const char *quern_version(void);

/* A few words for `status`. */
const char *quern_status_name(quern_status status);

/* The kernels that new work would use: "avx512", "avx2", "sse2", "neon" or "portable".
 * The environment variable QUERN_KERNELS may name a plainer set than the CPU's best. */
const char *quern_kernels_name(void);

/* What a thread option of 0 means: the CPUs that affinity and the cgroup quota leave us. */
unsigned quern_default_threads(void);

/* The id that a NUL-terminated string spells. It points into `text`. */
quern_id quern_id_of(const char *text);

/* Releases a buffer that the library handed over. Accepts NULL. */
void quern_free(void *buffer);

QUERN_END_DECLS
#endif
