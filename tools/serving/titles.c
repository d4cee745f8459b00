/* Reading titles, as pairs of an id and a title. */
#include "serving/titles.h"

#include "serving/labels.h"

#include <stdlib.h>
#include <string.h>

static quern_status keep_title(void *user, uint32_t index, quern_id title, bool *gained,
                               quern_error *err)
{
    titles *all = user;
    if (all->by_index[index].bytes) return QUERN_OK;
    char *copy = malloc(title.length + 1);
    if (!copy) return cli_out_of_memory(err);
    memcpy(copy, title.bytes, title.length);
    all->by_index[index] = (quern_id){copy, title.length};
    *gained = true;
    return QUERN_OK;
}

quern_status titles_read(cli_context *cli, const char *path, const char *columns,
                         const quern_model *model, quern_side side, titles *out, quern_error *err)
{
    const quern_model_info *info = quern_model_describe(model);
    uint32_t count = side == QUERN_USERS ? info->users : info->items;
    if (!out->by_index) out->by_index = calloc(count, sizeof *out->by_index);
    if (!out->by_index) return cli_out_of_memory(err);
    out->count = count;
    const labels_request request = {model, side, columns, "title", "TITLE", keep_title, out};
    return labels_read(cli, &request, path, err);
}

void titles_release(titles *all)
{
    for (uint32_t i = 0; i < all->count; i++)
        free((void *)all->by_index[i].bytes);
    free(all->by_index);
    *all = (titles){0};
}
