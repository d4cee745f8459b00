#include "base/random.h"

#include <math.h>

double quern_random_normal(struct quern_random *random)
{
    double radius = sqrt(-2 * log(quern_random_uniform(random)));
    return radius * cos(2 * M_PI * quern_random_uniform(random));
}

void quern_random_order(struct quern_random *random, uint32_t *order, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t other = quern_random_below(random, (uint64_t)i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}
