/* quern export: a model's numbers for other programs. */
#include "cli/directory.h"
#include "commands/commands.h"
#include "serving/models.h"

#include <quern/blend.h>
#include <quern/npy.h>

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum format { FORMAT_TSV, FORMAT_NPY };
enum part { IDS, FACTORS, BIASES, COUNTS, PARTS };
enum { MEAN_FILE = 2 * PARTS, FILES };

static const char *const file_names[FILES] = {
    "user_ids.txt",     "user_factors.npy", "user_biases.npy", "user_counts.npy", "item_ids.txt",
    "item_factors.npy", "item_biases.npy",  "item_counts.npy", "mean.npy"};

struct settings {
    const char *model, *output;
    enum format format;
};

struct source {
    const quern_model *model;
    const quern_model_spec *spec;
    uint32_t count[2];
    quern_model_rows rows[2];
    bool csv;
};

static quern_status put_id(const struct source *source, quern_side side, uint32_t index,
                           cli_writer *out, quern_error *err)
{
    quern_id id;
    CLI_CHECK(quern_model_id(source->model, side, index, &id, err));
    cli_put_bytes(out, id.bytes, id.length);
    return cli_writer_check(out, err);
}

static quern_status put_ids(const struct source *source, quern_side side, cli_writer *out,
                            quern_error *err)
{
    for (uint32_t i = 0; i < source->count[side]; i++) {
        CLI_CHECK(put_id(source, side, i, out, err));
        cli_row_end(out);
    }
    return QUERN_OK;
}

static quern_status put_rows(const struct source *source, quern_side side, cli_writer *out,
                             quern_error *err)
{
    const quern_model_rows *rows = &source->rows[side];
    for (uint32_t i = 0; i < source->count[side]; i++) {
        cli_put_text(out, side == QUERN_USERS ? "user" : "item");
        CLI_CHECK(put_id(source, side, i, out, err));
        cli_put_float(out, rows->biases[i]);
        for (uint32_t k = 0; k < source->spec->rank; k++)
            cli_put_float(out, rows->factors[i * rows->stride + k]);
        cli_row_end(out);
    }
    return QUERN_OK;
}

static void put_header(const struct source *source, cli_writer *out)
{
    cli_put_text(out, "kind");
    cli_put_text(out, "id");
    cli_put_text(out, "bias");
    for (uint32_t k = 0; k < source->spec->rank; k++)
        cli_put_text(out, cli_format("factor_%u", k + 1).text);
    cli_row_end(out);
}

/* The mean's row is as wide as the others, for readers that want a rectangle. */
static quern_status put_model(const struct source *source, cli_writer *out, quern_error *err)
{
    if (source->csv) put_header(source, out);
    cli_put_text(out, "mean");
    cli_put_missing(out);
    cli_put_double(out, source->spec->mean);
    for (uint32_t k = 0; k < source->spec->rank; k++)
        cli_put_unsigned(out, 0);
    cli_row_end(out);
    CLI_CHECK(put_rows(source, QUERN_USERS, out, err));
    return put_rows(source, QUERN_ITEMS, out, err);
}

static quern_status write_output(void *output, const void *bytes, size_t length, quern_error *err)
{
    return quern_output_write(output, bytes, length, err);
}

/* The columns follow the rank, so put_header() names them. */
static const char *const no_columns[] = {NULL};

/* Writes the ids of `side`, or the whole model if that is NULL. */
static quern_status write_text(const struct source *source, const quern_side *side, bool terminal,
                               quern_output *output, quern_error *err)
{
    cli_writer *out = NULL;
    quern_status st;
    CLI_CHECK(cli_writer_create(write_output, output, &out, err));
    if (source->csv) cli_writer_use_csv(out);
    if (terminal) cli_writer_use_terminal(out);
    cli_table_begin(out, no_columns);
    CLI_TRY(side ? put_ids(source, *side, out, err) : put_model(source, out, err));
    cli_table_end(out);
    st = cli_writer_flush(out, err);
done:
    cli_writer_free(out);
    return st;
}

static quern_status export_tsv(cli_context *cli, const struct source *source, const char *path,
                               quern_error *err)
{
    quern_output *output = NULL;
    quern_status st;
    if (strcmp(path, "-") == 0) {
        cli_table_begin(cli->out, no_columns);
        st = put_model(source, cli->out, err);
        cli_table_end(cli->out);
        return st;
    }
    CLI_CHECK(cli_check_output(cli, path, err));
    CLI_CHECK(cli_check_extension(cli, path, source->csv ? ".csv" : ".tsv", err));
    CLI_CHECK(quern_output_create(path, &output, err));
    struct stat about;
    const bool terminal = stat(path, &about) == 0 && S_ISCHR(about.st_mode);
    CLI_TRY(write_text(source, NULL, terminal, output, err));
    st = quern_output_commit(output, err);
done:
    quern_output_free(output);
    return st;
}

static quern_status write_factors(const struct source *source, quern_side side,
                                  quern_output *output, quern_error *err)
{
    const quern_model_rows *rows = &source->rows[side];
    const uint64_t shape[2] = {source->count[side], source->spec->rank};
    CLI_CHECK(quern_npy_write_header(output, QUERN_NPY_F32, shape, 2, err));
    for (size_t i = 0; i < shape[0] && !cli_interrupted(); i++)
        CLI_CHECK(quern_output_write(output, rows->factors + i * rows->stride,
                                     shape[1] * sizeof(float), err));
    return QUERN_OK;
}

static quern_status write_file(const struct source *source, int file, quern_output *output,
                               quern_error *err)
{
    if (file == MEAN_FILE)
        return quern_npy_write(output, QUERN_NPY_F64, NULL, 0, &source->spec->mean, err);
    quern_side side = file < PARTS ? QUERN_USERS : QUERN_ITEMS;
    const quern_model_rows *rows = &source->rows[side];
    const uint64_t count = source->count[side];
    switch (file % PARTS) {
    case IDS: return write_text(source, &side, false, output, err);
    case FACTORS: return write_factors(source, side, output, err);
    case BIASES: return quern_npy_write(output, QUERN_NPY_F32, &count, 1, rows->biases, err);
    default: return quern_npy_write(output, QUERN_NPY_U32, &count, 1, rows->counts, err);
    }
}

static quern_npy_type npy_type_of(const quern_blend_array *array)
{
    if (array->type[1] != 'u') return array->type[1] == 'f' ? QUERN_NPY_F32 : QUERN_NPY_I64;
    return array->type[2] == '4' ? QUERN_NPY_U32 : QUERN_NPY_U64;
}

static quern_status write_properties(const quern_file *file, quern_output *output, quern_error *err)
{
    cli_writer *out;
    quern_property property;
    CLI_CHECK(cli_writer_create(write_output, output, &out, err));
    cli_writer_use_json(out);
    cli_record_begin(out);
    for (size_t i = 0; quern_file_property(file, i, &property); i++) {
        cli_name(out, property.name);
        if (property.is_integer)
            cli_put_signed(out, property.integer);
        else
            cli_put_double(out, property.real);
    }
    cli_record_end(out);
    const quern_status st = cli_writer_flush(out, err);
    cli_writer_free(out);
    return st;
}

static quern_status export_blend(const cli_context *cli, const quern_model *model,
                                 cli_directory *directory, quern_error *err)
{
    quern_output *output;
    for (size_t i = 0;; i++) {
        quern_blend_array array;
        char name[64];
        CLI_CHECK(quern_model_blend_array(model, i, &array, err));
        if (!array.name) break;
        (void)snprintf(name, sizeof name, "%s.npy", array.name);
        CLI_CHECK(cli_directory_add(cli, directory, name, &output, err));
        CLI_CHECK(quern_npy_write(output, npy_type_of(&array), &array.count, 1, array.data, err));
    }
    CLI_CHECK(cli_directory_add(cli, directory, "properties.json", &output, err));
    return write_properties(quern_model_file(model), output, err);
}

static quern_status export_npy(cli_context *cli, const struct source *source, const char *path,
                               quern_error *err)
{
    cli_directory directory;
    quern_status st = QUERN_OK;
    CLI_CHECK(cli_directory_begin(&directory, path, err));
    for (int file = 0; file < FILES; file++) {
        quern_output *output;
        CLI_TRY(cli_directory_add(cli, &directory, file_names[file], &output, err));
        CLI_TRY(write_file(source, file, output, err));
    }
    if (quern_model_blend(source->model)) st = export_blend(cli, source->model, &directory, err);
done:
    return cli_directory_end(&directory, st, err);
}

static quern_status export_model(cli_context *cli, const struct settings *settings,
                                 const quern_model *model, quern_error *err)
{
    const quern_model_info *info = quern_model_describe(model);
    struct source source = {
        .model = model, .spec = info->spec, .count = {info->users, info->items}, .csv = cli->csv};
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        CLI_CHECK(quern_model_view(model, side, 0, source.count[side], &source.rows[side], err));
    bool npy = settings->format == FORMAT_NPY;
    CLI_CHECK((npy ? export_npy : export_tsv)(cli, &source, settings->output, err));
    if (strcmp(settings->output, "-") != 0)
        cli_note(cli, "%s: %s users and %s items at rank %u%s", settings->output,
                 cli_count(info->users).text, cli_count(info->items).text, info->spec->rank,
                 npy ? ", as {user,item}_{ids.txt,factors.npy,biases.npy,counts.npy} and mean.npy"
                     : "");
    if (quern_model_blend(model) && npy)
        cli_note(cli, "%s: also the histories, links and weights of the blend, and properties.json",
                 settings->output);
    else if (quern_model_blend(model))
        cli_warn("factors and biases are only part of this model's scores; --format npy writes all "
                 "of its parts");
    return QUERN_OK;
}

static quern_status run(cli_context *cli, void *given, quern_error *err)
{
    const struct settings *settings = given;
    if (!cli->csv && !cli_given(cli, "format"))
        return cli_usage(cli, err, "missing --format npy|tsv, or --csv: what to write");
    if (cli->csv && settings->format == FORMAT_NPY)
        return cli_usage(cli, err, "give --format npy or --csv, not both");
    if (settings->format == FORMAT_NPY && strcmp(settings->output, "-") == 0)
        return cli_usage(cli, err, "--format npy writes a directory; only tsv can go to -o -");
    quern_model *model = NULL;
    CLI_CHECK(input_open_model(settings->model, &model, err));
    quern_status st = export_model(cli, settings, model, err);
    quern_model_close(model);
    return st;
}

static const cli_choice formats[] = {{"npy", FORMAT_NPY}, {"tsv", FORMAT_TSV}, {0}};

static const cli_argument options[] = {
    {"format", CLI_CHOICE, CLI_FIELD(struct settings, format),
     .help = "what to write, unless --csv is given", .choices = formats},
    {"output", CLI_DIRECTORY, CLI_FIELD(struct settings, output), "PATH",
     "a directory for npy, made if need be; a file or - for tsv", .letter = 'o', .required = true},
    {0}};

const cli_command command_export = {
    .name = "export",
    .summary = "write a model's factors for NumPy, or as text",
    .description =
        "The score of a pair is mean + user bias + item bias + the dot product of their factors.\n"
        "npy fills a directory with user_factors.npy, user_biases.npy, user_counts.npy and "
        "user_ids.txt, whose lines name the rows; the same four for items; and mean.npy.\n"
        "tsv writes a line for the mean, each user and each item: the word mean, user or item, the "
        "id, the bias and the factors. Every number reads back exactly. --csv writes the same "
        "table with a header.\n"
        "The scores of a model from train --for lists have further parts. npy adds an array for "
        "each, and properties.json; formats/blend.md says how they add up.",
    .operands = (const cli_argument[]){{MODEL_OPERAND(struct settings)}, {0}},
    .options = options,
    .examples =
        (const cli_example[]){
            {"Write arrays for NumPy", "quern export model.qrn --format npy -o factors"},
            {"Write one table", "quern export model.qrn --format tsv -o model.tsv"},
            {0}},
    .shared = CLI_CSV,
    .settings_size = sizeof(struct settings),
    .run = run,
};
