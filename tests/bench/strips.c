/* strips BYTES: prints the GB/s at which one thread bounds products by so many bytes of 8-bit rows
 * of rank 64, as a query for a list does. */
#include "base/alloc.h"
#include "base/machine.h"
#include "kernels/bytes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANK = 64, WORDS = RANK / 4 * QUERN_STRIP, STRIP_BYTES = 4 * WORDS, READS = 1 << 20 };

int main(int argc, char **argv)
{
    const size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) / STRIP_BYTES : 0;
    uint32_t *bytes = count ? quern_alloc_aligned(count, STRIP_BYTES, NULL) : NULL;
    if (!bytes) {
        (void)fputs("usage: strips BYTES\n", stderr);
        return 2;
    }
    memset(bytes, 1, count * STRIP_BYTES);
    const struct quern_byte_kernels *kernels = QUERN_KERNELS_FOR(quern_isa_select(), quern_bytes);
    float x[RANK], bounds[QUERN_STRIP];
    for (size_t k = 0; k < RANK; k++)
        x[k] = quern_byte_unit(k);
    const double start = quern_seconds();
    for (size_t i = 0; i < READS; i++) {
        const struct quern_strip strip = {bytes + i % count * WORDS, RANK / 4, x,
                                          bytes + (i + 1) % count * WORDS};
        kernels->products(&strip, x, 0, bounds);
    }
    printf("%g\n", 1e-9 * READS * STRIP_BYTES / (quern_seconds() - start));
    quern_free(bytes);
    return 0;
}
