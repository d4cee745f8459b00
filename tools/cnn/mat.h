/* Images in MATLAB files: simpleNN's Z and y, or SVHN's X and y. */
#ifndef CNN_MAT_H
#define CNN_MAT_H

#include "input/source.h"

#include <quern/image_import.h>

bool cnn_is_mat(quern_id start);

/* Reads the present file of `source`, which was opened at `path`. Without matio, fails and says
 * what to install. */
quern_status cnn_import_mat(quern_image_importer *importer,
                            const quern_image_import_options *options, input_source *source,
                            const char *path, quern_error *err);

/* Sets *damage to what is wrong with the file at `path`, or to NULL. Fails, calling the file
 * `name`, only if it cannot be read to its end. */
quern_status cnn_check_mat(const char *path, const char *name, const char **damage,
                           quern_error *err);

#endif
