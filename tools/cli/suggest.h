/* Guesses which name a mistyped word was meant to be. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stddef.h>

/* Start with {.typed = word}. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
    char hint[128];
} cli_guess;

void cli_guess_consider(cli_guess *guess, const char *name);

/* "; did you mean '--rank'?" with `prefix` before the name, or "". It lives in `guess`. */
const char *cli_guess_hint(cli_guess *guess, const char *prefix);

#endif
