/* Choosing and reaching the members of an archive. */
#include "cnn/members.h"

#include "cli/cli.h"

#include <string.h>

quern_status cnn_choose_members(cnn_members *members, const char *path, const char *pattern,
                                quern_error *err)
{
    input_listing *listing = &members->listing;

    if (!input_source_member(members->source))
        return cli_fail(err, QUERN_EINPUT, "%s is not an archive, so it has no member %s", path,
                        pattern);
    CLI_CHECK(input_source_keep(members->source, NULL, err));
    for (bool found = true; found;) {
        CLI_CHECK(input_listing_add(listing, input_source_member(members->source), err));
        CLI_CHECK(input_source_next(members->source, &found, err));
    }
    members->position = listing->count;
    if (!pattern && listing->count > 1 &&
        (input_choose(listing, path, "data_batch_[1-5].bin", err) == QUERN_OK ||
         input_choose(listing, path, "train.bin", err) == QUERN_OK)) {
        members->test_left_out = true;
        return QUERN_OK;
    }
    return input_choose(listing, path, pattern, err);
}

quern_status cnn_next_member(cnn_members *members, bool *found, quern_error *err)
{
    struct input_entry *entries = members->listing.entries;
    size_t next = 0;

    *found = false;
    for (size_t i = 0; i < members->listing.count; i++)
        if (entries[i].chosen && (!*found || strverscmp(entries[i].name, entries[next].name) < 0)) {
            next = i;
            *found = true;
        }
    if (!*found) return QUERN_OK;
    entries[next].chosen = false;
    if (next < members->position) {
        CLI_CHECK(input_source_rewind(members->source, err));
        members->position = 0;
    }
    for (; members->position < next; members->position++) {
        CLI_CHECK(input_source_next(members->source, found, err));
        if (!*found) return cli_fail(err, QUERN_EIO, "the archive changed while it was being read");
    }
    return QUERN_OK;
}
