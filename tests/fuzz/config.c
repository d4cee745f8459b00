/* Network configs. One that is accepted must make a network that runs. */
#include "network.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct quern_shape shape = {0};
    quern_network *network;
    quern_error err;
    const char *text = (const char *)data;
    if (quern_shape_parse(text, size, "config", &shape, &err) != QUERN_OK || !is_small(&shape))
        return 0;
    require(quern_network_create(text, size, NULL, NULL, &network, NULL));
    exercise(network, size % 2 ? QUERN_PRODUCTS_STORED : QUERN_PRODUCTS_MATRIX_FREE);
    quern_network_close(network);
    return 0;
}
