/* The vocabulary of headers. */
#include "import/text/names.h"

#include "base/sizes.h"

/* Words that name a side, from the surest to the weakest. Each may be followed by a suffix. */
struct side_words {
    const char *own;    /* the role itself */
    const char *usual;  /* what a site calls it */
    const char *codes;  /* names of its ids */
    const char *weaker; /* may instead describe a better column */
};

static const struct side_words sides[2] = {
    {"user users usr",
     "customer cust reviewer visitor member client person listener player reader buyer shopper "
     "viewer rater critic consumer subscriber student learner benutzer nutzer kunde utilisateur "
     "usuario utente cliente",
     "uid steamid authorsteamid login",
     "u account profile author session household visitorsession"},
    {"item items",
     "movie film book product prod anime song track game app business article video joke recipe "
     "beer wine restaurant hotel place venue show course news content offer listing poi artikel "
     "produkt produit producto pelicula",
     "iid asin isbn isbn10 isbn13 sku stockcode imdbid gmapid",
     "i m artist album title parentasin work mid pid sid"}};

static const char id_suffixes[] = "id ids idx index key no nr num number code uuid hash";

static const char counts[] = "count counts plays playcount playcounts listens listencount clicks "
                             "views purchases quantity qty weight frequency freq hours playtime "
                             "playtimeforever hoursplayed visits interactions confidence cnt";

/* Letters and digits in lower case, up to any bracket or colon. */
struct key {
    char bytes[64];
    size_t length;
};

static struct key key_of(quern_id name)
{
    struct key key = {.length = 0};
    for (size_t i = 0; i < name.length && key.length < sizeof key.bytes; i++) {
        char c = quern_lower(name.bytes[i]);
        if (key.length && (c == '(' || c == '[' || c == ':')) break;
        if (quern_is_letter(c) || quern_is_digit(c) || (c & 0x80)) key.bytes[key.length++] = c;
    }
    return key;
}

static quern_id text_of(const struct key *key)
{
    return (quern_id){key->bytes, key->length};
}

/* 3 for a word that is said to be an id, 2 for the word alone, 1 for its name or title. */
static unsigned form_of(quern_id key, const char *words)
{
    if (quern_place_among(key, words)) return 2;
    if (quern_starts_with(key, "id") && quern_place_among(quern_after(key, 2), words)) return 3;
    for (size_t length = 1; length < key.length; length++) {
        quern_id stem = {key.bytes, length}, suffix = quern_after(key, length);
        if (quern_place_among(suffix, id_suffixes) && quern_place_among(stem, words)) return 3;
        if (quern_place_among(suffix, "name title") && quern_place_among(stem, words)) return 1;
    }
    return 0;
}

static unsigned fit_side(quern_id key, const struct side_words *words)
{
    static const unsigned own[] = {0, 5, 9, 10}, usual[] = {0, 4, 6, 8};
    unsigned form = form_of(key, words->own);
    if (form) return own[form];
    if (quern_place_among(key, words->codes)) return 7;
    form = form_of(key, words->usual);
    return form ? usual[form] : form_of(key, words->weaker);
}

/* Such as average_rating, which is of an item and not of a pair. */
static bool is_aggregate(quern_id key)
{
    static const char *const leads[] = {"avg",    "average",   "mean", "num", "total",
                                        "median", "predicted", "imdb", "max", "min"};
    for (size_t i = 0; i < QUERN_LENGTH(leads); i++)
        if (quern_starts_with(key, leads[i])) return true;
    return false;
}

static unsigned fit_value(quern_id key)
{
    if (quern_place_among(key, "rating ratings userrating myrating yourrating")) return 6;
    if (quern_place_among(key, "score stars star overall rate myscore userscore starrating "
                               "overallrating reviewoverall reviewscore ratingvalue bewertung"))
        return 5;
    if ((quern_ends_with(key, "rating") || quern_ends_with(key, "score")) && !is_aggregate(key))
        return 4;
    if (quern_place_among(key, "value val grade preference pref")) return 3;
    if (quern_place_among(key, counts)) return 2;
    return quern_place_among(key, "label target vote liked r y") ? 1 : 0;
}

static unsigned fit_time(quern_id key)
{
    if (quern_place_among(key, "timestamp unixreviewtime unixtime unixtimestamp epoch")) return 5;
    if (quern_place_among(key, "datetime ts tstamp eventtime ratedat timestampms")) return 4;
    if (quern_place_among(key, "date ratingdate daterated reviewdate eventdate datum")) return 3;
    if (quern_place_among(key, "time reviewtime ratingtime createdat created dateadded "
                               "timestampcreated invoicedate orderdate purchasedate"))
        return 2;
    return quern_ends_with(key, "timestamp") ? 1 : 0;
}

unsigned quern_name_fit(quern_id name, enum quern_role role)
{
    struct key key = key_of(name);
    if (!key.length || quern_is_digit(key.bytes[0])) return 0;
    if (role == QUERN_ROLE_VALUE) return fit_value(text_of(&key));
    if (role == QUERN_ROLE_TIME) return fit_time(text_of(&key));
    return fit_side(text_of(&key), &sides[role]);
}

unsigned quern_name_fit_event(quern_id name)
{
    struct key key = key_of(name);
    if (quern_place_among(text_of(&key), "event eventtype eventname action actiontype behavior "
                                         "behaviour behaviortype behaviourtype behaviorname "
                                         "interaction interactiontype activity"))
        return 2;
    return quern_place_among(text_of(&key), "type kind") ? 1 : 0;
}

bool quern_name_is_known(quern_id name)
{
    for (enum quern_role role = 0; role < QUERN_ROLES; role++)
        if (quern_name_fit(name, role)) return true;
    return quern_name_fit_event(name) != 0;
}

bool quern_name_among(quern_id name, const char *words)
{
    struct key key = key_of(name);
    return quern_place_among(text_of(&key), words) != 0;
}

bool quern_name_is_count(quern_id name)
{
    return quern_name_among(name, counts);
}

bool quern_name_is_attribute(quern_id name)
{
    static const char words[] =
        "price cost amount revenue sales spend spent paid total subtotal discount preis prix "
        "precio prezzo betrag age year month zip zipcode duration runtime length pages genre "
        "genres "
        "director category link url uri notes comment review";
    struct key key = key_of(name);
    const quern_id text = text_of(&key);
    return quern_place_among(text, words) || quern_starts_with(text, "price") ||
           quern_ends_with(text, "price") || quern_ends_with(text, "amount") ||
           quern_ends_with(text, "cost") || quern_ends_with(text, "year") ||
           (is_aggregate(text) && quern_ends_with(text, "rating"));
}

bool quern_name_is_id(quern_id name)
{
    struct key key = key_of(name);
    return quern_ends_with(text_of(&key), "id") && !quern_place_among(text_of(&key), "paid bid");
}

bool quern_name_is_generic(quern_id name)
{
    static const char words[] =
        "who whom what which from to source src target dst dest destination left right head tail "
        "subject object parent child follower followee following friend owner actor entity node "
        "vertex key name email tag category genre topic group page url query term word document "
        "doc thing basket order transaction playlist row col column field var v x c";
    struct key key = key_of(name);
    while (key.length && quern_is_digit(key.bytes[key.length - 1]))
        key.length--;
    return form_of(text_of(&key), words) || quern_name_is_known(text_of(&key)) ||
           quern_is_word(text_of(&key), "id") || quern_ends_with(name, "_id") ||
           quern_ends_with(name, " id") || quern_ends_with(text_of(&key), "name");
}

bool quern_name_is_row_index(quern_id name)
{
    struct key key = key_of(name);
    return !key.length || quern_place_among(text_of(&key), "unnamed index idx id rowid level0 x");
}

bool quern_names_agree(quern_id a, quern_id b)
{
    struct key first = key_of(a), second = key_of(b);
    return first.length && quern_same_bytes(text_of(&first), text_of(&second));
}
