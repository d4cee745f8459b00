# Writes made-up film ratings as CSV, the same on every run: awk -f sample-ratings.awk
#
# A film's last word gives away its genre, and each viewer has a taste for each genre, so anyone
# can judge the recommendations. alice likes space films and dislikes westerns.

function uniform() {
    state = state * 48271 % 2147483647
    return state / 2147483647
}

function bell() {
    return 2 * (uniform() + uniform() + uniform()) - 3
}

function make_films(    adjectives, nouns, a, n, adjective_count, noun_count) {
    adjective_count = split("Silent Crimson Last Lost Golden Broken Distant Hidden Midnight " \
        "Burning Frozen Endless Little Savage Forgotten Electric Lonely Secret Wild Pale", adjectives)
    noun_count = split("Nebula Orbit Starship Galaxy  Saloon Sheriff Canyon Ranch  " \
        "Wedding Kiss Valentine Honeymoon  Crypt Ghost Vampire Seance  " \
        "Alibi Detective Heist Witness", nouns)
    genres = noun_count / 4
    for (n = 1; n <= noun_count; n++)
        for (a = 1; a <= adjective_count; a++) {
            title[++films] = adjectives[a] " " nouns[n]
            genre[films] = int((n + 3) / 4)
            quality[films] = 0.35 * bell()
            fame[films] = 0.3 + 2 * uniform() * uniform()
        }
}

function rate_films(viewer,    taste, g, f, keenness, mood, stars) {
    for (g = 1; g <= genres; g++) taste[g] = 0.8 * bell()
    if (viewer == "alice") split("1.4 -1.4 0 0 0", taste)
    keenness = 0.08 + 0.15 * uniform()
    mood = 0.3 * bell()
    for (f = 1; f <= films; f++) {
        if (uniform() > keenness * fame[f] * (1 + 0.3 * taste[genre[f]])) continue
        stars = int(3.7 + mood + quality[f] + taste[genre[f]] + 0.4 * bell())
        stars = stars < 1 ? 1 : stars > 5 ? 5 : stars
        printf "%s,%s,%d,%d\n", viewer, title[f], stars, 1600000000 + 1e8 * uniform()
    }
}

BEGIN {
    state = 20240229
    if (!viewers) viewers = 2000
    make_films()
    name_count = split("alice bob carol dave erin farid grace hana ivan jun kofi lena mateo " \
        "nadia omar priya quinn rosa sam tomas", names)
    print "user,item,rating,timestamp"
    for (v = 0; v < viewers; v++)
        rate_films(names[v % name_count + 1] (v < name_count ? "" : int(v / name_count) + 1))
}
