/* A binary array behind a .npy or an IDX header. */
#ifndef QUERN_IMPORT_IMAGES_ARRAY_H
#define QUERN_IMPORT_IMAGES_ARRAY_H

#include "import/images/feed.h"

#include <quern/npy.h>

#define QUERN_NPY_MAGIC "\x93NUMPY"
enum { QUERN_NPY_MAGIC_BYTES = 6 };

/* Set `feed` and zero the rest, then read a header. */
struct quern_array {
    struct quern_feed *feed;
    quern_npy_info info;
    bool big_endian;
    bool fortran; /* the first index runs fastest in the file */
    uint64_t next;
};

/* NumPy's letter for the kind of a type, and its bytes; both 0 for an unknown type. */
struct quern_element {
    char kind;
    unsigned char size;
};
struct quern_element quern_element_of(quern_npy_type type);

bool quern_is_npy(const unsigned char *start, size_t size);
bool quern_is_idx(const unsigned char *start, size_t size);
quern_status quern_array_begin_npy(struct quern_array *array, quern_error *err);
quern_status quern_array_begin_idx(struct quern_array *array, quern_error *err);

/* For those two: fills in the count, once the type and the shape are known. */
quern_status quern_array_measure(struct quern_array *array, quern_error *err);

/* As quern_npy_read(). `user` is the array. */
quern_status quern_array_read(void *user, double *out, size_t count, quern_error *err);

#endif
