/* What the cells of a table of features may spell. */
#ifndef QUERN_FEATURES_TEXT_VALUES_H
#define QUERN_FEATURES_TEXT_VALUES_H

#include "import/ascii.h"
#include "import/text/times.h"

/* Whether a cell stands for no number, date or flag, though it might be a label. */
bool quern_is_unstated(quern_id text);

/* Without a currency or percent sign. A minus before a currency sign goes with it. */
quern_id quern_without_unit(quern_id text);

/* A number that may have such a sign. */
enum quern_reading quern_read_amount(quern_id text, quern_decimal mark, float *amount);

enum quern_reading quern_read_flag(quern_id text, bool *set);

/* A date, or a year alone, in years of the calendar: 1995.5 is the middle of 1995. */
enum quern_reading quern_read_years(quern_id text, struct quern_time_style style, double *years);

/* Takes "(1995)" or "(2006-2007)" off the end of a title. NaN if it has none. */
double quern_take_year(quern_id *title);

/* Whether `text` is written like ['a', 'b'] or {a,b}. */
bool quern_is_bracketed(quern_id text);

/* Goes through the labels of a cell. */
struct quern_label_cursor {
    quern_id rest;
    char separator;
    bool quoted;
};
struct quern_label_cursor quern_labels_of(quern_id cell, char separator);

/* False at the end. No label is empty. */
bool quern_next_label(struct quern_label_cursor *cursor, quern_id *label);

#endif
