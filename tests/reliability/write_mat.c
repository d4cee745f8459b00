/* Writes the same two images of four pixels to v5.mat and v73.mat, for scratch-files.sh. */
#include <matio.h>

static int write_images(const char *path, enum mat_ft version)
{
    double pixels[] = {1, 2, 3, 4, 5, 6, 7, 8};
    size_t shape[] = {2, 4};
    mat_t *file = Mat_CreateVer(path, NULL, version);
    if (!file) return 1;
    matvar_t *images = Mat_VarCreate("Z", MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape, pixels, 0);
    int failed = Mat_VarWrite(file, images, MAT_COMPRESSION_NONE);
    Mat_VarFree(images);
    return Mat_Close(file) || failed;
}

int main(void)
{
    (void)write_images("v73.mat", MAT_FT_MAT73); /* matio may lack HDF5 */
    return write_images("v5.mat", MAT_FT_MAT5);
}
