/* How a subcommand describes itself. Parsing, range checks, the check of its paths, --help, its
 * man page and its completion all come from this one description. See commands/verify.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <quern/core.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What an argument holds, and the type of the field that receives it. Those from CLI_TEXT on are
 * stored as text, and those from CLI_INPUT on are paths. */
typedef enum {
    CLI_FLAG,      /* any integer or bool: set to 1; takes no value */
    CLI_FLAG_OFF,  /* the same, set to 0: for --no-something */
    CLI_INTEGER,   /* any integer type; negative only if `min` is */
    CLI_SIZE,      /* uint64_t or size_t: bytes, written like 4096, 64k, 256M or 1.5G */
    CLI_REAL,      /* float or double; always finite */
    CLI_CHOICE,    /* any enum or integer: the value of one of `choices` */
    CLI_TEXT,      /* const char * */
    CLI_INPUT,     /* const char *: a file to read, or "-" */
    CLI_OUTPUT,    /* const char *: a file to write, of the format that its placeholder ends with;
                      checked before the command runs */
    CLI_DIRECTORY, /* const char * */
} cli_type;

typedef struct {
    const char *name;
    int value;
} cli_choice;

/* The field of an argument with `.many`. Values are in `numbers` for the numeric types and in
 * `texts` for all. The framework owns both. */
typedef struct {
    size_t count;
    const char **texts;
    double *numbers;
} cli_list;

/* An option or an operand. Arrays of them end with {0}. */
typedef struct {
    const char *name; /* "rank" for --rank; "DATA" for an operand */
    cli_type type;
    size_t offset, width; /* of the field in the settings: use CLI_FIELD */
    const char *value;    /* the placeholder in help, such as "N"; not for flags or choices */
    const char *help;     /* a phrase in lower case, ending "(default: ...)" where there is one */
    char letter;          /* 'o' for -o */
    double min, max;      /* inclusive; max 0 means the field's own limit; min is 0 unless set */
    bool above_min;       /* min itself is refused */
    bool below_max;       /* max itself is refused */
    const cli_choice *choices; /* ends with {0} */
    bool required;             /* an option that must be given */
    const char *needs;         /* an option without which this one would do nothing */
    const char *library_name;  /* in the library's messages, unless it is `name` with _ for - */
    bool optional;             /* an operand that may be absent */
    bool many;        /* a cli_list: the last operand, or an option that may be repeated (numbers
                         may also be joined by commas) */
    bool replaceable; /* an input that an output may replace, as a model that is updated */
} cli_argument;

/* The member may be nested, so an option can go straight into a library's options struct. */
#define CLI_FIELD(type, member)                                                                    \
    .offset = offsetof(type, member), .width = sizeof(((type *)NULL)->member)

/* Options that several commands share, bound to a struct of their own. */
typedef struct {
    const char *title; /* a heading in help: "Reading text" */
    const cli_argument *options;
    void (*init)(void *settings); /* sets defaults; may be NULL */
} cli_group;

/* A group, and where its struct lies in a command's settings. Arrays end with {0}. */
typedef struct {
    const cli_group *group;
    size_t offset;
} cli_group_use;

/* Arrays end with {0}. */
typedef struct {
    const char *purpose; /* "Train with defaults" */
    const char *line;    /* "quern train ratings.qrn -o model.qrn" */
} cli_example;

/* The shared options that mean something to a command. --quiet and --help always do, and so does
 * --threads, which is only a bound. */
enum { CLI_SEED = 1, CLI_JSON = 2, CLI_CSV = 4 };

struct cli_writer;

/* One run of one command. */
typedef struct {
    unsigned threads; /* 0 unless given: the library's default */
    uint64_t seed;    /* meaningful if seed_given; otherwise keep the library's default */
    bool seed_given;
    bool quiet;
    bool json, csv;
    bool told_what_is_kept; /* set it if the message after Ctrl-C says so; else the framework's does
                             */
    struct cli_writer *out; /* standard output; flushed and checked by the framework */
    struct cli_parse *parse; /* the framework's own */
} cli_context;

typedef struct {
    const char *name;        /* "train", "cnn train" */
    const char *summary;     /* one line in lower case, no full stop */
    const char *description; /* paragraphs, parted by "\n"; wrapped when shown */
    const cli_argument *operands;
    const cli_argument *options;
    const cli_group_use *groups;
    const cli_example *examples; /* at least one */
    unsigned shared;             /* CLI_SEED | CLI_JSON | CLI_CSV */
    size_t settings_size;
    void (*init)(void *settings); /* sets defaults in zeroed settings, after the groups' own */
    /* On failure the framework prints err's message and exits with 1, or 2 after cli_usage(). */
    quern_status (*run)(cli_context *cli, void *settings, quern_error *err);
} cli_command;

/* Whether the option with this long name ("rank"), or this operand ("DATA"), was given. */
bool cli_given(const cli_context *cli, const char *name);

/* The name of `value` among `choices`, or "?". */
const char *cli_choice_name(const cli_choice *choices, int value);

#endif
