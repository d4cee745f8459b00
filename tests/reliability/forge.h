/* Makes files whose checksums are right and whose contents are wrong: load a sound file, change
 * what it says by name, and save it sealed again. */
#ifndef QUERN_TESTS_FORGE_H
#define QUERN_TESTS_FORGE_H

#include "container/layout.h"

struct forgery {
    unsigned char *bytes;
    size_t size;
    struct quern_header *header;
    struct quern_column_entry *columns;
};

struct forgery forge_load(const char *path);

/* Seals the file, writes it and frees the forgery. */
void forge_save(struct forgery *forgery, const char *path);

/* These end the test if the file has no such thing. */
struct quern_column_entry *forge_column(const struct forgery *forgery, const char *name);
struct quern_property_entry *forge_property(const struct forgery *forgery, const char *name);

/* Sets an element of a raw column, in the column's own type; an integer takes the low bits. */
void forge_element(const struct forgery *forgery, const struct quern_column_entry *column,
                   uint64_t index, double value);

/* Sets a property, in its own type. */
void forge_number(struct quern_property_entry *property, double value);

#endif
