/* Prints how the schedules would keep many workers busy on the tiles of a ratings file. */
#include "ratings/tiles.h"
#include "training/simulation.h"

#include <stdio.h>
#include <stdlib.h>

static quern_status measure_tiles(const quern_ratings *ratings, double *sizes, quern_error *err)
{
    struct quern_grid grid;
    struct quern_chunk chunk;
    quern_status st;
    QUERN_TRY(quern_chunk_init(&chunk, ratings, false, err));
    QUERN_TRY(quern_ratings_grid(ratings, &grid, err));
    for (uint64_t tile = 0; tile < (uint64_t)grid.blocks[0] * grid.blocks[1]; tile++) {
        for (uint64_t i = grid.tile_chunks[tile]; i < grid.tile_chunks[tile + 1]; i++) {
            QUERN_TRY(quern_chunk_decode(&chunk, ratings, &grid, tile, i, err));
            sizes[tile] += chunk.count;
        }
    }
done:
    quern_chunk_release(&chunk);
    return st;
}

int main(int argc, char **argv)
{
    quern_error err = {.message = "usage: simulate DATA.qrn WORKERS"};
    quern_ratings *ratings = NULL;
    double *sizes = NULL;
    quern_status st = argc == 3 ? quern_ratings_open(argv[1], NULL, &ratings, &err) : QUERN_EINVAL;
    if (st != QUERN_OK) goto done;
    const quern_ratings_info *info = quern_ratings_describe(ratings);
    QUERN_TRY(QUERN_NEW(sizes, (uint64_t)info->user_blocks * info->item_blocks, &err));
    QUERN_TRY(measure_tiles(ratings, sizes, &err));
    for (quern_schedule s = QUERN_SCHEDULE_HOGWILD; s <= QUERN_SCHEDULE_STRATA; s++) {
        const char *name = s == QUERN_SCHEDULE_HOGWILD ? "hogwild" : "strata";
        const struct simulation found = simulate(s, info->user_blocks, info->item_blocks, sizes,
                                                 (unsigned)strtoul(argv[2], NULL, 10));
        printf("%s_busy\t%g\n%s_contended\t%g\n%s_stays\t%g\n", name, found.busy, name,
               found.contended, name, found.stays);
    }
done:
    if (st != QUERN_OK) (void)fprintf(stderr, "%s\n", err.message);
    quern_free(sizes);
    quern_ratings_close(ratings);
    return st != QUERN_OK;
}
