/* The portable network kernels in single precision. */
#include "kernels/convolution_portable.h"
