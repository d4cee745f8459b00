/* These formats are read through their own libraries. libarchive never compares gzip's checksum,
 * takes a damaged second stream of bzip2 or lz4 for the end, and refuses zstd's long window. */
#include "input/codec.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZLIB_FUNCTIONS(F) F(inflate) F(inflateEnd) F(inflateInit2_)
INPUT_OPTIONAL(zlib, ZLIB, "zlib (on Debian, zlib1g)");

#define BZIP2_FUNCTIONS(F) F(BZ2_bzDecompress) F(BZ2_bzDecompressEnd) F(BZ2_bzDecompressInit)
INPUT_OPTIONAL(bzip2, BZIP2, "libbz2 (on Debian, libbz2-1.0)");

// clang-format off
#define ZSTD_FUNCTIONS(F) \
    F(ZSTD_DCtx_setParameter) F(ZSTD_createDCtx) F(ZSTD_dParam_getBounds) \
    F(ZSTD_decompressStream) F(ZSTD_freeDCtx) F(ZSTD_getErrorCode) F(ZSTD_getErrorName) \
    F(ZSTD_isError)
// clang-format on
INPUT_OPTIONAL(zstd, ZSTD, "libzstd (on Debian, libzstd1)");

/* ---- gzip ---- */

static void *gzip_begin(void)
{
    const int gzip_wrapper = 16;
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && zlib.inflateInit2_(stream, MAX_WBITS + gzip_wrapper, ZLIB_VERSION,
                                     (int)sizeof *stream) == Z_OK)
        return stream;
    free(stream);
    return NULL;
}

static input_step gzip_step(void *decoder, struct input_flow *flow, const char **cause)
{
    z_stream *stream = decoder;
    stream->next_in = (Bytef *)flow->in;
    stream->avail_in = (uInt)flow->in_left;
    stream->next_out = (Bytef *)flow->out;
    stream->avail_out = (uInt)flow->out_left;
    int result = zlib.inflate(stream, Z_NO_FLUSH);
    input_flow_advance(flow, flow->in_left - stream->avail_in, flow->out_left - stream->avail_out);
    *cause = stream->msg;
    if (result == Z_OK || result == Z_BUF_ERROR) return INPUT_STEP_MORE;
    if (result == Z_STREAM_END) return INPUT_STEP_ENDED;
    return result == Z_MEM_ERROR ? INPUT_STEP_NO_MEMORY : INPUT_STEP_DAMAGED;
}

static void gzip_end(void *decoder)
{
    (void)zlib.inflateEnd(decoder);
    free(decoder);
}

/* ---- bzip2 ---- */

static void *bzip2_begin(void)
{
    bz_stream *stream = calloc(1, sizeof *stream);
    if (stream && bzip2.BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK) return stream;
    free(stream);
    return NULL;
}

static input_step bzip2_step(void *decoder, struct input_flow *flow, const char **cause)
{
    bz_stream *stream = decoder;
    stream->next_in = flow->in;
    stream->avail_in = (unsigned)flow->in_left;
    stream->next_out = flow->out;
    stream->avail_out = (unsigned)flow->out_left;
    int result = bzip2.BZ2_bzDecompress(stream);
    input_flow_advance(flow, flow->in_left - stream->avail_in, flow->out_left - stream->avail_out);
    if (result == BZ_OK) return INPUT_STEP_MORE;
    if (result == BZ_STREAM_END) return INPUT_STEP_ENDED;
    *cause = result == BZ_DATA_ERROR_MAGIC ? "a stream's header is not valid"
                                           : "a block is not valid, or fails its checksum";
    return result == BZ_MEM_ERROR ? INPUT_STEP_NO_MEMORY : INPUT_STEP_DAMAGED;
}

static void bzip2_end(void *decoder)
{
    (void)bzip2.BZ2_bzDecompressEnd(decoder);
    free(decoder);
}

/* ---- zstd ---- */

/* Allows the 2 GB window of `zstd --long=31`. It takes memory only as it fills. */
static void *zstd_begin(void)
{
    ZSTD_DCtx *context = zstd.ZSTD_createDCtx();
    int longest = zstd.ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;
    if (context) (void)zstd.ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, longest);
    return context;
}

static input_step zstd_step(void *decoder, struct input_flow *flow, const char **cause)
{
    ZSTD_inBuffer in = {flow->in, flow->in_left, 0};
    ZSTD_outBuffer out = {flow->out, flow->out_left, 0};
    size_t result = zstd.ZSTD_decompressStream(decoder, &out, &in);
    input_flow_advance(flow, in.pos, out.pos);
    if (!zstd.ZSTD_isError(result)) return result ? INPUT_STEP_MORE : INPUT_STEP_ENDED;
    *cause = zstd.ZSTD_getErrorName(result);
    return zstd.ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? INPUT_STEP_NO_MEMORY
                                                                          : INPUT_STEP_DAMAGED;
}

static void zstd_end(void *decoder)
{
    (void)zstd.ZSTD_freeDCtx(decoder);
}

/* ---- lz4 ---- */

static void *lz4_begin(void)
{
    LZ4F_dctx *context;
    return LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) ? NULL : context;
}

static input_step lz4_step(void *decoder, struct input_flow *flow, const char **cause)
{
    size_t taken = flow->in_left, given = flow->out_left;
    size_t result = LZ4F_decompress(decoder, flow->out, &given, flow->in, &taken, NULL);
    if (LZ4F_isError(result)) {
        *cause = LZ4F_getErrorName(result); /* the numbers of its errors are not public */
        return strstr(*cause, "allocation") ? INPUT_STEP_NO_MEMORY : INPUT_STEP_DAMAGED;
    }
    input_flow_advance(flow, taken, given);
    return result ? INPUT_STEP_MORE : INPUT_STEP_ENDED;
}

static void lz4_end(void *decoder)
{
    (void)LZ4F_freeDecompressionContext(decoder);
}

const input_codec *input_codec_of(const char *format)
{
    static const input_codec codecs[] = {
        {"gzip", gzip_begin, gzip_step, gzip_end, &zlib_library},
        {"bzip2", bzip2_begin, bzip2_step, bzip2_end, &bzip2_library},
        {"zstd", zstd_begin, zstd_step, zstd_end, &zstd_library},
        {"lz4", lz4_begin, lz4_step, lz4_end, NULL}};
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++)
        if (strcmp(codecs[i].format, format) == 0) return &codecs[i];
    return NULL;
}
