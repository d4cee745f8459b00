/* Opening an image batch and checking what it says of itself. */
#include "base/alloc.h"
#include "batches/batch.h"

static quern_status read_properties(quern_images *images, quern_error *err)
{
    const quern_file *file = images->file;
    quern_images_info *info = &images->info;
    int64_t count;

    QUERN_CHECK(quern_file_integer(file, "images", 1, INT64_MAX, &count, err));
    QUERN_CHECK(quern_file_u32(file, "channels", 1, QUERN_IMAGE_MAX_VALUES, &info->channels, err));
    QUERN_CHECK(quern_file_u32(file, "height", 1, QUERN_IMAGE_MAX_VALUES, &info->height, err));
    QUERN_CHECK(quern_file_u32(file, "width", 1, QUERN_IMAGE_MAX_VALUES, &info->width, err));
    QUERN_CHECK(quern_file_u32(file, "targets", 0, QUERN_IMAGE_MAX_VALUES, &info->targets, err));
    QUERN_CHECK(quern_file_u32(file, "classes", 0, UINT32_MAX, &info->classes, err));
    info->size = sizeof *info;
    info->count = (uint64_t)count;
    images->values = quern_image_values(info->channels, info->height, info->width);
    if (images->values > QUERN_IMAGE_MAX_VALUES)
        return QUERN_DAMAGED(file, err, "its images are larger than an image may be");
    if (info->classes && info->targets)
        return QUERN_DAMAGED(file, err, "it claims both labels and targets");
    return QUERN_OK;
}

/* A column with `width` values for each image. */
static quern_status find_rows(const quern_images *images, const char *name, enum quern_type type,
                              uint64_t width, const struct quern_column **out, quern_error *err)
{
    uint64_t count = quern_mul(images->info.count, width);
    if (count == UINT64_MAX)
        return QUERN_DAMAGED(images->file, err, "it claims more images than a file can hold");
    return quern_file_column(images->file, name, type, count, out, err);
}

static quern_status find_pixels(quern_images *images, quern_error *err)
{
    const struct quern_column *pixels = quern_file_find(images->file, "pixels");
    bool bytes = pixels && pixels->entry.type == QUERN_U8;

    QUERN_CHECK(find_rows(images, "pixels", bytes ? QUERN_U8 : QUERN_F32, images->values,
                          &images->pixels, err));
    pixels = images->pixels;
    images->info.pixel_type = bytes ? QUERN_PIXEL_U8 : QUERN_PIXEL_F32;
    images->info.codec = (quern_codec)pixels->entry.codec;
    if (pixels->entry.codec != QUERN_CODEC_NONE &&
        pixels->entry.chunk_bytes != images->values * pixels->element_size)
        return QUERN_DAMAGED(images->file, err, "its compressed chunks are not one image each");
    return QUERN_OK;
}

static quern_status find_labels(quern_images *images, quern_error *err)
{
    const void *classes;

    QUERN_CHECK(find_rows(images, "labels", QUERN_U32, 1, &images->labels, err));
    QUERN_CHECK(
        quern_file_array(images->file, "classes", QUERN_I64, images->info.classes, &classes, err));
    images->classes = classes;
    for (uint32_t i = 1; i < images->info.classes; i++)
        if (images->classes[i - 1] >= images->classes[i])
            return QUERN_DAMAGED(images->file, err, "its classes are not in rising order");
    return QUERN_OK;
}

quern_status quern_images_adopt(quern_file *file, quern_images **out, quern_error *err)
{
    quern_images *images;
    quern_status st;

    *out = NULL;
    if ((st = QUERN_NEW(images, 1, err)) != QUERN_OK) {
        quern_file_close(file);
        return st;
    }
    images->file = file;
    QUERN_TRY(quern_file_expect(file, QUERN_KIND_IMAGES, err));
    QUERN_TRY(read_properties(images, err));
    QUERN_TRY(find_pixels(images, err));
    if (images->info.classes) QUERN_TRY(find_labels(images, err));
    if (images->info.targets)
        QUERN_TRY(
            find_rows(images, "targets", QUERN_F32, images->info.targets, &images->targets, err));
    if (file->verified) QUERN_TRY(quern_images_verify_contents(images, NULL, NULL, err));
    *out = images;
    images = NULL;
done:
    quern_images_close(images);
    return st;
}

quern_status quern_images_open(const char *path, const quern_open_options *options,
                               quern_images **out, quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open(path, options, &file, err));
    return quern_images_adopt(file, out, err);
}

quern_status quern_images_open_memory(const void *data, size_t size,
                                      const quern_open_options *options, quern_images **out,
                                      quern_error *err)
{
    quern_file *file;
    *out = NULL;
    QUERN_CHECK(quern_file_open_memory(data, size, options, &file, err));
    return quern_images_adopt(file, out, err);
}

void quern_images_close(quern_images *images)
{
    if (!images) return;
    quern_file_close(images->file);
    quern_free(images);
}

const quern_file *quern_images_file(const quern_images *images)
{
    return images->file;
}

quern_status quern_images_save(const quern_images *images, const char *path, quern_error *err)
{
    return quern_file_save(images->file, path, NULL, NULL, err);
}

const quern_images_info *quern_images_describe(const quern_images *images)
{
    return &images->info;
}

const int64_t *quern_images_classes(const quern_images *images)
{
    return images->classes;
}
