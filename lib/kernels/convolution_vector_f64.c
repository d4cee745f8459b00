/* The vector network kernels in double precision. */
#define QUERN_REAL_DOUBLE
#include "kernels/convolution_vector.h"
