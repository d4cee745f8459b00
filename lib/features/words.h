/* Splitting short text into words. */
#ifndef QUERN_FEATURES_WORDS_H
#define QUERN_FEATURES_WORDS_H

#include <quern/core.h>

enum { QUERN_LONGEST_WORD = 64 };

/* Takes the next word from `text` and copies it to `word`, with a long tail cut off.
 * Returns its length, which is 0 at the end. */
size_t quern_take_word(quern_id *text, char word[QUERN_LONGEST_WORD]);

#endif
