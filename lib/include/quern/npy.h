/* NumPy's .npy files of plain numbers: how arrays enter and leave quern. */
#ifndef QUERN_NPY_H
#define QUERN_NPY_H

#include <quern/core.h>
#include <quern/output.h>

QUERN_BEGIN_DECLS

#define QUERN_NPY_MAX_DIMENSIONS 8

typedef enum quern_npy_type {
    QUERN_NPY_BOOL = 1,
    QUERN_NPY_U8 = 2,
    QUERN_NPY_I8 = 3,
    QUERN_NPY_U16 = 4,
    QUERN_NPY_I16 = 5,
    QUERN_NPY_U32 = 6,
    QUERN_NPY_I32 = 7,
    QUERN_NPY_U64 = 8,
    QUERN_NPY_I64 = 9,
    QUERN_NPY_F16 = 10,
    QUERN_NPY_F32 = 11,
    QUERN_NPY_F64 = 12
} quern_npy_type;

/* ---- Writing ---- */

/* Starts an array in a new `output`. Follow it with exactly the array's values, last index fastest,
 * in any number of quern_output_write() calls, and commit. Fails with QUERN_EINVAL or QUERN_EIO. */
quern_status quern_npy_write_header(quern_output *output, quern_npy_type type,
                                    const uint64_t *shape, size_t dimensions, quern_error *err);

/* The header and all of `values` at once. The output is still the caller's to commit. */
quern_status quern_npy_write(quern_output *output, quern_npy_type type, const uint64_t *shape,
                             size_t dimensions, const void *values, quern_error *err);

/* ---- Reading ---- */

/* One thread at a time may use a reader, and after a failure it can only be closed. */
typedef struct quern_npy quern_npy;

typedef struct quern_npy_info {
    size_t size;
    quern_npy_type type;
    size_t dimensions;
    uint64_t shape[QUERN_NPY_MAX_DIMENSIONS];
    uint64_t count; /* of values, as the header claims: check it before allocating by it */
} quern_npy_info;

/* Reads the header from `stream`, whose name and user must outlive the reader. The caller owns
 * *out. Fails with QUERN_EINPUT, QUERN_ENOMEM or the stream's status. */
quern_status quern_npy_open(const quern_stream *stream, quern_npy **out, quern_error *err);

/* Accepts NULL. */
void quern_npy_close(quern_npy *npy);

/* Valid until the reader is closed. Cannot fail. */
const quern_npy_info *quern_npy_describe(const quern_npy *npy);

/* Reads the next `count` values as doubles, last index fastest whatever the file's order and byte
 * order; a file in Fortran order is held in memory for that. Fails with QUERN_EINVAL if fewer are
 * left, QUERN_EINPUT if the file is cut or goes on after its last value, QUERN_ENOMEM or the
 * stream's status. */
quern_status quern_npy_read(quern_npy *npy, double *out, size_t count, quern_error *err);

QUERN_END_DECLS
#endif
