/* What `recommend` and `similar` have in common: whose lists to make, what may appear in them, and
 * printing them. */
#ifndef SERVING_LISTING_H
#define SERVING_LISTING_H

#include "serving/groups.h"
#include "serving/id_file.h"
#include "serving/models.h"
#include "serving/titles.h"

#include <quern/recommend.h>

typedef struct {
    cli_list named; /* the operands */
    bool all;
    cli_list ids, candidates, block, titles;
    cli_list basket; /* a command may bind this, in place of whose lists to make */
    bool why;        /* likewise, to add each item's reason */
    const char *title_columns;
    group_settings groups;
    quern_filter filter;
    quern_list_options options;
} listing_settings;

/* The options of a listing_settings. The command binds its operands to `named`. */
extern const cli_group listing_group;

typedef struct {
    cli_context *cli;
    quern_model *model;
    quern_side side; /* of what is listed */
    id_file wanted;  /* `ids` is NULL for --all */
    id_file *files;  /* of --ids, which hold the bytes of `wanted` */
    size_t file_count;
    listed_ids candidates, blocked;
    quern_groups *groups;
    titles titles;
    uint32_t *reasons;          /* for the list in hand; NULL unless they are wanted */
    const quern_basket *basket; /* set by the command, if the list is for one */
    const char *columns[7];
    uint64_t unknown;
} listing;

/* Opens the model and the files that the settings name, and completes settings->options. `owner`
 * and `member` name the first two columns, such as "user" and "item". */
quern_status listing_open(cli_context *cli, const char *model, listing_settings *settings,
                          quern_side side, const char *owner, const char *member, listing *out,
                          quern_error *err);

/* A quern_list_fn whose user is the listing. Begin a table of its `columns` first. */
quern_status listing_print(const quern_list *list, void *user, quern_error *err);

/* Call it after a failure too. */
void listing_close(listing *all);

#endif
