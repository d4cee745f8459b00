/* quern cnn import: images in outside formats to a batch file. */
#include "cnn/files.h"
#include "cnn/mat.h"
#include "cnn/members.h"
#include "commands/commands.h"
#include "input/stored.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct settings {
    const char *images, *output, *shape, *net, *member, *labels_member;
    cli_list more;
    quern_image_import_options import;
};

/* One run of the command. */
struct job {
    cli_context *cli;
    const struct settings *settings;
    quern_image_importer *importer;
    input_source *source, *labels;
    size_t more_taken; /* of settings->more */
    unsigned formats;  /* a bit for each one met; that of AUTO stands for MATLAB's */
    bool had_labels;   /* from a file of their own */
};

static const cli_choice formats[] = {
    {"auto", QUERN_IMAGE_FORMAT_AUTO},         {"idx", QUERN_IMAGE_FORMAT_IDX},
    {"npy", QUERN_IMAGE_FORMAT_NPY},           {"cifar10", QUERN_IMAGE_FORMAT_CIFAR10},
    {"cifar100", QUERN_IMAGE_FORMAT_CIFAR100}, {"libsvm", QUERN_IMAGE_FORMAT_LIBSVM},
    {"csv", QUERN_IMAGE_FORMAT_CSV},           {0}};
static const cli_choice layouts[] = {{"chw", QUERN_IMAGE_LAYOUT_CHW},
                                     {"hwc", QUERN_IMAGE_LAYOUT_HWC},
                                     {"cwh", QUERN_IMAGE_LAYOUT_CWH},
                                     {0}};
static const cli_argument operands[] = {
    {"IMAGES", CLI_INPUT, CLI_FIELD(struct settings, images),
     .help = "IDX, .npy, CIFAR binary, LIBSVM, CSV or MATLAB; plain, compressed or archived"},
    {"LABELS", CLI_INPUT, CLI_FIELD(struct settings, more), .optional = true, .many = true,
     .help =
         "labels or targets as IDX, .npy or text; or more images, if IMAGES has its own labels"},
    {0}};

static const cli_argument options[] = {
    {"output", CLI_OUTPUT, CLI_FIELD(struct settings, output), "DATA.qrn", "the batch to write",
     .letter = 'o', .required = true},
    CNN_LIMIT_OPTION(struct settings, import.limit),
    {"shape", CLI_TEXT, CLI_FIELD(struct settings, shape), "CxHxW",
     "channels, height and width, or HxW for one channel (default: the file's, or a square)"},
    {"net", CLI_INPUT, CLI_FIELD(struct settings, net), "NET.config",
     "take the shape from a network's config"},
    {"layout", CLI_CHOICE, CLI_FIELD(struct settings, import.layout), .choices = layouts,
     .help = "the order of an image's values: hwc has channels last, and cwh runs column by column "
             "(default: chw, unless an array's dimensions show hwc)"},
    {"format", CLI_CHOICE, CLI_FIELD(struct settings, import.format), .choices = formats,
     .help = "the format of the images (default: by content)"},
    {"targets", CLI_INTEGER, CLI_FIELD(struct settings, import.targets), "N",
     "each image has N real targets in place of a label", .min = 1, .max = QUERN_IMAGE_MAX_VALUES},
    {"no-labels", CLI_FLAG, CLI_FIELD(struct settings, import.unlabelled),
     .library_name = "unlabelled", .help = "CSV rows hold pixels alone"},
    {"zero-based", CLI_FLAG, CLI_FIELD(struct settings, import.zero_based),
     .help = "LIBSVM indices start at 0"},
    {"coarse", CLI_FLAG, CLI_FIELD(struct settings, import.coarse),
     .help = "take CIFAR-100's 20 coarse labels"},
    {"member", CLI_TEXT, CLI_FIELD(struct settings, member), "NAME",
     "the file of images within an archive, or a pattern for several (default: CIFAR's training "
     "batches, or the only file)"},
    {"labels-member", CLI_TEXT, CLI_FIELD(struct settings, labels_member), "NAME",
     "the file of labels within the archive, as in an .npz"},
    {"codec", CLI_CHOICE, CLI_FIELD(struct settings, import.codec), .choices = input_codecs,
     .help = "how to store the pixels (default: none)"},
    {0}};

static void init(void *data)
{
    struct settings *settings = data;
    quern_image_import_options_init(&settings->import, sizeof settings->import);
}

static bool parse_shape(const char *text, quern_image_shape *shape)
{
    uint32_t sizes[3];
    size_t count = 0;

    for (char *end;; text = end + 1) {
        if (count == 3 || *text < '0' || *text > '9') return false;
        unsigned long size = strtoul(text, &end, 10);
        if (size < 1 || size > QUERN_IMAGE_MAX_VALUES) return false;
        sizes[count++] = (uint32_t)size;
        if (*end == '\0') break;
        if (!strchr("xX,", *end)) return false;
    }
    if (count < 2) return false;
    *shape = (quern_image_shape){count == 3 ? sizes[0] : 1, sizes[count - 2], sizes[count - 1]};
    return true;
}

static quern_status settle_shape(cli_context *cli, struct settings *settings, quern_error *err)
{
    quern_network *network;

    if (settings->shape && settings->net)
        return cli_usage(cli, err, "--shape and --net both give the shape; choose one");
    if (settings->shape && !parse_shape(settings->shape, &settings->import.shape))
        return cli_usage(cli, err, "--shape needs CHANNELSxHEIGHTxWIDTH, such as 3x32x32, not '%s'",
                         settings->shape);
    if (!settings->net) return QUERN_OK;
    CLI_CHECK(cnn_create(cli, settings->net, QUERN_PRECISION_F32, &network, err));
    const quern_network_info *info = quern_network_describe(network);
    settings->import.shape = (quern_image_shape){info->channels, info->height, info->width};
    quern_network_close(network);
    return QUERN_OK;
}

static bool show_progress(const quern_progress *progress, void *user)
{
    const struct job *job = user;
    cli_bar(job->cli, progress->phase, input_source_fraction(job->source));
    return !cli_interrupted();
}

static void report_file(const struct job *job, uint64_t before)
{
    const quern_image_import_info *report = quern_image_importer_describe(job->importer);
    const char *name = input_source_stream(job->source)->name;
    quern_image_shape shape = report->shape;

    cli_note(job->cli, "%s: %s images as %s%s", name, cli_count(report->images - before).text,
             report->format ? cli_choice_name(formats, (int)report->format) : "mat",
             report->header ? " with a header" : "");
    if (report->label_column > 1)
        cli_note(job->cli, "the header puts the label in column %" PRIu64, report->label_column);
    if (before) return;
    if (report->shape_guessed)
        cli_note(job->cli, "took each row for a square of %ux%ux%u; --shape says otherwise",
                 shape.channels, shape.height, shape.width);
    if (job->settings->import.layout) return;
    if (report->layout == QUERN_IMAGE_LAYOUT_HWC)
        cli_note(job->cli, "took the last dimension for the channels; --layout chw says otherwise");
    else if (!report->format)
        cli_note(job->cli, "pixels are taken row by row; for a Z that was prepared for simpleNN's "
                           "cnn_train, give --layout cwh");
}

static bool is_full(const struct job *job)
{
    uint64_t limit = job->settings->import.limit;
    return limit && quern_image_importer_describe(job->importer)->images == limit;
}

/* The operand after an array, or after rows without labels, holds its labels. */
static quern_status open_labels(struct job *job, const char *path, quern_id start, quern_error *err)
{
    const struct settings *settings = job->settings;
    quern_image_format format = settings->import.format;

    if (!format) format = quern_image_format_of(start.bytes, start.length);
    bool apart = format == QUERN_IMAGE_FORMAT_IDX || format == QUERN_IMAGE_FORMAT_NPY ||
                 settings->import.unlabelled;
    if (apart && job->more_taken < settings->more.count)
        path = settings->more.texts[job->more_taken++];
    else if (!settings->labels_member)
        return QUERN_OK;
    else if (!input_source_can_reopen(job->source))
        return cli_usage(job->cli, err, "--labels-member needs a file, which can be read twice");
    CLI_CHECK(input_source_open(path, &job->labels, err));
    if (!settings->labels_member) return QUERN_OK;

    cnn_members members = {.source = job->labels};
    bool found;
    quern_status st = cnn_choose_members(&members, path, settings->labels_member, err);
    if (st == QUERN_OK) st = cnn_next_member(&members, &found, err);
    input_listing_clear(&members.listing);
    return st;
}

/* Imports the file that job->source is at. */
static quern_status import_present(struct job *job, const char *path, quern_error *err)
{
    uint64_t before = quern_image_importer_describe(job->importer)->images;
    quern_id start;

    CLI_CHECK(input_source_peek(job->source, &start, err));
    if (cnn_is_mat(start)) {
        CLI_CHECK(cnn_import_mat(job->importer, &job->settings->import, job->source, path, err));
    } else {
        CLI_CHECK(open_labels(job, path, start, err));
        CLI_CHECK(quern_image_importer_read(job->importer, input_source_stream(job->source),
                                            job->labels ? input_source_stream(job->labels) : NULL,
                                            err));
        job->had_labels |= job->labels != NULL;
        input_source_close(job->labels);
        job->labels = NULL;
    }
    job->formats |= 1U << quern_image_importer_describe(job->importer)->format;
    report_file(job, before);
    return QUERN_OK;
}

static quern_status import_archive(struct job *job, const char *path, quern_error *err)
{
    cnn_members members = {.source = job->source};
    quern_status st;

    CLI_TRY(cnn_choose_members(&members, path, job->settings->member, err));
    for (bool found = true; found && !is_full(job);) {
        CLI_TRY(cnn_next_member(&members, &found, err));
        if (found) CLI_TRY(import_present(job, path, err));
    }
    if (members.test_left_out)
        cli_note(job->cli, "took the training images; for the test images give --member 'test*'");
done:
    input_listing_clear(&members.listing);
    return st;
}

static quern_status import_path(struct job *job, const char *path, quern_error *err)
{
    input_source_close(job->source);
    job->source = NULL;
    CLI_CHECK(input_source_open(path, &job->source, err));
    return job->settings->member || input_source_member(job->source)
               ? import_archive(job, path, err)
               : import_present(job, path, err);
}

static quern_status refuse_idle_options(const struct job *job, quern_error *err)
{
    const quern_image_import_options *import = &job->settings->import;
    const unsigned mat = 1U << QUERN_IMAGE_FORMAT_AUTO;
    const struct {
        const char *name;
        bool applies;
        const char *reason;
    } rules[] = {
        {"no-labels", job->formats & 1U << QUERN_IMAGE_FORMAT_CSV, "no input is CSV"},
        {"zero-based", job->formats & 1U << QUERN_IMAGE_FORMAT_LIBSVM, "no input is LIBSVM"},
        {"coarse", job->formats & 1U << QUERN_IMAGE_FORMAT_CIFAR100, "no input is CIFAR-100"},
        {"format", !import->format || job->formats != mat, "the input is a MATLAB file"},
        {"labels-member", job->had_labels, "the images hold their own labels"}};

    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (!rules[i].applies && cli_given(job->cli, rules[i].name))
            return cli_idle_option(job->cli, err, rules[i].name, "%s", rules[i].reason);
    return QUERN_OK;
}

static void report_batch(const struct job *job)
{
    const quern_image_import_info *report = quern_image_importer_describe(job->importer);
    quern_image_shape shape = report->shape;

    if (report->rounded)
        cli_note(job->cli, "%s pixels were rounded to single precision",
                 cli_count(report->rounded).text);
    if (report->classes)
        cli_note(job->cli, "%s classes, with labels from %" PRId64 " to %" PRId64,
                 cli_count(report->classes).text, report->least_label, report->greatest_label);
    else if (report->targets)
        cli_note(job->cli, "%s targets for each image", cli_count(report->targets).text);
    else
        cli_note(job->cli, "no labels");
    cli_note(job->cli, "wrote %s: %s images of %ux%ux%u %s", job->settings->output,
             cli_count(report->images).text, shape.channels, shape.height, shape.width,
             report->pixel_type == QUERN_PIXEL_U8 ? "bytes" : "floats");
}

static void write_counts(cli_writer *out, const quern_image_import_info *report)
{
    cli_record_begin(out);
    cli_record_unsigned(out, "images", report->images);
    cli_record_unsigned(out, "channels", report->shape.channels);
    cli_record_unsigned(out, "height", report->shape.height);
    cli_record_unsigned(out, "width", report->shape.width);
    cli_record_unsigned(out, "classes", report->classes);
    cli_record_unsigned(out, "targets", report->targets);
    cli_record_end(out);
}

static quern_status run(cli_context *cli, void *data, quern_error *err)
{
    struct settings *settings = data;
    struct job job = {.cli = cli, .settings = settings};
    quern_status st;

    if (settings->labels_member && settings->member && strpbrk(settings->member, "*?["))
        return cli_usage(cli, err, "--labels-member goes with a single --member, not a pattern");
    CLI_CHECK(settle_shape(cli, settings, err));
    settings->import.progress = show_progress;
    settings->import.progress_user = &job;
    CLI_TRY(cli_blame_usage(
        cli, quern_image_importer_create(settings->output, &settings->import, &job.importer, err)));
    CLI_TRY(import_path(&job, settings->images, err));
    while (job.more_taken < settings->more.count && !is_full(&job))
        CLI_TRY(import_path(&job, settings->more.texts[job.more_taken++], err));
    CLI_TRY(refuse_idle_options(&job, err));
    CLI_TRY(quern_image_importer_finish(job.importer, NULL, err));
    report_batch(&job);
    if (cli->json) write_counts(cli->out, quern_image_importer_describe(job.importer));
done:
    input_source_close(job.source);
    input_source_close(job.labels);
    quern_image_importer_free(job.importer);
    return st;
}

const cli_command command_cnn_import = {
    .name = "cnn import",
    .summary = "convert images to a batch file",
    .description =
        "Reads images once and stores them as the other cnn commands map them. The format is "
        "told by content. Pixels and labels keep their values: nothing is scaled, and labels "
        "need not start at 0.\n"
        "IDX and .npy arrays take their labels from a second file, and have none without it. "
        "CIFAR, LIBSVM, CSV and MATLAB files hold their own, and several of them are joined in "
        "the order given.",
    .operands = operands,
    .options = options,
    .examples =
        (const cli_example[]){
            {"MNIST as published", "quern cnn import train-images-idx3-ubyte.gz "
                                   "train-labels-idx1-ubyte.gz -o train.qrn"},
            {"CIFAR-10's test images",
             "quern cnn import cifar-10-binary.tar.gz --member test_batch.bin -o test.qrn"},
            {"LIBSVM text", "quern cnn import mnist.bz2 --shape 1x28x28 -o train.qrn"},
            {0}},
    .shared = CLI_JSON,
    .settings_size = sizeof(struct settings),
    .init = init,
    .run = run,
};
