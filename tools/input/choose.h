/* Choosing the ratings among the files of an archive or a directory. */
#ifndef INPUT_CHOOSE_H
#define INPUT_CHOOSE_H

#include <quern/core.h>

/* Zero it to start. */
typedef struct {
    struct input_entry {
        char *name;
        bool chosen;
    } * entries;
    size_t count, capacity;
} input_listing;

/* Adds a copy of `name`. */
quern_status input_listing_add(input_listing *listing, const char *name, quern_error *err);
void input_listing_clear(input_listing *listing);

/* Marks the entries that match `member` or, if that is NULL, those that plainly are the data: the
 * only data file, the one named like ratings, or a job's parts. Otherwise it asks for --member. */
quern_status input_choose(input_listing *listing, const char *place, const char *member,
                          quern_error *err);

/* Marks all but such files as a README or _SUCCESS. */
quern_status input_choose_all(input_listing *listing, const char *place, quern_error *err);

/* Whether the file lies in a directory like day=1, as Spark and Hive name their partitions. */
bool input_is_in_partition(const char *path);

bool input_has_suffix(const char *name, const char *suffix);

#endif
