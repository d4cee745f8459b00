/* The subcommands, each defined in the file of its name. main.c lists them in the order of help. */
#ifndef COMMANDS_COMMANDS_H
#define COMMANDS_COMMANDS_H

#include "cli/cli.h"

extern const cli_command command_convert;
extern const cli_command command_split;
extern const cli_command command_dump;

extern const cli_command command_train;
extern const cli_command command_tune;
extern const cli_command command_cross_validate;
extern const cli_command command_eval;
extern const cli_command command_fold_in;

extern const cli_command command_predict;
extern const cli_command command_recommend;
extern const cli_command command_similar;
extern const cli_command command_export;

extern const cli_command command_cnn_import;
extern const cli_command command_cnn_init;
extern const cli_command command_cnn_train;
extern const cli_command command_cnn_predict;
extern const cli_command command_cnn_eval;
extern const cli_command command_cnn_jacobian;
extern const cli_command command_cnn_export;

extern const cli_command command_info;
extern const cli_command command_verify;
extern const cli_command command_help;

#endif
