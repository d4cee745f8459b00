/* Decodes JSON objects with json-c. */
#include "config.h"

#include "input/json.h"

#ifdef HAVE_JSON_C

#include "cli/cli.h"

#include <json.h>

static quern_id text_of(json_object *value)
{
    const quern_id unusable = {NULL, 0};
    switch (json_object_get_type(value)) {
    case json_type_null: return quern_id_of("");
    case json_type_string:
        return (quern_id){json_object_get_string(value), (size_t)json_object_get_string_len(value)};
    case json_type_array:
    case json_type_object: return unusable;
    case json_type_int:
        /* json-c clamps larger integers to these, and different ids would become one. */
        if (json_object_get_int64(value) == INT64_MIN ||
            json_object_get_uint64(value) == UINT64_MAX)
            return unusable;
        break;
    default: break;
    }
    const char *text = json_object_get_string(value);
    return text ? quern_id_of(text) : unusable;
}

static void hand_over(json_object *object, quern_field_fn field, void *context)
{
    struct json_object_iterator at = json_object_iter_begin(object);
    struct json_object_iterator end = json_object_iter_end(object);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        field(context, quern_id_of(json_object_iter_peek_name(&at)),
              text_of(json_object_iter_peek_value(&at)));
}

static const char *problem_of(json_tokener *tokener, quern_id text)
{
    enum json_tokener_error error = json_tokener_get_error(tokener);
    if (text.length > 2 && text.bytes[0] == '{' && (text.bytes[1] == '\'' || text.bytes[1] == 'u'))
        return "this is a Python dictionary; pass each line through json.dumps(ast.literal_eval())";
    if (error == json_tokener_continue) return "the JSON ends too soon";
    if (error != json_tokener_success) return json_tokener_error_desc(error);
    return "it is not one JSON object";
}

static quern_status decode(void *user, quern_id text, quern_field_fn field, void *context,
                           quern_error *err)
{
    (void)user;
    quern_status st = QUERN_OK;
    json_tokener *tokener = json_tokener_new();
    if (!tokener) return cli_out_of_memory(err);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *object = json_tokener_parse_ex(tokener, text.bytes, (int)text.length);
    if (json_object_is_type(object, json_type_object) &&
        json_tokener_get_parse_end(tokener) == text.length)
        hand_over(object, field, context);
    else
        st = cli_fail(err, QUERN_EINPUT, "%s", problem_of(tokener, text));
    json_object_put(object);
    json_tokener_free(tokener);
    return st;
}

const quern_decode_fn input_json_decoder = decode;

#else

const quern_decode_fn input_json_decoder = NULL;

#endif
