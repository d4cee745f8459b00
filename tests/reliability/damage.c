/* Damaged files of every kind and codec: cut, flipped, and forged with right checksums. */
#include "reliability/faults.h"
#include "reliability/forge.h"
#include "reliability/samples.h"
#include "support.h"

#include "base/sizes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The samples have a few thousand bytes, and our largest fixed buffer is far below this. */
enum { MOST_ALLOCATION = 64 << 20, MOST_USES = 32 };

static const char bad[] = "bad.qrn";

static bool is_refusal(quern_status st)
{
    return (st == QUERN_ECORRUPT || st == QUERN_EKIND || st == QUERN_ENEWER) &&
           strstr(err.message, bad);
}

/* Runs `use` on the bad file, or verifies it if that is NULL. */
static quern_status watch(enum sample sample, const struct use *use, uint64_t *digest,
                          const char *harm)
{
    faults_begin(FAULT_ALLOCATE, 0, false);
    quern_status st =
        use ? run_use(use, bad, digest, &err) : verify_as(sample_kinds[sample], bad, &err);
    struct fault_report report = faults_end();
    ck_assert_msg(report.held == 0 && report.largest <= MOST_ALLOCATION,
                  "%s with %s: %s left %ld things held, and asked for %zu bytes",
                  sample_paths[sample], harm, use ? use->name : "verify", report.held,
                  report.largest);
    return st;
}

#define EXPECT(condition, sample, harm, what, st)                                                  \
    ck_assert_msg(condition, "%s with %s: %s gave '%s': %s", sample_paths[sample], harm, what,     \
                  quern_status_name(st), (st) == QUERN_OK ? "" : err.message)

static void expect_refusal(enum sample sample, const char *harm)
{
    quern_status st = watch(sample, NULL, NULL, harm);
    EXPECT(is_refusal(st), sample, harm, "verify", st);
}

/* ---- Accidents ---- */

START_TEST(every_cut_is_refused_on_opening)
{
    quern_file *file;
    size_t size;

    ASSERT_OK(make_samples(&err));
    char *bytes = read_file(sample_paths[_i], &size);
    for (size_t length = 0; length <= size + 1; length++) {
        if (length == size) continue;
        quern_status st = quern_file_open_memory(
            bytes, length, &(quern_open_options){sizeof(quern_open_options), .name = bad}, &file,
            &err);
        EXPECT(is_refusal(st), _i, "a wrong length", "open", st);
    }
    free(bytes);
}
END_TEST

START_TEST(every_flipped_byte_is_caught_and_changes_no_result)
{
    enum sample sample = (enum sample)_i;
    uint64_t sound[MOST_USES] = {0}, digest;
    size_t size, spread = full_run() ? 1 : 23;
    char harm[64];

    ASSERT_OK(make_samples(&err));
    for (size_t u = 0; uses[u].name; u++)
        if (uses[u].kind == sample_kinds[sample])
            ASSERT_OK(run_use(&uses[u], sample_paths[sample], &sound[u], &err));
    unsigned char *bytes = read_file(sample_paths[sample], &size);
    for (size_t at = 0; at < size; at++) {
        unsigned char kept = bytes[at];
        bytes[at] ^= (unsigned char)(1U << (at + at / 8) % 8);
        write_anew(bad, bytes, size);
        bytes[at] = kept;
        (void)snprintf(harm, sizeof harm, "byte %zu flipped", at);
        expect_refusal(sample, harm);
        for (size_t u = 0; at % spread == 0 && uses[u].name; u++) {
            if (uses[u].kind != sample_kinds[sample]) continue;
            quern_status st = watch(sample, &uses[u], &digest, harm);
            EXPECT(st == QUERN_OK ? digest == sound[u] : is_refusal(st), sample, harm, uses[u].name,
                   st);
        }
    }
    free(bytes);
}
END_TEST

/* ---- Forgeries ---- */

/* A forgery may be a sound file that says something else, so a use may succeed or fail for any
 * reason of its own. But it must not crash, leak or hoard, nor find damage that verify missed. */
static void try_forgery(enum sample sample, struct forgery *forgery, const char *harm)
{
    uint64_t digest;

    forge_save(forgery, bad);
    quern_status verdict = watch(sample, NULL, NULL, harm);
    EXPECT(verdict == QUERN_OK || is_refusal(verdict), sample, harm, "verify", verdict);
    for (const struct use *use = uses; use->name; use++) {
        if (use->kind != sample_kinds[sample]) continue;
        quern_status st = watch(sample, use, &digest, harm);
        bool missed = verdict == QUERN_OK && st == QUERN_ECORRUPT;
        EXPECT(st != QUERN_ENOMEM && !missed, sample, harm, use->name, st);
    }
}

static const double extremes[] = {0,     1,      -1,     2,          3,      255,    1000,
                                  65536, 0x1p24, 0x1p31, 0x1p32 - 1, 0x1p32, 0x1p62, 3e38,
                                  1e300, 1e-300, -1e300, INFINITY,   NAN};

static const struct {
    enum sample sample;
    const char *property, *column; /* one of them */
    uint64_t index;
    double value;
} lies[] = {
    {SAMPLE_RATINGS, "ratings", .value = 0x1p62},
    {SAMPLE_RATINGS, "ratings", .value = 3},
    {SAMPLE_RATINGS, "mean", .value = NAN},
    {SAMPLE_RATINGS, .column = "value_table", 0, INFINITY},
    {SAMPLE_RATINGS, .column = "tile_chunks", 1, 0x1p40},
    {SAMPLE_RATINGS, .column = "user_counts", 0, 0x1p31},
    {SAMPLE_RATINGS_LZ4, .column = "item_starts", 1, 5},
    {SAMPLE_IMAGES, "images", .value = 0x1p62},
    {SAMPLE_IMAGES, "width", .value = 0x1p26},
    {SAMPLE_IMAGES, "targets", .value = 1},
    {SAMPLE_IMAGES, .column = "labels", 5, 2},
    {SAMPLE_IMAGES, .column = "classes", 1, 0},
    {SAMPLE_IMAGES_LZ4, .column = "targets", 3, NAN},
    {SAMPLE_MODEL, "rank", .value = 1024},
    {SAMPLE_MODEL, "stride", .value = 0x1p62},
    {SAMPLE_MODEL, "scale", .value = 0},
    {SAMPLE_MODEL, .column = "user_factors", 4, NAN},
    {SAMPLE_MODEL, .column = "item_biases", 0, INFINITY},
    {SAMPLE_MODEL, .column = "seen_items", 0, 1000},
    {SAMPLE_MODEL, .column = "seen_offsets", 1, 0x1p62},
    {SAMPLE_BLEND, "rank", .value = 513},
    {SAMPLE_BLEND, "span", .value = 0},
    {SAMPLE_BLEND, .column = "history_items", 0, 1000},
    {SAMPLE_BLEND, .column = "history_amounts", 0, NAN},
    {SAMPLE_BLEND, .column = "history_times", 1, 0x1p62},
    {SAMPLE_BLEND, .column = "item_gains", 0, 0},
    {SAMPLE_BLEND, .column = "near_starts", 1, 0x1p40},
    {SAMPLE_BLEND, .column = "near_items", 0, 1000},
    {SAMPLE_BLEND, .column = "next_weights", 0, -1},
    {SAMPLE_BLEND, .column = "band_weights", 0, INFINITY},
    {SAMPLE_NETWORK, "height", .value = 0x1p20},
    {SAMPLE_NETWORK, "precision", .value = 64},
    {SAMPLE_NETWORK, .column = "layers", 0, 0x1p30},
    {SAMPLE_NETWORK, .column = "weights", 7, NAN},
    {SAMPLE_NETWORK, .column = "mean", 0, INFINITY},
    {SAMPLE_NETWORK, .column = "labels", 1, 0},
};

START_TEST(plain_lies_are_refused)
{
    ASSERT_OK(make_samples(&err));
    for (size_t i = 0; i < QUERN_LENGTH(lies); i++) {
        struct forgery forgery = forge_load(sample_paths[lies[i].sample]);
        const char *name = lies[i].property ? lies[i].property : lies[i].column;
        if (lies[i].property)
            forge_number(forge_property(&forgery, name), lies[i].value);
        else
            forge_element(&forgery, forge_column(&forgery, name), lies[i].index, lies[i].value);
        try_forgery(lies[i].sample, &forgery, name);
        expect_refusal(lies[i].sample, name);
    }
}
END_TEST

static void overlap(struct quern_column_entry *columns)
{
    columns[1].offset = columns[0].offset;
}

static void lie_beyond_the_file(struct quern_column_entry *columns)
{
    columns[0].offset = UINT64_MAX - 63;
}

static void be_huge(struct quern_column_entry *columns)
{
    columns[0].bytes = columns[0].stored_bytes = UINT64_C(1) << 62;
}

static void expand_hugely(struct quern_column_entry *columns)
{
    columns[0].codec = QUERN_CODEC_LZ4;
    columns[0].bytes = UINT64_C(1) << 40;
}

static void overflow_the_chunk_table(struct quern_column_entry *columns)
{
    columns[0].chunk_count = UINT64_MAX / sizeof(struct quern_chunk_entry) + 2;
}

static void share_a_name(struct quern_column_entry *columns)
{
    memcpy(columns[1].name, columns[0].name, sizeof columns->name);
}

START_TEST(impossible_directories_are_refused)
{
#define NAMED(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }
    static const struct {
        const char *name;
        void (*change)(struct quern_column_entry *columns);
    } changes[] = {NAMED(overlap),       NAMED(lie_beyond_the_file),      NAMED(be_huge),
                   NAMED(expand_hugely), NAMED(overflow_the_chunk_table), NAMED(share_a_name)};
    enum sample sample = (enum sample)_i;

    ASSERT_OK(make_samples(&err));
    for (size_t i = 0; i < QUERN_LENGTH(changes); i++) {
        struct forgery forgery = forge_load(sample_paths[sample]);
        changes[i].change(forgery.columns);
        try_forgery(sample, &forgery, changes[i].name);
        expect_refusal(sample, changes[i].name);
    }
}
END_TEST

/* A quick run takes one case in so many. */
static bool due(unsigned spread)
{
    static unsigned turn;
    return turn++ % (full_run() ? 1 : spread) == 0;
}

START_TEST(no_value_of_a_property_does_harm)
{
    enum sample sample = (enum sample)_i;
    quern_property property;
    quern_file *file;
    char harm[128];

    ASSERT_OK(make_samples(&err));
    ASSERT_OK(quern_file_open(sample_paths[sample], NULL, &file, &err));
    for (size_t p = 0; quern_file_property(file, p, &property); p++)
        for (size_t e = 0; e < QUERN_LENGTH(extremes); e++) {
            if (!due(5)) continue;
            struct forgery forgery = forge_load(sample_paths[sample]);
            forge_number(forge_property(&forgery, property.name), extremes[e]);
            (void)snprintf(harm, sizeof harm, "%s = %g", property.name, extremes[e]);
            try_forgery(sample, &forgery, harm);
        }
    quern_file_close(file);
}
END_TEST

/* The first elements of each column as it is stored, and its last. That takes in LZ4's tokens, the
 * properties' names and the chunk table. */
START_TEST(no_value_of_an_element_does_harm)
{
    enum { FIRST = 24 };
    enum sample sample = (enum sample)_i;
    char harm[128];

    ASSERT_OK(make_samples(&err));
    struct forgery sound = forge_load(sample_paths[sample]);
    for (uint64_t c = 0; c < sound.header->column_count; c++) {
        const struct quern_column_entry *column = &sound.columns[c];
        uint64_t count = column->stored_bytes / quern_type_size(column->type);
        for (uint64_t at = 0; at < count; at++)
            for (size_t e = 0; (at < FIRST || at == count - 1) && e < QUERN_LENGTH(extremes); e++) {
                if (!due(47)) continue;
                struct forgery forgery = forge_load(sample_paths[sample]);
                forge_element(&forgery, column, at, extremes[e]);
                (void)snprintf(harm, sizeof harm, "%s[%d] = %g", column->name, (int)at,
                               extremes[e]);
                try_forgery(sample, &forgery, harm);
            }
    }
    free(sound.bytes);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, every_cut_is_refused_on_opening, 0, SAMPLES);
    tcase_add_loop_test(tests, every_flipped_byte_is_caught_and_changes_no_result, 0, SAMPLES);
    tcase_add_test(tests, plain_lies_are_refused);
    tcase_add_loop_test(tests, impossible_directories_are_refused, 0, SAMPLES);
    tcase_add_loop_test(tests, no_value_of_a_property_does_harm, 0, SAMPLES);
    tcase_add_loop_test(tests, no_value_of_an_element_does_harm, 0, SAMPLES);
}
