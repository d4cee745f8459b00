/* The whole public API. Start with quern/core.h for the rules that all of it follows. */
#ifndef QUERN_QUERN_H
#define QUERN_QUERN_H

#include <quern/arrow.h>
#include <quern/blend.h>
#include <quern/builder.h>
#include <quern/core.h>
#include <quern/features.h>
#include <quern/file.h>
#include <quern/fold_in.h>
#include <quern/image_import.h>
#include <quern/images.h>
#include <quern/import.h>
#include <quern/metrics.h>
#include <quern/model.h>
#include <quern/model_spec.h>
#include <quern/network.h>
#include <quern/network_evaluator.h>
#include <quern/network_train.h>
#include <quern/npy.h>
#include <quern/output.h>
#include <quern/predict.h>
#include <quern/ratings.h>
#include <quern/recommend.h>
#include <quern/train.h>

#endif
