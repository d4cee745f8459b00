/* The engine in double precision. */
#define QUERN_REAL_DOUBLE
#include "cnn/engine/passes.h"
