/* Calling the C library's parsers and formatters whatever locale the program has set. */
#ifndef QUERN_BASE_C_LOCALE_H
#define QUERN_BASE_C_LOCALE_H

#include <locale.h>

/* Puts this thread in the C locale, and returns what quern_locale_leave() restores. */
static inline locale_t quern_locale_enter(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static inline void quern_locale_leave(locale_t callers)
{
    if (callers) freelocale(uselocale(callers));
}

#endif
