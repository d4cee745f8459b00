/* Network files, past their checksums. One that is accepted must run, and save to a sound file. */
#include "network.h"

#include "cnn/network.h"
#include "reseal.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    quern_network *network;
    quern_error err;
    void *image = malloc(size + 1), *saved;
    if (!image) return 0;
    reseal(memcpy(image, data, size), size);
    if (quern_network_open_memory(image, size, NULL, &network, &err) == QUERN_OK) {
        if (is_small(&network->shape)) exercise(network, QUERN_PRODUCTS_AUTO);
        require(quern_network_save_memory(network, &saved, &size, NULL));
        quern_network_close(network);
        require(quern_network_open_memory(saved, size, NULL, &network, NULL));
        quern_network_close(network);
        quern_free(saved);
    }
    free(image);
    return 0;
}
