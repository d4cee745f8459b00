/* Warnings about values that do not look like ratings, each with the option that settles it. */
#ifndef INPUT_VALUES_H
#define INPUT_VALUES_H

#include "input/reading.h"

/* Judges the ratings that were made of `reading`'s text. Training names stray values itself, so
 * `name_strays` is for a conversion. */
quern_status input_doubt_values(const input_reading *reading, const quern_ratings *ratings,
                                bool name_strays, quern_error *err);

#endif
