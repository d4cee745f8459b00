/* Making the samples, by the same calls as convert, train, cnn import and cnn train. */
#include "reliability/samples.h"

#include "base/error.h"
#include "import/memory.h"

#include <quern/image_import.h>
#include <quern/import.h>
#include <quern/network_train.h>
#include <quern/train.h>

#include <stdio.h>
#include <stdlib.h>

enum { USERS = 24, ITEMS = 20, IMAGES = 6, PIXELS = 36 };

const char *const sample_paths[SAMPLES] = {"ratings.qrn",    "ratings-lz4.qrn", "images.qrn",
                                           "images-lz4.qrn", "model.qrn",       "network.qrn",
                                           "blend.qrn"};
const quern_kind sample_kinds[SAMPLES] = {
    QUERN_KIND_RATINGS, QUERN_KIND_RATINGS, QUERN_KIND_IMAGES, QUERN_KIND_IMAGES,
    QUERN_KIND_MODEL,   QUERN_KIND_NETWORK, QUERN_KIND_MODEL};
unsigned sample_threads = 1;

struct text {
    char bytes[16384];
    size_t length;
};

#define PRINT(text, ...)                                                                           \
    ((text)->length += (size_t)snprintf((text)->bytes + (text)->length,                            \
                                        sizeof(text)->bytes - (text)->length, __VA_ARGS__))

bool full_run(void)
{
    const char *full = getenv("QUERN_TEST_FULL");
    return full && *full && *full != '0';
}

static void print_ratings(struct text *text, bool fine)
{
    PRINT(text, "user,item,rating%s\n", fine ? "" : ",timestamp");
    for (int user = 0; user < USERS; user++)
        for (int item = 0; item < ITEMS; item++) {
            int cell = user * ITEMS + item;
            if (fine && cell % 7 < 4)
                PRINT(text, "u%d,i%d,%d.%02d\n", user, item, 1 + cell / 100, cell % 100);
            if (!fine && cell % 7 == 0)
                PRINT(text, "u%d,i%d,%d,%d\n", user, item, 1 + cell % 5, 1700000000 + cell);
        }
}

static quern_status convert(quern_codec codec, const char *path, quern_error *err)
{
    struct text text = {0};
    quern_import_options reading;
    quern_builder_options building;
    quern_import *import = NULL;
    quern_builder *builder = NULL;
    uint64_t ordinal = 0;
    quern_status st;

    print_ratings(&text, codec == QUERN_CODEC_LZ4);
    struct memory_text input = {text.bytes, text.length};
    quern_import_options_init(&reading, sizeof reading);
    quern_builder_options_init(&building, sizeof building);
    reading.threads = building.threads = sample_threads;
    QUERN_TRY(
        quern_import_open(&(quern_stream){"text", read_memory, &input}, &reading, &import, err));
    building.timed = quern_import_describe(import)->timed;
    building.codec = codec;
    QUERN_TRY(quern_builder_create(&building, &builder, err));
    QUERN_TRY(quern_import_into(import, builder, &ordinal, err));
    QUERN_TRY(quern_builder_finish(builder, path, NULL, NULL, err));
done:
    quern_builder_free(builder);
    quern_import_close(import);
    return st;
}

static quern_status import_images(quern_codec codec, const char *path, quern_error *err)
{
    bool real = codec == QUERN_CODEC_LZ4;
    struct text text = {0};
    quern_image_import_options options;
    quern_image_importer *importer;
    quern_status st;

    for (int image = 0; image < IMAGES; image++) {
        PRINT(&text, "%d%s", 10 * (image % 2), real ? ",0.5" : "");
        for (int pixel = 0; pixel < PIXELS; pixel++)
            PRINT(&text, ",%d%s", pixel % (image + 2) * 30, real && image ? ".25" : "");
        PRINT(&text, "\n");
    }
    struct memory_text input = {text.bytes, text.length};
    quern_image_import_options_init(&options, sizeof options);
    options.codec = codec;
    options.targets = real ? 2 : 0;
    QUERN_TRY(quern_image_importer_create(path, &options, &importer, err));
    QUERN_TRY(quern_image_importer_read(importer, &(quern_stream){"text", read_memory, &input},
                                        NULL, err));
    QUERN_TRY(quern_image_importer_finish(importer, NULL, err));
done:
    quern_image_importer_free(importer);
    return st;
}

static quern_status train_model(bool blend, const char *path, quern_error *err)
{
    quern_train_options options;
    quern_ratings *ratings;
    quern_model *model = NULL;
    quern_status st;

    quern_train_options_init(&options, sizeof options);
    options.rank = 3;
    if (blend) {
        options.purpose = QUERN_FOR_LISTS;
        options.repeats = true;
    } else {
        options.epochs = 2;
        options.search = false;
    }
    options.keep_seen = true;
    options.schedule = QUERN_SCHEDULE_STRATA;
    options.threads = sample_threads;
    QUERN_TRY(quern_ratings_open(sample_paths[SAMPLE_RATINGS], NULL, &ratings, err));
    QUERN_TRY(quern_train(ratings, &options, &model, NULL, err));
    QUERN_TRY(quern_model_save(model, path, err));
done:
    quern_model_close(model);
    quern_ratings_close(ratings);
    return st;
}

static quern_status train_network(const char *path, quern_error *err)
{
    static const char config[] =
        "L = 2; LC = 1; LF = 1; wd_input = [6]; ht_input = [6]; ch_input = [1,2];"
        "wd_pad_added = [0]; wd_filter = [3]; strides = [1]; wd_subimage_pool = [2];"
        "full_neurons = [2];";
    quern_network_train_options options;
    quern_network *network = NULL;
    quern_images *images;
    quern_status st;

    quern_network_train_options_init(&options, sizeof options);
    options.optimizer = QUERN_OPTIMIZER_ADAM;
    options.iterations = 1;
    options.threads = sample_threads;
    QUERN_TRY(quern_images_open(sample_paths[SAMPLE_IMAGES], NULL, &images, err));
    QUERN_TRY(quern_network_create(config, sizeof config - 1, NULL, NULL, &network, err));
    QUERN_TRY(quern_network_fit_preprocessing(network, images, NULL, NULL, err));
    QUERN_TRY(quern_network_train(network, images, &options, NULL, err));
    QUERN_TRY(quern_network_save(network, path, err));
done:
    quern_network_close(network);
    quern_images_close(images);
    return st;
}

quern_status make_sample(enum sample sample, const char *path, quern_error *err)
{
    switch (sample) {
    case SAMPLE_RATINGS: return convert(QUERN_CODEC_NONE, path, err);
    case SAMPLE_RATINGS_LZ4: return convert(QUERN_CODEC_LZ4, path, err);
    case SAMPLE_IMAGES: return import_images(QUERN_CODEC_NONE, path, err);
    case SAMPLE_IMAGES_LZ4: return import_images(QUERN_CODEC_LZ4, path, err);
    case SAMPLE_MODEL:
    case SAMPLE_BLEND: return train_model(sample == SAMPLE_BLEND, path, err);
    default: return train_network(path, err);
    }
}

quern_status make_samples(quern_error *err)
{
    for (enum sample sample = 0; sample < SAMPLES; sample++)
        QUERN_CHECK(make_sample(sample, sample_paths[sample], err));
    return QUERN_OK;
}
