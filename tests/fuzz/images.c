/* Every image importer: IDX, .npy, CIFAR, LIBSVM and CSV. The first byte chooses the options, and
 * "LABELS" in the rest starts a file of labels. Whatever is accepted must be a sound batch. */
#include "import/memory.h"

#include <quern/image_import.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char marker[] = "LABELS";
    quern_image_import_options options;
    quern_image_importer *importer;
    quern_images *images = NULL;

    if (size == 0) return 0;
    quern_image_import_options_init(&options, sizeof options);
    if (data[0] & 1) options.shape = (quern_image_shape){1, 2, 2};
    options.layout = (quern_image_layout)(data[0] >> 1 & 3);
    options.targets = data[0] & 8 ? 2 : 0;
    options.unlabelled = options.zero_based = options.coarse = data[0] & 16;
    options.codec = data[0] & 64 ? QUERN_CODEC_LZ4 : QUERN_CODEC_NONE;

    struct memory_text pixels = {(const char *)data + 1, size - 1, 61}, labels = {0};
    const char *split = memmem(data + 1, size - 1, marker, sizeof marker - 1);
    if (split) {
        pixels.left = (size_t)(split - pixels.bytes);
        labels =
            (struct memory_text){split + sizeof marker - 1, size - pixels.left - sizeof marker, 61};
    }
    if (quern_image_importer_create(NULL, &options, &importer, NULL) != QUERN_OK) abort();
    quern_stream label_stream = {"labels", read_memory, &labels};
    if (quern_image_importer_read(importer, &(quern_stream){"images", read_memory, &pixels},
                                  split ? &label_stream : NULL, NULL) == QUERN_OK &&
        (quern_image_importer_finish(importer, &images, NULL) != QUERN_OK ||
         quern_images_verify(images, NULL, NULL, NULL) != QUERN_OK))
        abort();
    quern_images_close(images);
    quern_image_importer_free(importer);
    return 0;
}
