/* A word is a run of letters and digits. Bytes beyond ASCII count as letters, in any encoding. */
#include "features/words.h"

#include "import/ascii.h"

/* The length of the space or punctuation that `text` starts with, or 0. */
static size_t gap_length(quern_id text)
{
    const char first = text.bytes[0];
    if (text.length >= 3 && quern_starts_with(text, "\xe2\x80")) return 3; /* dashes, quotes */
    if (quern_starts_with(text, "\xc2\xa0")) return 2;                     /* no-break space */
    return !quern_is_letter(first) && !quern_is_digit(first) && (unsigned char)first < 0x80;
}

size_t quern_take_word(quern_id *text, char word[QUERN_LONGEST_WORD])
{
    size_t length = 0;
    while (text->length) {
        const size_t gap = gap_length(*text);
        if (gap && length) break;
        if (!gap && length < QUERN_LONGEST_WORD) word[length++] = text->bytes[0];
        *text = quern_after(*text, gap ? gap : 1);
    }
    return length;
}
