/* The vector matrix product in single precision. */
#include "kernels/product_vector.h"
