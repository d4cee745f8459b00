/* Delimited text whose rows are all numbers, under an optional header. */
#ifndef QUERN_IMPORT_IMAGES_TABLE_H
#define QUERN_IMPORT_IMAGES_TABLE_H

#include "import/images/feed.h"

/* Set `feed` and zero the rest to start; quern_free() `values` at the end. */
struct quern_table {
    struct quern_feed *feed;
    char separator; /* a space stands for any run of blanks */
    size_t columns; /* without a first one of row names */
    double *values; /* [columns]: the present row */
    bool ended;

    /* What the header says: */
    bool header;
    bool row_names;      /* the first column names the rows, and is passed over */
    bool pixels_first;   /* the first of `columns` is called something like "pixel0" */
    size_t label_column; /* counted from 1; 0 if none is called "label" or the like */
};

/* Passes the header and reads the first row. */
quern_status quern_table_begin(struct quern_table *table, quern_error *err);
quern_status quern_table_next(struct quern_table *table, quern_error *err);

#endif
