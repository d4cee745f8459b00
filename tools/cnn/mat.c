/* Reading MATLAB files through matio, and handing their matrices to the importer row by row. */
#include "cnn/mat.h"

#include "cli/cli.h"
#include "config.h"

#include <string.h>

bool cnn_is_mat(quern_id start)
{
    return start.length >= strlen("MATLAB") && memcmp(start.bytes, "MATLAB", strlen("MATLAB")) == 0;
}

#ifndef HAVE_MATIO

quern_status cnn_import_mat(quern_image_importer *importer,
                            const quern_image_import_options *options, input_source *source,
                            const char *path, quern_error *err)
{
    (void)importer, (void)options, (void)path;
    return cli_fail(err, QUERN_EINPUT,
                    "%s is a MATLAB file, and this quern was built without matio; install "
                    "libmatio-dev and build again, or save the arrays as .npy",
                    input_source_stream(source)->name);
}

#else

#include "input/optional.h"

#include <fcntl.h>
#include <limits.h>
#include <matio.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// clang-format off
#define MATIO_FUNCTIONS(F) \
    F(Mat_Close) F(Mat_GetDir) F(Mat_GetVersion) F(Mat_LogInitFunc) F(Mat_Open) F(Mat_SizeOf) \
    F(Mat_VarFree) F(Mat_VarRead)
// clang-format on
INPUT_OPTIONAL(matio, MATIO, "matio (on Debian, libmatio-dev)");

enum { VERSION_OFFSET = 124 };

/* A matrix read as rows of `width` values, of which those past its own columns are 0. */
struct matrix {
    matvar_t *variable;
    const mat_sparse_t *sparse;
    uint32_t *cursors; /* of a sparse one: the next entry in each column */
    size_t rows, columns, width;
    size_t row, column;
};

/* matio reports trouble only to a callback without a user pointer, and then carries on. */
static char complaint[200];

/* configure finds whether this matio's messages are const. */
// NOLINTNEXTLINE(readability-non-const-parameter)
static void remember_complaint(int level, MATIO_LOG_CONST char *message)
{
    if (level & (MATIO_LOG_LEVEL_ERROR | MATIO_LOG_LEVEL_CRITICAL) && !complaint[0])
        (void)snprintf(complaint, sizeof complaint, "%s", message);
}

static quern_status damaged(const char *name, const char *cause, quern_error *err)
{
    cli_fail(err, QUERN_EINPUT, "%s: this MATLAB file is damaged (%s); save or download it again",
             name, cause);
    return QUERN_EINPUT;
}

static double element(enum matio_types type, const void *data, size_t index)
{
    switch (type) {
    case MAT_T_INT8: return ((const int8_t *)data)[index];
    case MAT_T_UINT8: return ((const uint8_t *)data)[index];
    case MAT_T_INT16: return ((const int16_t *)data)[index];
    case MAT_T_UINT16: return ((const uint16_t *)data)[index];
    case MAT_T_INT32: return ((const int32_t *)data)[index];
    case MAT_T_UINT32: return ((const uint32_t *)data)[index];
    case MAT_T_INT64: return (double)((const int64_t *)data)[index];
    case MAT_T_UINT64: return (double)((const uint64_t *)data)[index];
    case MAT_T_SINGLE: return ((const float *)data)[index];
    default: return ((const double *)data)[index];
    }
}

static double next_value(struct matrix *matrix)
{
    const matvar_t *variable = matrix->variable;
    const mat_sparse_t *sparse = matrix->sparse;

    if (matrix->column >= matrix->columns) return 0;
    if (!sparse)
        return element(variable->data_type, variable->data,
                       matrix->column * matrix->rows + matrix->row);
    uint32_t *cursor = &matrix->cursors[matrix->column];
    if (*cursor == sparse->jc[matrix->column + 1] || sparse->ir[*cursor] != matrix->row) return 0;
    return element(variable->data_type, sparse->data, (*cursor)++);
}

static quern_status read_values(void *user, double *values, size_t count, quern_error *err)
{
    struct matrix *matrix = user;
    (void)err;
    for (size_t i = 0; i < count; i++) {
        values[i] = next_value(matrix);
        if (++matrix->column == matrix->width) matrix->column = 0, matrix->row++;
    }
    return QUERN_OK;
}

/* SVHN's X is [height, width, channels, count] by columns: each image lies whole. */
static quern_status read_stacked(void *user, double *values, size_t count, quern_error *err)
{
    struct matrix *matrix = user;
    const matvar_t *variable = matrix->variable;
    size_t height = variable->dims[0], width = variable->dims[1], plane = height * width;
    (void)err;
    for (size_t i = 0; i < count; i++, matrix->column++) {
        size_t within = matrix->column % plane;
        values[i] = element(variable->data_type, variable->data,
                            matrix->column - within + within % width * height + within / width);
    }
    return QUERN_OK;
}

/* simpleNN's Z is [count, channels, height, width] by columns, and is wanted last index fastest. */
static quern_status read_interleaved(void *user, double *values, size_t count, quern_error *err)
{
    struct matrix *matrix = user;
    const matvar_t *variable = matrix->variable;
    (void)err;
    for (size_t i = 0; i < count; i++) {
        size_t rest = matrix->column++, position = 0;
        for (int d = variable->rank; d-- > 0; rest /= variable->dims[d])
            position = position * variable->dims[d] + rest % variable->dims[d];
        values[i] = element(variable->data_type, variable->data, position);
    }
    return QUERN_OK;
}

/* Whether the last of four dimensions counts the images, as in SVHN, and not the first. The labels
 * tell, or else the variable's name, or else where the channels seem to be. */
static bool counts_last(const matvar_t *variable, const struct matrix *labels)
{
    enum { MOST_CHANNELS = 4 };
    const size_t *dims = variable->dims;
    size_t count = labels->rows == 1 ? labels->width : labels->rows;
    if (labels->variable && (dims[0] == count) != (dims[3] == count)) return dims[3] == count;
    return strcmp(variable->name, "X") == 0 ||
           (dims[2] <= MOST_CHANNELS && dims[1] > MOST_CHANNELS);
}

static bool is_sound_sparse(const struct matrix *matrix)
{
    const mat_sparse_t *sparse = matrix->sparse;

    if (!sparse || !sparse->jc || sparse->njc <= matrix->columns) return false;
    for (size_t column = 0; column < matrix->columns; column++) {
        uint32_t first = sparse->jc[column], end = sparse->jc[column + 1];
        if (first > end || end > sparse->nir || end > sparse->ndata) return false;
        if (first < end && (!sparse->ir || !sparse->data)) return false;
        for (uint32_t k = first; k < end; k++)
            if (sparse->ir[k] >= matrix->rows || (k > first && sparse->ir[k] <= sparse->ir[k - 1]))
                return false;
    }
    return true;
}

static bool is_sound_dense(const matvar_t *variable)
{
    size_t bytes = matio.Mat_SizeOf(variable->data_type);
    for (int d = 0; d < variable->rank; d++)
        if (__builtin_mul_overflow(bytes, variable->dims[d], &bytes)) return false;
    return bytes == 0 || (variable->data && bytes <= variable->nbytes);
}

/* Newer matios report it as damage when a file of version 7.3 is asked for a name that it lacks. */
static bool may_have(mat_t *file, const char *variable_name)
{
    size_t count = 0;
    if (matio.Mat_GetVersion(file) != MAT_FT_MAT73) return true;
    char *const *names = matio.Mat_GetDir(file, &count);
    for (size_t i = 0; names && i < count; i++)
        if (names[i] && strcmp(names[i], variable_name) == 0) return true;
    return false;
}

/* Leaves matrix->variable NULL if the file has none of this name. */
static quern_status load(mat_t *file, const char *name, const char *variable_name,
                         struct matrix *matrix, quern_error *err)
{
    const matvar_t *variable = matrix->variable =
        may_have(file, variable_name) ? matio.Mat_VarRead(file, variable_name) : NULL;

    if (complaint[0]) return damaged(name, complaint, err);
    if (!variable) return QUERN_OK;
    if (variable->class_type < MAT_C_SPARSE || variable->class_type > MAT_C_UINT64 ||
        variable->data_type < MAT_T_INT8 || variable->data_type > MAT_T_UINT64 ||
        !matio.Mat_SizeOf(variable->data_type) || variable->isComplex || variable->rank < 2)
        return cli_fail(err, QUERN_EINPUT, "%s: %s is not a matrix of real numbers", name,
                        variable_name);
    matrix->rows = variable->dims[0];
    matrix->columns = matrix->width = variable->dims[1];
    if (variable->class_type != MAT_C_SPARSE)
        return is_sound_dense(variable) ? QUERN_OK : damaged(name, "values are missing", err);
    matrix->sparse = variable->data;
    if (variable->rank != 2 || !is_sound_sparse(matrix))
        return damaged(name, "a sparse matrix has wrong indices", err);
    if (!(matrix->cursors = calloc(matrix->columns + 1, sizeof *matrix->cursors)))
        return cli_out_of_memory(err);
    memcpy(matrix->cursors, matrix->sparse->jc, matrix->columns * sizeof *matrix->cursors);
    return QUERN_OK;
}

static void unload(struct matrix *matrix)
{
    if (matrix->variable) matio.Mat_VarFree(matrix->variable);
    free(matrix->cursors);
}

static quern_status import_matrices(quern_image_importer *importer, quern_image_shape shape,
                                    const char *name, struct matrix *images, struct matrix *labels,
                                    quern_error *err)
{
    size_t values = (size_t)shape.channels * shape.height * shape.width;
    const matvar_t *variable = images->variable;

    if (!variable || variable->rank > 4 ||
        (variable->rank == 3 && strcmp(variable->name, "Z") != 0) ||
        (labels->variable && labels->variable->rank != 2))
        return cli_fail(err, QUERN_EINPUT,
                        "%s needs a matrix Z with an image in each row, and may have labels y",
                        name);
    /* LIBSVM's reader, which makes most of these files, drops columns of zeros at the end. */
    if (values > images->columns) images->width = values;
    quern_array_source pixels = {name, 2, {images->rows, images->width}, read_values, images};
    const size_t *dims = variable->dims;
    if (variable->rank == 4 && counts_last(variable, labels)) {
        pixels = (quern_array_source){
            name, 4, {dims[3], dims[2], dims[0], dims[1]}, read_stacked, images};
    } else if (variable->rank > 2) {
        pixels.read = read_interleaved;
        pixels.dimensions = (size_t)variable->rank;
        for (int d = 0; d < variable->rank; d++)
            pixels.shape[d] = dims[d];
    }
    char y_name[PATH_MAX];
    (void)snprintf(y_name, sizeof y_name, "%s(y)", name);
    quern_array_source answers = {y_name, 2, {labels->rows, labels->width}, read_values, labels};
    if (labels->rows == 1 && labels->width == pixels.shape[0])
        answers = (quern_array_source){y_name, 1, {labels->width}, read_values, labels};
    return quern_image_importer_read_arrays(importer, &pixels, labels->variable ? &answers : NULL,
                                            err);
}

/* Version 7.3 is HDF5, which will not open /dev/fd/N unless the name that the link spells exists.
 * For a file with no name that is "... (deleted)", so an empty file stands there meanwhile. */
static mat_t *open_nameless(const char *path, int fd)
{
    char version[2], spelled[PATH_MAX] = "";
    int stand_in = -1;

    if (pread(fd, version, sizeof version, VERSION_OFFSET) == sizeof version &&
        memchr(version, 2, sizeof version) && readlink(path, spelled, sizeof spelled - 1) > 0)
        stand_in = open(spelled, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    mat_t *file = matio.Mat_Open(path, MAT_ACC_RDONLY);
    if (stand_in >= 0) {
        (void)unlink(spelled);
        (void)close(stand_in);
    }
    return file;
}

/* `copy` is the descriptor that `path` stands for, or -1 if that is the file's own name. */
static quern_status import_file(quern_image_importer *importer, quern_image_shape shape,
                                const char *name, const char *path, int copy, quern_error *err)
{
    struct matrix images = {0}, labels = {0};
    const char *damage = NULL;
    quern_status st;

    complaint[0] = '\0';
    matio.Mat_LogInitFunc("quern", remember_complaint);
    mat_t *file = copy < 0 ? matio.Mat_Open(path, MAT_ACC_RDONLY) : open_nameless(path, copy);
    if (!file) return damaged(name, complaint[0] ? complaint : "matio cannot open it", err);
    if (matio.Mat_GetVersion(file) == MAT_FT_MAT5) CLI_TRY(cnn_check_mat(path, name, &damage, err));
    if (damage) CLI_TRY(damaged(name, damage, err));
    CLI_TRY(load(file, name, "Z", &images, err));
    if (!images.variable) CLI_TRY(load(file, name, "X", &images, err));
    CLI_TRY(load(file, name, "y", &labels, err));
    CLI_TRY(import_matrices(importer, shape, name, &images, &labels, err));
done:
    unload(&images);
    unload(&labels);
    matio.Mat_Close(file);
    return st;
}

quern_status cnn_import_mat(quern_image_importer *importer,
                            const quern_image_import_options *options, input_source *source,
                            const char *path, quern_error *err)
{
    const quern_stream *stream = input_source_stream(source);
    char link[32];
    int copy;

    CLI_CHECK(input_load(&matio_library, stream->name, "MATLAB files", err));
    if (input_source_mappable(source) && input_source_can_reopen(source))
        return import_file(importer, options->shape, stream->name, path, -1, err);

    /* matio reads only from a path. */
    CLI_CHECK(input_source_copy(source, NULL, &copy, err));
    (void)snprintf(link, sizeof link, "/dev/fd/%d", copy);
    quern_status st =
        access(link, R_OK) == 0
            ? import_file(importer, options->shape, stream->name, link, copy, err)
            : cli_fail(err, QUERN_EIO,
                       "%s: this system lacks /dev/fd; give a plain .mat file by name",
                       stream->name);
    (void)close(copy);
    return st;
}

#endif
