/* Ratings as a plain list: what the builder is given, and what the tests compare its files with. */
#ifndef QUERN_TESTS_RATINGS_TABLE_H
#define QUERN_TESTS_RATINGS_TABLE_H

#include <quern/builder.h>

#include "support.h"

struct row {
    char user[24], item[24];
    float value;
    int64_t time;
};

struct table {
    struct row *rows;
    size_t count;
};

struct table_shape {
    size_t rows;
    unsigned users, items;
    unsigned values; /* how many different ones, at most */
    int64_t tick;    /* times are multiples of it; 0 for none */
    unsigned ticks;
};

/* Skewed ratings in random order, with short and long ids. Pairs may repeat. */
struct table table_random(uint64_t seed, struct table_shape shape);
void table_free(struct table table);

/* By user and item, keeping the order of repeats. */
void table_sort(struct table *table);
bool same_pair(const struct row *a, const struct row *b);

quern_builder_options default_options(void);
void table_add(const struct table *table, quern_builder *builder);

/* In memory, and verified. `options` and `report` may be NULL. */
quern_ratings *table_build(const struct table *table, const quern_builder_options *options,
                           quern_builder_report *report);

/* Sorted. */
struct table table_read(const quern_ratings *ratings);

/* `expected` must be sorted. Values are compared by their bits. */
void assert_holds(const quern_ratings *ratings, const struct table *expected);
void assert_same_bytes(const quern_ratings *a, const quern_ratings *b);

#endif
