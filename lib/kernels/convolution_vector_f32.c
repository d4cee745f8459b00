/* The vector network kernels in single precision. */
#include "kernels/convolution_vector.h"
