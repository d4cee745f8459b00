/* The vector matrix product in double precision. */
#define QUERN_REAL_DOUBLE
#include "kernels/product_vector.h"
