/* Ratings files past their checksums: whatever opens must be safe to read and to split, and
 * whatever verifies must be readable in full. */
#include "reseal.h"

#include <quern/ratings.h>

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A few bytes may rightly stand for thousands of ratings. */
enum { MOST_RATINGS = 50000 };

static bool look_up(const quern_ratings *ratings, quern_side side, uint32_t index)
{
    quern_id id;
    uint32_t found;
    uint64_t count;
    return quern_ratings_id(ratings, side, index, &id, NULL) == QUERN_OK &&
           quern_ratings_find(ratings, side, id, &found, NULL) == QUERN_OK && found == index &&
           quern_ratings_count(ratings, side, index, &count, NULL) == QUERN_OK && count > 0;
}

static bool read_all(const quern_ratings *ratings)
{
    const quern_ratings_info *info = quern_ratings_describe(ratings);
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch = {.count = 1};
    bool sound = quern_ratings_cursor_create(ratings, &cursor, NULL) == QUERN_OK;
    while (sound && batch.count > 0) {
        sound = quern_ratings_cursor_next(cursor, &batch, NULL) == QUERN_OK;
        for (size_t k = 0; k < batch.count; k++)
            if (batch.users[k] >= info->users || batch.items[k] >= info->items ||
                !(batch.values[k] >= info->min && batch.values[k] <= info->max))
                abort();
        if (batch.count > 0)
            sound = look_up(ratings, QUERN_USERS, batch.users[0]) &&
                    look_up(ratings, QUERN_ITEMS, batch.items[0]);
    }
    quern_ratings_cursor_free(cursor);
    return sound;
}

/* Whatever it was given, a split that succeeds makes sound files. */
static void split(const quern_ratings *ratings, quern_split_method method)
{
    quern_split_options options;
    quern_ratings *sets[2];
    quern_split_options_init(&options, sizeof options);
    options.method = method;
    options.threads = 1;
    options.memory = 8 << 20;
    if (quern_ratings_split(ratings, &options, NULL, NULL, &sets[0], &sets[1], NULL)) return;
    for (int set = 0; set < 2; set++) {
        if (quern_ratings_verify(sets[set], NULL, NULL, NULL) != QUERN_OK) abort();
        quern_ratings_close(sets[set]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_ratings *ratings;
    void *image = malloc(size + 1);
    if (!image) return 0;
    memcpy(image, data, size);
    reseal(image, size);
    if (quern_ratings_open_memory(image, size, NULL, &ratings, NULL) == QUERN_OK &&
        quern_ratings_describe(ratings)->count <= MOST_RATINGS) {
        const bool readable = read_all(ratings);
        if (quern_ratings_verify(ratings, NULL, NULL, NULL) == QUERN_OK && !readable) abort();
        if (readable)
            split(ratings, (quern_split_method)(quern_ratings_describe(ratings)->count % 3));
    }
    quern_ratings_close(ratings);
    free(image);
    return 0;
}
