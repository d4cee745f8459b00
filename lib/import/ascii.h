/* Classes of bytes and comparisons of words, whatever the locale. */
#ifndef QUERN_IMPORT_ASCII_H
#define QUERN_IMPORT_ASCII_H

#include <quern/core.h>

#include <string.h>

static inline bool quern_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char quern_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static inline bool quern_is_letter(char c)
{
    return quern_lower(c) >= 'a' && quern_lower(c) <= 'z';
}

static inline bool quern_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool quern_is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static inline quern_id quern_between(const char *start, const char *end)
{
    return (quern_id){start, (size_t)(end - start)};
}

static inline quern_id quern_after(quern_id text, size_t skipped)
{
    return (quern_id){text.bytes + skipped, text.length - skipped};
}

static inline quern_id quern_trim(quern_id text)
{
    while (text.length && quern_is_blank(text.bytes[0]))
        text = quern_after(text, 1);
    while (text.length && quern_is_blank(text.bytes[text.length - 1]))
        text.length--;
    return text;
}

static inline bool quern_same_bytes(quern_id a, quern_id b)
{
    return a.length == b.length && (!a.length || memcmp(a.bytes, b.bytes, a.length) == 0);
}

/* This and the three below ignore case. */
static inline bool quern_same_word(quern_id a, quern_id b)
{
    if (a.length != b.length) return false;
    for (size_t i = 0; i < a.length; i++)
        if (quern_lower(a.bytes[i]) != quern_lower(b.bytes[i])) return false;
    return true;
}

static inline bool quern_is_word(quern_id text, const char *word)
{
    return quern_same_word(text, (quern_id){word, strlen(word)});
}

static inline bool quern_starts_with(quern_id text, const char *word)
{
    size_t length = strlen(word);
    return text.length >= length && quern_is_word((quern_id){text.bytes, length}, word);
}

static inline bool quern_ends_with(quern_id text, const char *word)
{
    size_t length = strlen(word);
    return text.length >= length && quern_is_word(quern_after(text, text.length - length), word);
}

/* The place of `text`, from 1, among `words`, which single spaces part; 0 if it is not there. */
static inline unsigned quern_place_among(quern_id text, const char *words)
{
    for (unsigned place = 1; *words; place++) {
        size_t length = strcspn(words, " ");
        if (quern_same_word(text, (quern_id){words, length})) return place;
        words += length + (words[length] == ' ');
    }
    return 0;
}

/* Reads 1 to 19 digits and nothing else. */
static inline bool quern_parse_digits(quern_id text, uint64_t *number)
{
    uint64_t sum = 0;
    if (!text.length || text.length > 19) return false;
    for (size_t i = 0; i < text.length; i++) {
        if (!quern_is_digit(text.bytes[i])) return false;
        sum = sum * 10 + (uint64_t)(text.bytes[i] - '0');
    }
    *number = sum;
    return true;
}

#endif
