# Writes a made-up shop's orders as CSV, the same on every run: awk -f sample-orders.awk
#
# A product's first word is its aisle. Each customer keeps to two aisles, buys some favourites again
# and again, and often follows a product with the next of its aisle. Each month has its craze.

function uniform() {
    state = state * 48271 % 2147483647
    return state / 2147483647
}

function pick(count) {
    return int(count * uniform() * uniform())
}

function shop(customer,    home, away, favourite, day, lines, aisle, place, luck) {
    home = int(aisles * uniform())
    away = int(aisles * uniform())
    favourite = int(20 * uniform())
    for (day = int(30 * uniform()); day < 120; day += 1 + int(30 * uniform())) {
        for (lines = 1 + pick(5); lines > 0; lines--) {
            luck = uniform()
            if (luck < 0.2) { aisle = home; place = (favourite + 7 * pick(3)) % 20 }
            else if (luck < 0.35) { aisle = int(day / 30) % aisles; place = 19 }
            else if (luck < 0.65 && aisle != "") place = (place + 1) % 20
            else { aisle = luck < 0.85 ? home : away; place = pick(20) }
            printf "%s,%s-%d,%d,%.0f\n", customer, name[aisle + 1], place + 1, 1 + pick(4),
                1704067200 + 86400 * day + 600 * (9 - lines)
        }
    }
}

BEGIN {
    state = 20240101
    if (!customers) customers = 1000
    aisles = split("tea coffee pasta spice soap paper garden candle", name)
    print "customer,product,quantity,timestamp"
    for (c = 1; c <= customers; c++) shop("c" c)
}
