/* A small file of each kind and codec, and everything that a program may do with one. Nothing here
 * makes an assertion, so all of it can run while faults are armed. */
#ifndef QUERN_TESTS_SAMPLES_H
#define QUERN_TESTS_SAMPLES_H

#include <quern/file.h>

enum sample {
    SAMPLE_RATINGS,     /* with times, and values from a dictionary */
    SAMPLE_RATINGS_LZ4, /* with too many values for one */
    SAMPLE_IMAGES,      /* bytes and labels */
    SAMPLE_IMAGES_LZ4,  /* floats and targets */
    SAMPLE_MODEL,       /* with seen items */
    SAMPLE_NETWORK,     /* in the middle of a run */
    SAMPLE_BLEND,       /* with every part */
    SAMPLES
};

extern const char *const sample_paths[SAMPLES];
extern const quern_kind sample_kinds[SAMPLES];

/* How many threads the calls below use (default 1). */
extern unsigned sample_threads;

/* Writes a sample to `path`. The models and the network need the samples before them in place. */
quern_status make_sample(enum sample sample, const char *path, quern_error *err);
quern_status make_samples(quern_error *err);

struct factor_inputs;
struct network_inputs;

/* One command's worth of work on a file of `kind`. It has one of the two functions. */
struct use {
    quern_kind kind;
    const char *name;
    quern_status (*on_factors)(const struct factor_inputs *in, quern_error *err);
    quern_status (*on_network)(const struct network_inputs *in, quern_error *err);
};

/* Ends with {0}. */
extern const struct use uses[];

/* Uses the file at `path`, with sound samples for any other input. *digest covers the results. */
quern_status run_use(const struct use *use, const char *path, uint64_t *digest, quern_error *err);

/* Opens the file as `kind` with full verification. */
quern_status verify_as(quern_kind kind, const char *path, quern_error *err);

/* Whether QUERN_TEST_FULL asks for every case, and not a spread of them. */
bool full_run(void);

#endif
