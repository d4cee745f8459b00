/* Images as LIBSVM text: "LABEL INDEX:VALUE ...", where absent pixels are 0. */
#include "base/sizes.h"
#include "import/images/importer.h"
#include "import/text/number.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Takes the next word off the line; its length is 0 if there is none before a comment. */
static quern_id next_word(quern_id *line)
{
    const char *at = line->bytes, *end = at + line->length;

    while (at < end && quern_is_blank(*at))
        at++;
    const char *start = at;
    while (at < end && !quern_is_blank(*at) && *at != '#')
        at++;
    *line = (quern_id){at, (size_t)(end - at)};
    return (quern_id){start, (size_t)(at - start)};
}

/* Targets are joined by commas. */
static quern_status read_answer(quern_image_importer *importer, quern_id word, quern_error *err)
{
    size_t count = quern_max(importer->options.targets, 1);
    const char *at = word.bytes, *end = at + word.length;

    for (size_t i = 0; i < count; i++) {
        const char *stop = i + 1 < count ? memchr(at, ',', (size_t)(end - at)) : end;
        if (!stop || !quern_parse_number(at, (size_t)(stop - at), &importer->answer[i]))
            return QUERN_BAD_LINE(importer->text, err, "the line starts with '%s', not with %s",
                                  quern_quote(word.bytes, word.length).text,
                                  count > 1 ? "its targets, joined by commas" : "a numeric label");
        at = stop + 1;
    }
    return QUERN_OK;
}

/* Pixels that the line has not named yet are NaN. */
static quern_status read_pixel(quern_image_importer *importer, quern_id word, bool zero_based,
                               quern_error *err)
{
    const struct quern_feed *feed = importer->text;
    uint64_t index = 0;
    size_t digits = 0;
    double value;

    if (word.length > 4 && memcmp(word.bytes, "qid:", 4) == 0) return QUERN_OK;
    for (; digits < word.length && word.bytes[digits] >= '0' && word.bytes[digits] <= '9'; digits++)
        index = quern_add(quern_mul(index, 10), (uint64_t)(word.bytes[digits] - '0'));
    if (digits == 0 || digits == word.length || word.bytes[digits] != ':' ||
        !quern_parse_number(word.bytes + digits + 1, word.length - digits - 1, &value))
        return QUERN_BAD_LINE(feed, err, "'%s' is not an index, a colon and a finite number",
                              quern_quote(word.bytes, word.length).text);
    if (index == 0 && !zero_based)
        return QUERN_BAD_LINE(feed, err,
                              "indices start at 1; if these start at 0, give `zero_based`");
    uint64_t position = index - !zero_based;
    if (position >= importer->values)
        return QUERN_BAD_LINE(feed, err,
                              "index %" PRIu64 " is beyond the %zu values of a " QUERN_SHAPE
                              " image; give the right `shape`",
                              index, importer->values, QUERN_SHAPE_OF(importer->report.shape));
    if (!isnan(importer->row[position]))
        return QUERN_BAD_LINE(feed, err, "index %" PRIu64 " comes twice", index);
    importer->row[position] = value;
    return QUERN_OK;
}

static quern_status read_pixels(quern_image_importer *importer, quern_id line, bool zero_based,
                                quern_error *err)
{
    for (size_t i = 0; i < importer->values; i++)
        importer->row[i] = NAN;
    for (quern_id word = next_word(&line); word.length; word = next_word(&line))
        QUERN_CHECK(read_pixel(importer, word, zero_based, err));
    for (size_t i = 0; i < importer->values; i++)
        if (isnan(importer->row[i])) importer->row[i] = 0;
    return QUERN_OK;
}

/* scikit-learn counts from 0 by default, and says so if it writes comments at all. */
static bool says_zero_based(quern_id text)
{
    static const char notice[] = "# Column indices are zero-based";
    return quern_starts_with(text, "#") && memmem(text.bytes, text.length, notice, strlen(notice));
}

/* The largest number that stands between a blank and a colon, outside comments. */
static uint64_t largest_index(const unsigned char *text, size_t size)
{
    uint64_t largest = 0, index = 0;
    bool in_index = false, in_comment = false;

    for (size_t i = 0; i < size; i++) {
        char c = (char)text[i];
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (in_index && c >= '0' && c <= '9') {
            index = quern_add(quern_mul(index, 10), (uint64_t)(c - '0'));
            continue;
        }
        if (in_index && c == ':') largest = quern_max(largest, index);
        in_index = !in_comment && quern_is_blank(c);
        index = 0;
    }
    return largest;
}

/* Takes the least square that holds the first rows. Their largest index may fall short of it:
 * MNIST's is 780, as its last four pixels are always 0. */
static quern_status guess_shape(quern_image_importer *importer, struct quern_feed *feed,
                                quern_error *err)
{
    enum { LOOKAHEAD = 4 << 20, LARGEST_GUESS = 3 * 512 * 512 };
    const unsigned char *head;
    size_t size;

    QUERN_CHECK(quern_feed_peek(feed, LOOKAHEAD, &head, &size, err));
    size = quern_min(size, LOOKAHEAD);
    bool zero_based =
        importer->options.zero_based || says_zero_based((quern_id){(const char *)head, size});
    uint64_t values = quern_add(largest_index(head, size), zero_based);
    if (values < 2 || values > LARGEST_GUESS)
        return QUERN_BAD_FILE(importer->name, err,
                              "LIBSVM text does not say what shape its images have; give it with "
                              "`shape` CxHxW, such as 1x28x28, or take a network's");
    uint64_t colour = (uint64_t)lround(sqrt((double)values / 3));
    uint64_t gray = (uint64_t)ceil(sqrt((double)values));
    bool is_colour = colour > 1 && 3 * colour * colour == values;
    return quern_importer_shape_rows(importer, is_colour ? values : gray * gray, err);
}

quern_status quern_import_libsvm(quern_image_importer *importer, struct quern_feed *feed,
                                 quern_error *err)
{
    bool zero_based = importer->options.zero_based;

    if (importer->options.shape.channels)
        importer->report.shape = importer->options.shape;
    else if (importer->writer) /* this file's own indices may stop short of the earlier shape */
        importer->report.shape = (quern_image_shape){QUERN_SHAPE_OF(importer->batch)};
    else
        QUERN_CHECK(guess_shape(importer, feed, err));
    QUERN_CHECK(quern_importer_begin(importer, QUERN_FROM_NUMBERS, true, err));
    while (!quern_importer_full(importer)) {
        quern_id line;
        QUERN_CHECK(quern_feed_line(feed, &line, err));
        if (line.length == 0) break;
        zero_based |= says_zero_based(line);
        quern_id answer = next_word(&line);
        if (answer.length == 0) continue;
        feed->since_row = 0;
        QUERN_CHECK(read_answer(importer, answer, err));
        QUERN_CHECK(read_pixels(importer, line, zero_based, err));
        QUERN_CHECK(quern_importer_put(importer, err));
    }
    return QUERN_OK;
}
