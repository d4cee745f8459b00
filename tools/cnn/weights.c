/* A state dict has NAME.weight and NAME.bias for each layer. Names are the user's own, and a module
 * need not list its layers in the order that it runs them, so each goes to a layer of its shape.
 * Layers of one shape are taken in the file's order, or by number if that is all they differ in. */
#include "cnn/weights.h"

#include "cnn/files.h"
#include "input/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARRAYS = 2 * QUERN_NETWORK_MAX_LAYERS };

struct array {
    char *layer; /* its name up to "weight" or "bias" */
    bool bias, used;
    quern_npy_info info;
    double *values;
};

struct state_dict {
    const cli_context *cli;
    const char *path;
    const quern_network *network;
    struct array arrays[MOST_ARRAYS];
    size_t count;
};

static const char how_to_save[] = "save it with numpy.savez(path, **model.state_dict())";

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), tail = strlen(end);
    return length >= tail && strcmp(text + length - tail, end) == 0;
}

static cli_phrase shape_text(const quern_npy_info *info)
{
    cli_phrase phrase = {"1"};
    for (size_t d = 0, length = 0; d < info->dimensions && length < sizeof phrase.text; d++)
        length += (size_t)snprintf(phrase.text + length, sizeof phrase.text - length, "%s%llu",
                                   d ? "x" : "", (unsigned long long)info->shape[d]);
    return phrase;
}

static quern_npy_info weight_shape(const quern_layer_info *layer)
{
    uint64_t fan_in = layer->weights / layer->channels, filter = layer->filter;
    if (!filter) return (quern_npy_info){.dimensions = 2, .shape = {layer->channels, fan_in}};
    return (quern_npy_info){.dimensions = 4,
                            .shape = {layer->channels, fan_in / (filter * filter), filter, filter}};
}

static bool same_shape(const quern_npy_info *a, const quern_npy_info *b)
{
    return a->dimensions == b->dimensions &&
           memcmp(a->shape, b->shape, a->dimensions * sizeof *a->shape) == 0;
}

/* ---- Reading ---- */

static bool fits_a_layer(const quern_network *network, const struct array *array)
{
    for (uint32_t m = 0; m < quern_network_describe(network)->layers; m++) {
        const quern_layer_info *layer = quern_network_layer(network, m);
        quern_npy_info bias = {.dimensions = 1, .shape = {layer->channels}};
        quern_npy_info weight = weight_shape(layer);
        if (same_shape(&array->info, array->bias ? &bias : &weight)) return true;
    }
    return false;
}

static quern_status add_array(struct state_dict *dict, input_source *source, quern_npy *npy,
                              quern_error *err)
{
    const char *member = input_source_member(source), *name = input_source_stream(source)->name;
    bool bias = ends_with(member, "bias.npy");

    if (!bias && !ends_with(member, "weight.npy"))
        return cli_fail(err, QUERN_EINPUT,
                        "%s is neither all the parameters nor a layer's weight or bias; a state "
                        "dict may hold only Conv2d and Linear layers",
                        name);
    if (dict->count == MOST_ARRAYS)
        return cli_fail(err, QUERN_EINPUT, "%s has more layers than a network can", dict->path);
    struct array *array = &dict->arrays[dict->count++];
    array->bias = bias;
    array->info = *quern_npy_describe(npy);
    array->layer = strndup(member, strlen(member) - strlen(bias ? "bias.npy" : "weight.npy"));
    if (!array->layer) return cli_out_of_memory(err);
    if (!fits_a_layer(dict->network, array))
        return cli_fail(err, QUERN_EINPUT,
                        "%s has the shape %s, which fits no layer of the config; it must describe "
                        "the same Conv2d and Linear layers, and there can be no other weights",
                        name, shape_text(&array->info).text);
    CLI_CHECK(cnn_new_vector(array->info.count, &array->values, err));
    return cnn_read_values(npy, name, array->info.count, array->values, err);
}

/* Reads the present file of `source`, which is the flat vector or one more array of the dict. */
static quern_status read_file(struct state_dict *dict, input_source *source, double **flat,
                              quern_error *err)
{
    const uint64_t *count = &quern_network_describe(dict->network)->parameters;
    const quern_stream *stream = input_source_stream(source);
    const char *member = input_source_member(source);
    quern_npy *npy;

    if (member && ends_with(member, "data.pkl"))
        return cli_fail(err, QUERN_EINPUT, "%s is a pickle from torch.save; %s", dict->path,
                        how_to_save);
    CLI_CHECK(quern_npy_open(stream, &npy, err));
    quern_status st = !member || (dict->count == 0 && quern_npy_describe(npy)->count == *count)
                          ? cnn_take_array(npy, stream->name, count, 1,
                                           "each parameter of the network", flat, err)
                          : add_array(dict, source, npy, err);
    quern_npy_close(npy);
    return st;
}

/* ---- Giving the arrays to the layers ---- */

static bool differ_only_in_numbers(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a) return *a == *b;
    }
}

static struct array *find_weight(struct state_dict *dict, const quern_npy_info *shape)
{
    struct array *best = NULL;
    for (struct array *array = dict->arrays; array < dict->arrays + dict->count; array++) {
        if (array->used || array->bias || !same_shape(&array->info, shape)) continue;
        if (!best || (differ_only_in_numbers(array->layer, best->layer) &&
                      strverscmp(array->layer, best->layer) < 0))
            best = array;
    }
    return best;
}

static struct array *find_bias(struct state_dict *dict, const struct array *weight)
{
    for (struct array *array = dict->arrays; array < dict->arrays + dict->count; array++)
        if (array->bias && array->info.count == weight->info.shape[0] &&
            strcmp(array->layer, weight->layer) == 0)
            return array;
    return NULL;
}

static void place(struct array *array, double *to)
{
    memcpy(to, array->values, array->info.count * sizeof *to);
    array->used = true;
}

static quern_status assemble(struct state_dict *dict, double *flat, quern_error *err)
{
    for (uint32_t m = 0; m < quern_network_describe(dict->network)->layers; m++) {
        const quern_layer_info *layer = quern_network_layer(dict->network, m);
        quern_npy_info shape = weight_shape(layer);
        struct array *weight = find_weight(dict, &shape);
        if (!weight)
            return cli_fail(err, QUERN_EINPUT, "%s has no weight of the shape %s for layer %u",
                            dict->path, shape_text(&shape).text, m + 1);
        struct array *bias = find_bias(dict, weight);
        place(weight, flat + layer->first_parameter);
        if (bias) place(bias, flat + layer->first_parameter + layer->weights);
        cli_note(dict->cli, "layer %u takes %sweight%s", m + 1, weight->layer,
                 bias ? " and its bias" : ", which has no bias: it gets zeros");
    }
    for (const struct array *array = dict->arrays; array < dict->arrays + dict->count; array++)
        if (!array->used)
            return cli_fail(err, QUERN_EINPUT, "%s: the config has no layer left for %s%s",
                            dict->path, array->layer, array->bias ? "bias" : "weight");
    return QUERN_OK;
}

quern_status cnn_read_weights(const cli_context *cli, const char *path,
                              const quern_network *network, double **out, quern_error *err)
{
    struct state_dict *dict = calloc(1, sizeof *dict);
    input_source *source = NULL;
    double *flat = NULL;
    quern_status st;

    *out = NULL;
    if (!dict) return cli_out_of_memory(err);
    dict->cli = cli;
    dict->path = path;
    dict->network = network;
    CLI_TRY(input_source_open(path, &source, err));
    for (bool found = true; found && !flat;) {
        CLI_TRY(read_file(dict, source, &flat, err));
        if (!flat) CLI_TRY(input_source_next(source, &found, err));
    }
    if (!flat) {
        CLI_TRY(cnn_new_vector(quern_network_describe(network)->parameters, &flat, err));
        CLI_TRY(assemble(dict, flat, err));
    }
    *out = flat;
    flat = NULL;
done:
    for (size_t i = 0; i < dict->count; i++) {
        free(dict->arrays[i].layer);
        free(dict->arrays[i].values);
    }
    free(dict);
    free(flat);
    input_source_close(source);
    return st;
}
