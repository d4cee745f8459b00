/* The quern command: which subcommands it has. */
#include "cli/program.h"
#include "commands/commands.h"
#include "config.h"

#include <stdio.h>

static const cli_command *const data_commands[] = {&command_convert, &command_split, &command_dump,
                                                   NULL};

static const cli_command *const training_commands[] = {
    &command_train, &command_tune, &command_cross_validate, &command_eval, &command_fold_in, NULL};

static const cli_command *const serving_commands[] = {&command_predict, &command_recommend,
                                                      &command_similar, &command_export, NULL};

static const cli_command *const network_commands[] = {
    &command_cnn_import, &command_cnn_init,     &command_cnn_train,  &command_cnn_predict,
    &command_cnn_eval,   &command_cnn_jacobian, &command_cnn_export, NULL};

static const cli_command *const other_commands[] = {&command_info, &command_verify, &command_help,
                                                    NULL};

static const cli_section sections[] = {
    {"Ratings", data_commands},
    {"Training a factor model", training_commands},
    {"Using a factor model", serving_commands},
    {"Convolutional networks", network_commands},
    {"Files and help", other_commands},
    {0},
};

static const cli_example examples[] = {
    {"Convert a ratings file, once", "quern convert ratings.csv -o ratings.qrn"},
    {"Train a model", "quern train ratings.qrn -o model.qrn"},
    {"Show ten items that a user has not rated",
     "quern recommend model.qrn alice --exclude ratings.qrn"},
    {0},
};

static const char optional_libraries[] = ""
#ifdef HAVE_LIBARCHIVE
                                         " libarchive"
#endif
#ifdef HAVE_MATIO
                                         " matio"
#endif
    ;

static void print_version(void)
{
    printf("quern %s\nfile format: %d\nkernels: %s\nthreads: %u\noptional libraries:%s\n",
           quern_version(), QUERN_FORMAT_VERSION, quern_kernels_name(), quern_default_threads(),
           *optional_libraries ? optional_libraries : " none");
}

int main(int argc, char **argv)
{
    static const cli_program program = {
        .summary = "train recommenders and small convolutional networks",
        .description = "quern trains recommenders from ratings, and small convolutional networks "
                       "from images, on one machine. Data and models are kept in .qrn files, which "
                       "open without parsing.",
        .sections = sections,
        .examples = examples,
        .print_version = print_version,
    };
    return cli_main(&program, argc, argv);
}
