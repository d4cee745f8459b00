/* Finding images among the files of an archive. Set `source`, which must be at the archive's start,
 * and zero the rest; input_listing_clear() the listing at the end. */
#ifndef CNN_MEMBERS_H
#define CNN_MEMBERS_H

#include "input/choose.h"
#include "input/source.h"

typedef struct {
    input_source *source;
    input_listing listing;
    size_t position;    /* of the source in the listing */
    bool test_left_out; /* CIFAR's training batches were chosen for want of a pattern */
} cnn_members;

/* Chooses the files that match `pattern`. Without one: CIFAR's training batches, or the only file
 * of data. */
quern_status cnn_choose_members(cnn_members *members, const char *path, const char *pattern,
                                quern_error *err);

/* Moves the source to the next chosen file in the order of their names, if there is one. */
quern_status cnn_next_member(cnn_members *members, bool *found, quern_error *err);

#endif
