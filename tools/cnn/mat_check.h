/* What matio does not check in a MATLAB file of version 5: it takes a missing end for zeros, and
 * stops inflating a variable before it reaches the checksum. */
#ifndef CNN_MAT_CHECK_H
#define CNN_MAT_CHECK_H

#include <quern/core.h>

/* Sets *damage to what is wrong with the file at `path`, or to NULL. Fails, calling the file
 * `name`, only if it cannot be read to its end. */
quern_status cnn_check_mat(const char *path, const char *name, const char **damage,
                           quern_error *err);

#endif
