/* Any bytes as JSON objects. The library's part is to frame them and to pick their members. */
#include "fuzz/text.h"
#include "input/json.h"

/* A lax decoder: the runs between punctuation are names and values in turn. */
static quern_status decode(void *user, quern_id text, quern_field_fn field, void *context,
                           quern_error *error)
{
    quern_id name = {NULL, 0};
    (void)user;
    *error = (quern_error){QUERN_EINPUT, "not an object"};
    if (text.bytes[0] != '{') return QUERN_EINPUT;
    for (size_t start = 0, end = 0; end < text.length; end++) {
        if (!strchr("{}\":, \r\n", text.bytes[end])) continue;
        quern_id run = {text.bytes + start, end - start};
        start = end + 1;
        if (!run.length) continue;
        if (name.bytes) field(context, name, run.bytes[0] == '[' ? (quern_id){NULL, 0} : run);
        name = name.bytes ? (quern_id){NULL, 0} : run;
    }
    return QUERN_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_import_options options = default_import_options();
    options.layout = QUERN_LAYOUT_JSON;
    options.decode_json = size % 3 ? input_json_decode : decode;
    return fuzz_text(data, size, options);
}
