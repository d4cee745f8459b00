/* Importing from bytes in memory, for tests and fuzz targets. */
#ifndef QUERN_TESTS_IMPORT_MEMORY_H
#define QUERN_TESTS_IMPORT_MEMORY_H

#include <quern/import.h>

#include <string.h>

struct memory_text {
    const char *bytes;
    size_t left;
    size_t step; /* the most that one read gives; 0: any number */
};

static inline quern_status read_memory(void *user, void *buffer, size_t capacity, size_t *got,
                                       quern_error *error)
{
    struct memory_text *text = user;
    (void)error;
    *got = text->left < capacity ? text->left : capacity;
    if (text->step && *got > text->step) *got = text->step;
    if (*got) memcpy(buffer, text->bytes, *got);
    text->bytes += *got;
    text->left -= *got;
    return QUERN_OK;
}

static inline quern_stream stream_of(struct memory_text *text)
{
    return (quern_stream){"text", read_memory, text};
}

static inline quern_import_options default_import_options(void)
{
    quern_import_options options;
    quern_import_options_init(&options, sizeof options);
    return options;
}

#endif
