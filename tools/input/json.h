/* The JSON decoder that the command lends to the library. */
#ifndef INPUT_JSON_H
#define INPUT_JSON_H

#include <quern/import.h>

/* NULL in a build without json-c. */
extern const quern_decode_fn input_json_decoder;

#endif
