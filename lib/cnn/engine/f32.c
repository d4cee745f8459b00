/* The engine in single precision. */
#include "cnn/engine/passes.h"
