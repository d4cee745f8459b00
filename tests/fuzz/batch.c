/* Image batches past their checksums. One that verifies must give up every image. */
#include "reseal.h"

#include <quern/images.h>

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool reads(const quern_images *images, uint64_t index)
{
    const quern_images_info *info = quern_images_describe(images);
    double *pixels = malloc((size_t)info->channels * info->height * info->width * sizeof *pixels);
    float *targets = malloc((info->targets + 1U) * sizeof *targets);
    int64_t label;

    if (!pixels || !targets) abort();
    bool sound =
        quern_images_gather(images, NULL, index, 1, QUERN_PIXEL_F64, pixels, NULL) == QUERN_OK;
    if (info->classes)
        sound &= quern_images_gather_labels(images, NULL, index, 1, &label, NULL) == QUERN_OK;
    if (info->targets)
        sound &= quern_images_gather_targets(images, NULL, index, 1, targets, NULL) == QUERN_OK;
    free(pixels);
    free(targets);
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *image = malloc(size + 1);
    quern_images *images;

    if (!image) abort();
    memcpy(image, data, size);
    reseal(image, size);
    if (quern_images_open_memory(image, size, NULL, &images, NULL) == QUERN_OK) {
        bool readable = true;
        for (uint64_t i = 0; i < quern_images_describe(images)->count && i < 100; i++)
            readable &= reads(images, i);
        if (!readable && quern_images_verify(images, NULL, NULL, NULL) == QUERN_OK) abort();
        quern_images_close(images);
    }
    free(image);
    return 0;
}
