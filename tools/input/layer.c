/* Reading from a layer, with a look ahead at its first bytes. */
#include "input/layer.h"

#include "cli/cli.h"

#include <string.h>

static quern_status read_fresh(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                               quern_error *err)
{
    *got = 0;
    if (layer->ended || !capacity) return QUERN_OK;
    if (cli_interrupted()) return cli_fail(err, QUERN_ECANCELLED, "interrupted");
    quern_status st = layer->read(layer, buffer, capacity, got, err);
    layer->ended = st == QUERN_OK && *got == 0;
    return st;
}

quern_status input_layer_read(input_layer *layer, void *buffer, size_t capacity, size_t *got,
                              quern_error *err)
{
    size_t waiting = layer->peeked - layer->replayed;
    if (!waiting) return read_fresh(layer, buffer, capacity, got, err);
    *got = waiting < capacity ? waiting : capacity;
    memcpy(buffer, layer->start + layer->replayed, *got);
    layer->replayed += *got;
    return QUERN_OK;
}

quern_status input_layer_peek(input_layer *layer, quern_id *start, quern_error *err)
{
    quern_status st = QUERN_OK;
    while (st == QUERN_OK && layer->peeked < sizeof layer->start && !layer->ended) {
        size_t got;
        st = read_fresh(layer, layer->start + layer->peeked, sizeof layer->start - layer->peeked,
                        &got, err);
        layer->peeked += got;
    }
    *start = (quern_id){layer->start, layer->peeked};
    return st;
}

quern_status input_layer_drain(input_layer *layer, quern_error *err)
{
    char unused[1 << 14];
    quern_status st = QUERN_OK;
    for (size_t got = 1; st == QUERN_OK && got;)
        st = input_layer_read(layer, unused, sizeof unused, &got, err);
    return st;
}

void input_layer_restart(input_layer *layer)
{
    layer->peeked = layer->replayed = 0;
    layer->ended = false;
}

quern_status input_damaged(const input_layer *layer, const char *format, const char *cause,
                           quern_error *err)
{
    return cli_fail(err, QUERN_EINPUT,
                    "%s: the %s data is cut or damaged (%s); download or pack it again",
                    layer->name, format, cause ? cause : "it cannot be decoded");
}
