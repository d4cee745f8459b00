/* Reading simpleNN's config files: MATLAB assignments of whole numbers and lists of them. */
#include "base/sizes.h"
#include "cnn/shape.h"

#include <inttypes.h>
#include <string.h>

enum key {
    LAYERS,
    CONVOLUTIONS,
    DENSE_LAYERS,
    WIDTH,
    HEIGHT,
    CHANNELS,
    PADDINGS,
    FILTERS,
    STRIDES,
    POOLS,
    NEURONS,
    KEY_COUNT
};

static const struct {
    char name[20];
    uint32_t least;
} keys[KEY_COUNT] = {
    [LAYERS] = {"L", 1},
    [CONVOLUTIONS] = {"LC", 0},
    [DENSE_LAYERS] = {"LF", 1},
    [WIDTH] = {"wd_input", 1},
    [HEIGHT] = {"ht_input", 1},
    [CHANNELS] = {"ch_input", 1},
    [PADDINGS] = {"wd_pad_added", 0},
    [FILTERS] = {"wd_filter", 1},
    [STRIDES] = {"strides", 1},
    [POOLS] = {"wd_subimage_pool", 1},
    [NEURONS] = {"full_neurons", 1},
};

struct setting {
    uint32_t line; /* 0 if it is not set */
    uint32_t count;
    uint32_t values[QUERN_NETWORK_MAX_LAYERS];
};

struct parser {
    const char *at, *end;
    uint32_t line; /* being read, or at fault; 0 for the text as a whole */
    struct setting settings[KEY_COUNT];
};

/* ---- Syntax ---- */

static bool at_one_of(const struct parser *parser, const char *set)
{
    return parser->at < parser->end && *parser->at != '\0' && strchr(set, *parser->at);
}

static bool accept(struct parser *parser, const char *text)
{
    size_t length = strlen(text);
    if ((size_t)(parser->end - parser->at) < length || memcmp(parser->at, text, length) != 0)
        return false;
    parser->at += length;
    return true;
}

/* Skips blanks, comments, line ends and any of `separators`. */
static void skip(struct parser *parser, const char *separators)
{
    for (;;) {
        if (accept(parser, "\r\n") || accept(parser, "\n") || accept(parser, "\r")) {
            parser->line++;
        } else if (at_one_of(parser, "%#") || accept(parser, "...")) {
            while (parser->at < parser->end && !at_one_of(parser, "\r\n"))
                parser->at++;
        } else if (at_one_of(parser, " \t") || at_one_of(parser, separators)) {
            parser->at++;
        } else {
            return;
        }
    }
}

/* Takes the text up to the next delimiter, and returns its length. */
static size_t take_word(struct parser *parser)
{
    const char *start = parser->at;
    while (parser->at < parser->end && !at_one_of(parser, " \t\r\n,;=[]%#"))
        parser->at++;
    return (size_t)(parser->at - start);
}

static quern_status read_number(struct parser *parser, enum key key, quern_error *err)
{
    struct setting *setting = &parser->settings[key];
    const char *word = parser->at;
    size_t length = take_word(parser), digits = 0;
    uint64_t value = 0;
    for (; digits < length && word[digits] >= '0' && word[digits] <= '9'; digits++)
        value = quern_add(quern_mul(value, 10), (uint64_t)(word[digits] - '0'));
    if (length == 0)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s needs a number or a list such as [3,5]",
                          keys[key].name);
    if (digits < length || value < keys[key].least || value > QUERN_LAYER_MAX_VALUES)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s takes whole numbers from %" PRIu32 " to %" PRIu32 ", not '%s'",
                          keys[key].name, keys[key].least, QUERN_LAYER_MAX_VALUES,
                          quern_quote(word, length).text);
    if (setting->count == QUERN_NETWORK_MAX_LAYERS)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s is too long: a network has at most %d layers",
                          keys[key].name, QUERN_NETWORK_MAX_LAYERS);
    setting->values[setting->count++] = (uint32_t)value;
    return QUERN_OK;
}

static quern_status read_list(struct parser *parser, enum key key, quern_error *err)
{
    uint32_t opened = parser->line;
    for (skip(parser, ",;"); !accept(parser, "]"); skip(parser, ",;")) {
        bool name_follows = parser->line > opened && !at_one_of(parser, "0123456789-.");
        if (parser->at == parser->end || name_follows) {
            parser->line = opened;
            return QUERN_FAIL(err, QUERN_EINPUT, "the list of %s lacks its ']'", keys[key].name);
        }
        QUERN_CHECK(read_number(parser, key, err));
    }
    (void)accept(parser, "'"); /* a transposed list is the same list */
    return QUERN_OK;
}

static quern_status read_key(struct parser *parser, enum key *key, quern_error *err)
{
    const char *word = parser->at;
    size_t length = take_word(parser);
    for (*key = 0; *key < KEY_COUNT; ++*key)
        if (strlen(keys[*key].name) == length && memcmp(keys[*key].name, word, length) == 0)
            return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT,
                      "'%s' is not a setting; they are L, LC, LF, wd_input, ht_input, ch_input, "
                      "wd_pad_added, wd_filter, strides, wd_subimage_pool and full_neurons",
                      quern_quote(word, length ? length : 1).text);
}

static quern_status read_setting(struct parser *parser, quern_error *err)
{
    enum key key;
    QUERN_CHECK(read_key(parser, &key, err));
    struct setting *setting = &parser->settings[key];
    if (setting->line)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s was already set on line %" PRIu32 "; keep one",
                          keys[key].name, setting->line);
    setting->line = parser->line;
    skip(parser, "");
    if (!accept(parser, "=")) {
        parser->line = setting->line;
        return QUERN_FAIL(err, QUERN_EINPUT, "expected '=' after %s", keys[key].name);
    }
    skip(parser, "");
    return accept(parser, "[") ? read_list(parser, key, err) : read_number(parser, key, err);
}

/* ---- Meaning ---- */

static quern_status expect_count(struct parser *parser, enum key key, uint32_t count,
                                 const char *why, quern_error *err)
{
    const struct setting *setting = &parser->settings[key];
    parser->line = setting->line;
    if (setting->count == count) return QUERN_OK;
    if (!setting->line) return QUERN_FAIL(err, QUERN_EINPUT, "%s is not set", keys[key].name);
    return QUERN_FAIL(err, QUERN_EINPUT, "%s needs %" PRIu32 " %s%s, but has %" PRIu32,
                      keys[key].name, count, count == 1 ? "value" : "values", why, setting->count);
}

/* L and LF repeat what the lists say, so they may be left out. */
static quern_status expect_total(struct parser *parser, enum key key, uint32_t total,
                                 const char *source, quern_error *err)
{
    const struct setting *setting = &parser->settings[key];
    if (!setting->line) return QUERN_OK;
    QUERN_CHECK(expect_count(parser, key, 1, "", err));
    if (setting->values[0] == total) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINPUT, "%s is %" PRIu32 ", but %s %" PRIu32 "; make them agree",
                      keys[key].name, setting->values[0], source, total);
}

static quern_status check_counts(struct parser *parser, quern_error *err)
{
    QUERN_CHECK(expect_count(parser, CONVOLUTIONS, 1, "", err));
    QUERN_CHECK(expect_count(parser, WIDTH, 1, "", err));
    QUERN_CHECK(expect_count(parser, HEIGHT, 1, "", err));
    uint32_t convolutions = parser->settings[CONVOLUTIONS].values[0];
    uint32_t dense = parser->settings[NEURONS].count;
    QUERN_CHECK(expect_count(parser, CHANNELS, convolutions + 1,
                             " (the image's, then one for each of the LC convolutions)", err));
    for (enum key key = PADDINGS; key <= POOLS; key++)
        QUERN_CHECK(
            expect_count(parser, key, convolutions, " (one for each of the LC convolutions)", err));
    QUERN_CHECK(expect_count(parser, NEURONS, dense ? dense : 1, " or more", err));
    if (convolutions + dense > QUERN_NETWORK_MAX_LAYERS)
        return QUERN_FAIL(err, QUERN_EINPUT, "a network has at most %d layers",
                          QUERN_NETWORK_MAX_LAYERS);
    QUERN_CHECK(expect_total(parser, DENSE_LAYERS, dense, "full_neurons lists", err));
    return expect_total(parser, LAYERS, convolutions + dense, "LC and full_neurons make", err);
}

static void fill_shape(const struct setting *settings, struct quern_shape *shape)
{
    uint32_t convolutions = settings[CONVOLUTIONS].values[0];
    shape->info.channels = settings[CHANNELS].values[0];
    shape->info.height = settings[HEIGHT].values[0];
    shape->info.width = settings[WIDTH].values[0];
    shape->info.layers = convolutions + settings[NEURONS].count;
    for (uint32_t m = 0; m < convolutions; m++)
        shape->layers[m] = (quern_layer_info){.channels = settings[CHANNELS].values[m + 1],
                                              .filter = settings[FILTERS].values[m],
                                              .stride = settings[STRIDES].values[m],
                                              .padding = settings[PADDINGS].values[m],
                                              .pool = settings[POOLS].values[m]};
    for (uint32_t m = convolutions; m < shape->info.layers; m++)
        shape->layers[m].channels = settings[NEURONS].values[m - convolutions];
}

static quern_status parse(struct parser *parser, struct quern_shape *shape, quern_error *err)
{
    (void)accept(parser, "\xef\xbb\xbf");
    for (skip(parser, ",;"); parser->at < parser->end; skip(parser, ",;"))
        QUERN_CHECK(read_setting(parser, err));
    QUERN_CHECK(check_counts(parser, err));
    fill_shape(parser->settings, shape);
    parser->line = 0;
    return quern_shape_complete(shape, err);
}

quern_status quern_shape_parse(const char *text, size_t length, const char *name,
                               struct quern_shape *shape, quern_error *err)
{
    if (length == 0) return QUERN_FAIL(err, QUERN_EINPUT, "%s is empty", name);
    if (quern_is_file(text, length))
        return QUERN_FAIL(err, QUERN_EINPUT, "%s is a .qrn file, not a network's config", name);
    if (length > QUERN_NETWORK_MAX_CONFIG_BYTES)
        return QUERN_FAIL(err, QUERN_EINPUT, "%s has more than %d bytes: too many for a config",
                          name, QUERN_NETWORK_MAX_CONFIG_BYTES);
    struct parser parser = {.at = text, .end = text + length, .line = 1};
    if (parse(&parser, shape, err) == QUERN_OK) return QUERN_OK;
    if (parser.line)
        quern_error_prefix(err, "%s:%" PRIu32 ": ", name, parser.line);
    else
        quern_error_prefix(err, "%s: ", name);
    return QUERN_EINPUT;
}
