/* Decodes a JSON object's own members. What is nested in them is checked and passed over, so that
 * its depth and size cost nothing; a parser that builds a tree takes 250 times a record's size. */
#include "input/json.h"

#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

struct scanner {
    const char *at, *end;
    char *spare; /* for unescaped text and open brackets; never needs more than the text's length */
    const char *problem;
};

static bool refuse(struct scanner *scanner, const char *problem)
{
    scanner->problem = scanner->at == scanner->end ? "the JSON ends too soon" : problem;
    return false;
}

/* The next byte that is not space, or 0 at the end. */
static char peek(struct scanner *scanner)
{
    for (; scanner->at < scanner->end; scanner->at++) {
        char c = *scanner->at;
        if (c != ' ' && c != '\t' && c != '\n' && c != '\r') return c;
    }
    return '\0';
}

static bool take(struct scanner *scanner, const char *bytes)
{
    size_t length = strlen(bytes);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, bytes, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static bool take_mark(struct scanner *scanner, char mark)
{
    if (peek(scanner) != mark) return false;
    scanner->at++;
    return true;
}

static quern_id since(const struct scanner *scanner, const char *start)
{
    return (quern_id){start, (size_t)(scanner->at - start)};
}

/* ---- Strings ---- */

static bool take_hex(struct scanner *scanner, unsigned *code)
{
    *code = 0;
    for (int i = 0; i < 4; i++, scanner->at++) {
        int c = scanner->at < scanner->end ? *scanner->at : 0, letter = (c | 0x20) - 'a';
        if (c >= '0' && c <= '9')
            *code = *code << 4 | (unsigned)(c - '0');
        else if (letter >= 0 && letter < 6)
            *code = *code << 4 | (unsigned)(letter + 10);
        else
            return refuse(scanner, "\\u needs four hexadecimal digits");
    }
    return true;
}

/* Half a surrogate pair keeps its number, so that different ids stay different. \udc80 to \udcff
 * are how Python writes the bytes that are not UTF-8. */
static char *put_character(char *out, unsigned code)
{
    static const unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (code >= 0xdc80 && code <= 0xdcff) more = 0;
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* Reads what follows a backslash. */
static bool take_escape(struct scanner *scanner, unsigned *code)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (take(scanner, "u")) {
        if (!take_hex(scanner, code)) return false;
        struct scanner ahead = *scanner;
        unsigned low;
        if (*code >> 10 == 0xd800 >> 10 && take(&ahead, "\\u") && take_hex(&ahead, &low) &&
            low >> 10 == 0xdc00 >> 10) {
            *code = 0x10000 + ((*code & 0x3ff) << 10 | (low & 0x3ff));
            scanner->at = ahead.at;
        }
        return true;
    }
    const char *letter =
        scanner->at < scanner->end ? memchr(letters, *scanner->at, sizeof letters - 1) : NULL;
    if (!letter) return refuse(scanner, "a backslash begins no escape that JSON has");
    *code = (unsigned char)meanings[letter - letters];
    scanner->at++;
    return true;
}

/* Starts at the opening quote. The contents are copied only if they have escapes. */
static bool take_string(struct scanner *scanner, quern_id *contents)
{
    char quote = *scanner->at++, *out = scanner->spare;
    for (;;) {
        const char *start = scanner->at, *at = start;
        while (at < scanner->end && *at != quote && *at != '\\')
            at++;
        scanner->at = at;
        if (at == scanner->end) return refuse(scanner, NULL);
        *contents = since(scanner, start);
        bool closed = *scanner->at++ == quote;
        if (closed && out == scanner->spare) return true;
        out = mempcpy(out, contents->bytes, contents->length);
        if (closed) break;
        unsigned code = 0;
        if (!take_escape(scanner, &code)) return false;
        out = put_character(out, code);
    }
    *contents = (quern_id){scanner->spare, (size_t)(out - scanner->spare)};
    scanner->spare = out;
    return true;
}

/* ---- Values ---- */

static quern_id take_digits(struct scanner *scanner)
{
    const char *start = scanner->at;
    while (scanner->at < scanner->end && *scanner->at >= '0' && *scanner->at <= '9')
        scanner->at++;
    return since(scanner, start);
}

static bool exceeds(quern_id digits, const char *most)
{
    size_t length = strlen(most);
    return digits.length == length ? memcmp(digits.bytes, most, length) > 0
                                   : digits.length > length;
}

/* An integer beyond 64 bits is no usable value: most writers of JSON will have rounded it. */
static bool take_number(struct scanner *scanner, quern_id *value)
{
    const char *start = scanner->at;
    bool negative = take(scanner, "-");
    quern_id digits = take_digits(scanner);
    if (!digits.length) return refuse(scanner, "a value is missing, or is text without quotes");
    if (take(scanner, ".")) take_digits(scanner);
    if (take(scanner, "e") || take(scanner, "E")) {
        if (!take(scanner, "+")) take(scanner, "-");
        if (!take_digits(scanner).length) return refuse(scanner, "a number lacks its exponent");
    }
    *value = since(scanner, start);
    if (value->length == digits.length + negative &&
        exceeds(digits, negative ? "9223372036854775808" : "18446744073709551615"))
        *value = (quern_id){NULL, 0};
    return true;
}

static bool take_scalar(struct scanner *scanner, quern_id *value)
{
    char first = peek(scanner);
    const char *start = scanner->at;
    if (first == '"') return take_string(scanner, value);
    *value = (quern_id){start, 0};
    if (take(scanner, "null")) return true;
    /* The last three are not JSON, but Python writes them. */
    if (!take(scanner, "true") && !take(scanner, "false") && !take(scanner, "NaN") &&
        !take(scanner, "Infinity") && !take(scanner, "-Infinity"))
        return take_number(scanner, value);
    *value = since(scanner, start);
    return true;
}

/* A Python dictionary of numbers differs from JSON only in the quotes of its names. */
static bool take_name(struct scanner *scanner, quern_id *name)
{
    char first = peek(scanner);
    if (first != '"' && first != '\'') return refuse(scanner, "a name in quotes is missing");
    if (!take_string(scanner, name)) return false;
    return take_mark(scanner, ':') || refuse(scanner, "a colon is missing after a name");
}

/* Starts at an opening bracket, and goes past the one that closes it. */
static bool pass_nested(struct scanner *scanner)
{
    char *closers = scanner->spare;
    size_t depth = 0;
    do {
        quern_id unused;
        scanner->spare = closers + depth;
        if (depth && closers[depth - 1] == '}' && !take_name(scanner, &unused)) return false;
        char first = peek(scanner);
        if (first == '[' || first == '{') {
            scanner->at++;
            closers[depth++] = first == '[' ? ']' : '}';
            if (peek(scanner) != closers[depth - 1]) continue;
        } else if (!take_scalar(scanner, &unused)) {
            return false;
        }
        while (depth && take_mark(scanner, closers[depth - 1]))
            depth--;
        if (depth && !take_mark(scanner, ','))
            return refuse(scanner, "a comma or a closing bracket is missing");
    } while (depth);
    return true;
}

static bool take_object(struct scanner *scanner, quern_field_fn field, void *context)
{
    char *spare = scanner->spare;
    if (!take_mark(scanner, '{')) return refuse(scanner, "it is not one JSON object");
    if (take_mark(scanner, '}')) return true;
    do {
        quern_id name, value = {NULL, 0};
        scanner->spare = spare;
        if (!take_name(scanner, &name)) return false;
        char first = peek(scanner);
        if (!(first == '[' || first == '{' ? pass_nested(scanner) : take_scalar(scanner, &value)))
            return false;
        field(context, name, value);
    } while (take_mark(scanner, ','));
    return take_mark(scanner, '}') || refuse(scanner, "a comma or a closing brace is missing");
}

quern_status input_json_decode(void *user, quern_id text, quern_field_fn field, void *context,
                               quern_error *err)
{
    char small[1 << 12], *spare = text.length <= sizeof small ? small : malloc(text.length);
    struct scanner scanner = {text.bytes, text.bytes + text.length, spare, NULL};
    (void)user;
    if (!spare) return cli_out_of_memory(err);
    if (take_object(&scanner, field, context) && (peek(&scanner) || scanner.at < scanner.end))
        scanner.problem = "it is not one JSON object";
    if (spare != small) free(spare);
    if (!scanner.problem) return QUERN_OK;
    if (text.length > 2 && text.bytes[0] == '{' && (text.bytes[1] == '\'' || text.bytes[1] == 'u'))
        scanner.problem =
            "this is a Python dictionary; pass each line through json.dumps(ast.literal_eval())";
    return cli_fail(err, QUERN_EINPUT, "%s", scanner.problem);
}
