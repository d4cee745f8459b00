/* The JSON decoder that the command lends to the library. */
#ifndef INPUT_JSON_H
#define INPUT_JSON_H

#include <quern/import.h>

/* A quern_decode_fn. It may have called `field` for some members before it refuses the text. */
quern_status input_json_decode(void *user, quern_id text, quern_field_fn field, void *context,
                               quern_error *err);

#endif
