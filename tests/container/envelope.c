/* The envelope: what is written comes back, and every kind of damage is noticed. */
#include "base/alloc.h"
#include "base/random.h"
#include "base/sizes.h"
#include "container/reader.h"
#include "container/writer.h"
#include "support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct image {
    unsigned char *bytes;
    size_t size;
};

static const quern_open_options verifying = {.size = sizeof verifying, .verify = true};

static struct image take(struct quern_writer *writer)
{
    struct image image;
    ASSERT_OK(quern_writer_finish(writer, &err));
    image.bytes = quern_writer_take(writer, &image.size);
    quern_writer_free(writer);
    return image;
}

/* A raw column, an LZ4 one whose chunks need padding, an empty one, and two properties. */
static struct quern_writer *write_sample(quern_output *output)
{
    uint32_t numbers[100];
    for (uint32_t i = 0; i < 100; i++)
        numbers[i] = i / 30;
    struct quern_writer *writer;
    ASSERT_OK(quern_writer_create(QUERN_KIND_MODEL, output, 0, &writer, &err));
    ASSERT_OK(quern_writer_begin(writer, "raw", QUERN_U32, QUERN_CODEC_NONE, 64, &err));
    ASSERT_OK(quern_writer_append(writer, numbers, 148, &err));
    ASSERT_OK(quern_writer_begin(writer, "packed", QUERN_U32, QUERN_CODEC_LZ4, 132, &err));
    ASSERT_OK(quern_writer_append(writer, numbers, sizeof numbers, &err));
    ASSERT_OK(quern_writer_array(writer, "empty", QUERN_F64, NULL, 0, &err));
    ASSERT_OK(quern_writer_integer(writer, "rank", -7, &err));
    ASSERT_OK(quern_writer_real(writer, "mean", 3.5, &err));
    return writer;
}

static quern_status open_verified(struct image image)
{
    quern_file *file;
    quern_status st = quern_file_open_memory(image.bytes, image.size, &verifying, &file, &err);
    quern_file_close(file);
    return st;
}

static struct quern_column_entry *directory(struct image image)
{
    const struct quern_header *header = (void *)image.bytes;
    return (void *)(image.bytes + header->directory_offset);
}

START_TEST(random_columns_come_back)
{
    enum { MOST = 3000 };
    struct quern_random random = quern_random_stream(1, (uint64_t)_i);
    const quern_codec codec = _i % 2 ? QUERN_CODEC_LZ4 : QUERN_CODEC_NONE;
    const size_t count = quern_random_below(&random, MOST);
    const uint32_t chunk_bytes = 8 * (1 + (uint32_t)quern_random_below(&random, 200));
    uint64_t values[MOST], scratch[200];
    for (size_t i = 0; i < count; i++)
        values[i] = i / 300 % 2 ? quern_random_next(&random) : i / 7;

    struct quern_writer *writer;
    ASSERT_OK(quern_writer_create(QUERN_KIND_IMAGES, NULL, 0, &writer, &err));
    ASSERT_OK(quern_writer_begin(writer, "values", QUERN_U64, codec, chunk_bytes, &err));
    for (size_t done = 0, part; done < count * 8; done += part) {
        part = quern_min(count * 8 - done, quern_random_below(&random, 4000));
        ASSERT_OK(quern_writer_append(writer, (char *)values + done, part, &err));
    }
    struct image image = take(writer);
    ASSERT_OK(open_verified(image));

    quern_file *file;
    const struct quern_column *column;
    ASSERT_OK(quern_file_adopt(image.bytes, image.size, "sample", &file, &err));
    ASSERT_OK(quern_file_column(file, "values", QUERN_U64, count, &column, &err));
    size_t seen = 0, size = 0;
    for (uint64_t i = 0; i < column->entry.chunk_count; i++, seen += size) {
        const void *data = NULL;
        ASSERT_OK(quern_column_chunk(column, i, scratch, sizeof scratch, &data, &size, &err));
        ck_assert_uint_eq((uintptr_t)data % 8, 0);
        ck_assert(memcmp(data, (char *)values + seen, size) == 0);
    }
    ck_assert_uint_eq(seen, count * 8);
    quern_file_close(file);
}
END_TEST

START_TEST(properties_and_columns_are_checked_against_expectations)
{
    struct image image = take(write_sample(NULL));
    quern_file *file;
    const struct quern_column *column;
    const void *view;
    int64_t rank;
    double mean;
    ASSERT_OK(quern_file_adopt(image.bytes, image.size, "sample", &file, &err));
    ASSERT_OK(quern_file_integer(file, "rank", -7, 0, &rank, &err));
    ASSERT_OK(quern_file_real(file, "mean", &mean, &err));
    ck_assert(rank == -7 && mean == 3.5);
    ASSERT_FAILS(quern_file_integer(file, "rank", 0, 9, &rank, &err), QUERN_ECORRUPT, "outside");
    ASSERT_FAILS(quern_file_integer(file, "mean", 0, 9, &rank, &err), QUERN_ECORRUPT, "lacks");
    ASSERT_FAILS(quern_file_expect(file, QUERN_KIND_RATINGS, &err), QUERN_EKIND,
                 "sample holds a model, not ratings");
    ASSERT_FAILS(quern_file_column(file, "raw", QUERN_F32, 37, &column, &err), QUERN_ECORRUPT,
                 "f32 column raw");
    ASSERT_FAILS(quern_file_array(file, "raw", QUERN_U32, 38, &view, &err), QUERN_ECORRUPT,
                 "37 elements, not 38");
    ASSERT_FAILS(quern_file_array(file, "packed", QUERN_U32, 100, &view, &err), QUERN_ECORRUPT,
                 "must be raw");
    ASSERT_OK(quern_file_column(file, "raw", QUERN_U32, 37, &column, &err));
    ASSERT_FAILS(quern_column_view(column, 30, 8, &view, &err), QUERN_ECORRUPT, "past the end");
    ASSERT_FAILS(quern_column_view(column, UINT64_MAX, 2, &view, &err), QUERN_ECORRUPT, "past");
    quern_file_close(file);
}
END_TEST

START_TEST(every_flipped_bit_and_every_cut_is_damage)
{
    struct image image = take(write_sample(NULL));
    for (size_t bit = 0; bit < image.size * 8; bit++) {
        image.bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
        ASSERT_FAILS(open_verified(image), QUERN_ECORRUPT, "offset");
        image.bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
    }
    for (size_t size = 1; size < image.size; size++)
        ASSERT_FAILS(open_verified((struct image){image.bytes, size}), QUERN_ECORRUPT, "cut short");
    ASSERT_FAILS(open_verified((struct image){image.bytes, 0}), QUERN_EKIND, "empty");
    ASSERT_OK(open_verified(image));
    quern_free(image.bytes);
}
END_TEST

START_TEST(a_chunk_is_checked_only_when_used)
{
    struct image image = take(write_sample(NULL));
    image.bytes[directory(image)[0].offset + 70] ^= 1; /* in the second chunk */
    quern_file *file;
    const struct quern_column *column;
    const void *view;
    ASSERT_OK(quern_file_adopt(image.bytes, image.size, "sample", &file, &err));
    ASSERT_OK(quern_file_column(file, "raw", QUERN_U32, 37, &column, &err));
    ASSERT_OK(quern_column_view(column, 0, 16, &view, &err));
    ASSERT_OK(quern_column_view(column, 32, 5, &view, &err));
    ASSERT_FAILS(quern_column_view(column, 15, 2, &view, &err), QUERN_ECORRUPT,
                 "chunk 1 of the column raw, at offset 128, fails its checksum");
    quern_file_close(file);
}
END_TEST

START_TEST(newer_is_not_damaged)
{
    struct image image = take(write_sample(NULL));
    struct quern_header *header = (void *)image.bytes;
    uint32_t *fields[] = {&header->version, &header->required_features, &header->kind,
                          &header->optional_features};
    *fields[_i] += 4;
    reseal(image.bytes, image.size);
    if (fields[_i] == &header->optional_features)
        ASSERT_OK(open_verified(image));
    else
        ASSERT_FAILS(open_verified(image), QUERN_ENEWER, "newer quern");
    quern_free(image.bytes);
}
END_TEST

enum { WRONG_ENTRIES = 11 };

START_TEST(impossible_entries_with_right_checksums_are_refused)
{
    struct image image = take(write_sample(NULL));
    struct quern_column_entry *columns = directory(image);
    struct quern_chunk_entry *chunks = (void *)(image.bytes + columns[4].offset);
    switch (_i) {
    case 0: columns[1].offset = columns[0].offset; break;
    case 1: columns[0].stored_bytes = columns[0].bytes = UINT64_MAX - 3; break;
    case 2: columns[1].bytes = (uint64_t)1 << 40, columns[1].chunk_bytes = 0; break;
    case 3: columns[0].type = 9; break;
    case 4: memcpy(columns[2].name, columns[0].name, sizeof columns[0].name); break;
    case 5: columns[1].first_chunk = 0; break;
    case 6: columns[0].name[0] = '\033'; break;
    case 7: chunks[1].offset = 0; break;
    case 8: chunks[3].stored_bytes--; break;
    case 9: chunks[3].offset = UINT64_MAX - 3; break;
    default: columns[1].bytes += 4; break;
    }
    reseal(image.bytes, image.size);
    ASSERT_FAILS(open_verified(image), QUERN_ECORRUPT, "offset");
    quern_free(image.bytes);
}
END_TEST

START_TEST(files_pipes_and_memory_hold_the_same_bytes)
{
    struct image image = take(write_sample(NULL));
    int ends[2];
    char paths[2][32] = {"sample.qrn"};
    ck_assert(pipe(ends) == 0);
    for (int i = 0; i < 2; i++) {
        quern_output *output;
        quern_file *file;
        size_t size;
        (void)snprintf(paths[1], sizeof paths[1], "/dev/fd/%d", ends[1]);
        ASSERT_OK(quern_output_create(paths[i], &output, &err));
        struct quern_writer *writer = write_sample(output);
        ASSERT_OK(quern_writer_finish(writer, &err));
        ASSERT_OK(quern_output_commit(output, &err));
        quern_writer_free(writer);
        quern_output_free(output);
        if (i == 1) close(ends[1]);
        (void)snprintf(paths[1], sizeof paths[1], "/dev/fd/%d", ends[0]);
        ASSERT_OK(quern_file_open(paths[i], &verifying, &file, &err));
        const void *bytes = quern_file_bytes(file, &size);
        ck_assert_uint_eq(size, image.size);
        ck_assert_mem_eq(bytes, image.bytes, size);
        quern_file_close(file);
    }
    quern_free(image.bytes);
}
END_TEST

/* Gives an image's bytes, seven at a time, and then zeros for ever if it is endless. */
struct tap {
    struct image image;
    size_t given;
    bool endless;
};

static quern_status read_tap(void *user, void *buffer, size_t capacity, size_t *got,
                             quern_error *error)
{
    struct tap *tap = user;
    unsigned char *out = buffer;
    (void)error;
    for (*got = 0; *got < capacity && *got < 7 && (tap->endless || tap->given < tap->image.size);
         tap->given++)
        out[(*got)++] =
            tap->given < tap->image.size ? ((unsigned char *)tap->image.bytes)[tap->given] : 0;
    return QUERN_OK;
}

START_TEST(a_stream_is_read_no_further_than_its_header_says)
{
    struct tap tap = {take(write_sample(NULL))};
    struct quern_header *header = (void *)tap.image.bytes;
    quern_open_options options = verifying;
    quern_file *file;
    options.stream = &(quern_stream){"tap", read_tap, &tap};
    ASSERT_OK(quern_file_open(NULL, &options, &file, &err));
    ck_assert_str_eq(quern_file_name(file), "tap");
    quern_file_close(file);

    tap = (struct tap){tap.image, .endless = true};
    ASSERT_FAILS(quern_file_open(NULL, &options, &file, &err), QUERN_ECORRUPT, "follow its end");
    ck_assert_uint_eq(tap.given, tap.image.size + 1);

    header->file_size = UINT64_C(1) << 50;
    tap.given = 0;
    ASSERT_FAILS(quern_file_open(NULL, &options, &file, &err), QUERN_ECORRUPT, "checksum");
    reseal(tap.image.bytes, tap.image.size);
    tap.given = 0;
    ASSERT_FAILS(quern_file_open(NULL, &options, &file, &err), QUERN_ENOMEM,
                 "tap needs 1125899906842624 bytes");
    ck_assert_uint_eq(tap.given, sizeof *header);
    quern_free(tap.image.bytes);
}
END_TEST

static bool refuse(const quern_progress *progress, void *user)
{
    (void)progress, (void)user;
    return false;
}

START_TEST(writing_and_saving_can_be_cancelled)
{
    static unsigned char large[QUERN_BYTES_PER_REPORT];
    struct image image = take(write_sample(NULL));
    struct quern_writer *writer;
    quern_file *file;
    ASSERT_OK(quern_writer_create(QUERN_KIND_MODEL, NULL, 0, &writer, &err));
    quern_writer_watch(writer, refuse, NULL);
    ASSERT_FAILS(quern_writer_array(writer, "large", QUERN_U8, large, sizeof large, &err),
                 QUERN_ECANCELLED, "writing");
    quern_writer_free(writer);

    ASSERT_OK(quern_file_adopt(image.bytes, image.size, "sample", &file, &err));
    ASSERT_FAILS(quern_file_save(file, "a.qrn", refuse, NULL, &err), QUERN_ECANCELLED, "saving");
    ck_assert_int_eq(count_files(), 0);
    quern_file_close(file);
}
END_TEST

START_TEST(a_copy_outlives_its_file_and_a_mapping_its_name)
{
    const quern_open_options copying = {.size = sizeof copying, .copy = true};
    struct image image = take(write_sample(NULL));
    quern_file *copied, *mapped;
    write_file("a.qrn", image.bytes, image.size);
    ASSERT_OK(quern_file_open("a.qrn", &copying, &copied, &err));
    ck_assert(truncate("a.qrn", 0) == 0);
    ASSERT_OK(quern_file_save(copied, "b.qrn", NULL, NULL, &err));
    ASSERT_OK(quern_file_open("b.qrn", NULL, &mapped, &err));
    ck_assert(rename("a.qrn", "b.qrn") == 0);
    quern_file_drop_pages(mapped);
    ASSERT_OK(quern_file_verify(mapped, NULL, NULL, &err));
    quern_file_close(copied);
    quern_file_close(mapped);
    quern_free(image.bytes);
}
END_TEST

START_TEST(what_is_no_file_is_named)
{
    quern_file *file;
    write_file("text.qrn", "user,item,rating\n", 17);
    ASSERT_FAILS(quern_file_open("text.qrn", NULL, &file, &err), QUERN_EKIND, "text.qrn is not");
    ASSERT_FAILS(quern_file_open("/dev/zero", NULL, &file, &err), QUERN_EKIND, "is not a .qrn");
    ASSERT_FAILS(quern_file_open("absent", NULL, &file, &err), QUERN_EIO, "absent: No such file");
    ASSERT_FAILS(quern_file_open(".", NULL, &file, &err), QUERN_EIO, "Is a directory");
    ck_assert(!quern_is_file("\x89PNG\r\n\x1a\n", 8));
}
END_TEST

/* Lines of "OFFSET: BYTES" in the page's hex block. */
START_TEST(the_specified_example_is_what_we_write)
{
    const uint16_t numbers[] = {1, 2, 3};
    struct quern_writer *writer;
    ASSERT_OK(quern_writer_create(QUERN_KIND_RATINGS, NULL, 0, &writer, &err));
    ASSERT_OK(quern_writer_array(writer, "n", QUERN_U16, numbers, 3, &err));
    ASSERT_OK(quern_writer_integer(writer, "rank", 7, &err));
    struct image image = take(writer);

    unsigned char specified[0x1c0] = {0};
    char path[PATH_MAX];
    const char *source = getenv("QUERN_SOURCE");
    ck_assert_msg(source, "set QUERN_SOURCE to the top of the source tree");
    (void)snprintf(path, sizeof path, "%s/formats/container.md", source);
    char *page = read_file(path, NULL);
    char *at = strstr(page, "```hex\n");
    ck_assert(at);
    for (at += 7; *at != '`'; at++) {
        const size_t offset = strtoul(at, &at, 16);
        ck_assert(*at++ == ':' && offset + 16 <= sizeof specified);
        for (size_t i = 0; i < 16; i++)
            specified[offset + i] = (unsigned char)strtoul(at, &at, 16);
    }
    ck_assert_uint_eq(image.size, sizeof specified);
    ck_assert_mem_eq(image.bytes, specified, sizeof specified);
    free(page);
    quern_free(image.bytes);
}
END_TEST

START_TEST(saving_with_properties_changes_nothing_else)
{
    const quern_property notes[] = {{"rank", true, 9}, {"note", .real = 0.5}};
    struct quern_writer *writer = write_sample(NULL);
    ASSERT_OK(quern_writer_integer(writer, "rank", 9, &err));
    ASSERT_OK(quern_writer_real(writer, "note", 0.5, &err));
    struct image expected = take(writer), image = take(write_sample(NULL));
    quern_file *file, *saved;
    size_t size;
    ASSERT_OK(quern_file_open_memory(image.bytes, image.size, NULL, &file, &err));
    ASSERT_OK(quern_file_save_with(file, "noted.qrn", notes, 2, NULL, NULL, &err));
    quern_file_close(file);

    image.bytes[directory(image)->offset] ^= 1;
    ASSERT_OK(quern_file_open_memory(image.bytes, image.size, NULL, &file, &err));
    ck_assert_int_eq(quern_file_save_with(file, "noted.qrn", notes, 1, NULL, NULL, &err),
                     QUERN_ECORRUPT);
    quern_file_close(file);

    ASSERT_OK(quern_file_open("noted.qrn", NULL, &saved, &err));
    const void *bytes = quern_file_bytes(saved, &size);
    ck_assert_uint_eq(size, expected.size);
    ck_assert_mem_eq(bytes, expected.bytes, size);
    quern_file_close(saved);
    quern_free(expected.bytes);
    quern_free(image.bytes);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, random_columns_come_back, 0, 12);
    tcase_add_test(tests, properties_and_columns_are_checked_against_expectations);
    tcase_add_test(tests, every_flipped_bit_and_every_cut_is_damage);
    tcase_add_test(tests, a_chunk_is_checked_only_when_used);
    tcase_add_loop_test(tests, newer_is_not_damaged, 0, 4);
    tcase_add_loop_test(tests, impossible_entries_with_right_checksums_are_refused, 0,
                        WRONG_ENTRIES);
    tcase_add_test(tests, files_pipes_and_memory_hold_the_same_bytes);
    tcase_add_test(tests, a_stream_is_read_no_further_than_its_header_says);
    tcase_add_test(tests, writing_and_saving_can_be_cancelled);
    tcase_add_test(tests, a_copy_outlives_its_file_and_a_mapping_its_name);
    tcase_add_test(tests, saving_with_properties_changes_nothing_else);
    tcase_add_test(tests, what_is_no_file_is_named);
    tcase_add_test(tests, the_specified_example_is_what_we_write);
}
