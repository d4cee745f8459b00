/* Guesses at mistyped names by edit distance, in which swapping two neighbours is one edit. */
#include "cli/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 40 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void cli_guess_consider(cli_guess *guess, const char *name)
{
    size_t typed_length = strlen(guess->typed);
    size_t length = strlen(name);
    if (typed_length > LONGEST_NAME || length > LONGEST_NAME) return;

    size_t distance = edit_distance(guess->typed, typed_length, name, length);
    /* Leaving out the "cnn" of "cnn import" is one slip. */
    const char *space = strchr(name, ' ');
    if (space && strcmp(space + 1, guess->typed) == 0) distance = 1;
    size_t shorter = least(typed_length, length);
    bool is_part = shorter >= 3 && (strstr(name, guess->typed) || strstr(guess->typed, name));
    if (distance > (shorter + 1) / 3 && !is_part) return;
    if (guess->best && distance >= guess->distance) return;
    guess->best = name;
    guess->distance = distance;
}

const char *cli_guess_hint(cli_guess *guess, const char *prefix)
{
    if (!guess->best) return "";
    (void)snprintf(guess->hint, sizeof guess->hint, "; did you mean '%s%s'?", prefix, guess->best);
    return guess->hint;
}
