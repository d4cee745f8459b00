/* One worked case for each kind of text that the importer reads or refuses. */
#include "base/sizes.h"
#include "import/memory.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

struct example {
    const char *text;
    const char *result; /* "user|item|value|seconds;" for each row, or words of the error */
    quern_import_options options;
    const char *doubt;
};

#define PLAIN "12|301|4;12|87|3.5;40|301|5;"
#define TIMED "12|301|4|964982703;12|87|3.5|964982704;"

static const struct example readable[] = {
    /* Separators and line ends */
    {"12,301,4\n12,87,3.5\n40,301,5\n", PLAIN},
    {"12;301;4\r\n12;87;3.5\r\n40;301;5", PLAIN},
    {"12\t301\t4\r12\t87\t3.5\r40\t301\t5\r", PLAIN},
    {"12|301|4\n12|87|3.5\r\n40|301|5\r", PLAIN},
    {"12::301::4\n12::87::3.5\n40::301::5\n", PLAIN},
    {"  12   301 4 \n12 87\t3.5\n40 301 5\n", PLAIN},
    {"12\t\t301\t\t4\n12\t\t87\t\t3.5\n40\t\t301\t\t5\n", PLAIN},
    {"12\001301\0014\n12\00187\0013.5\n40\001301\0015\n", PLAIN},
    {"12, 301, 4\n12 , 87 , 3.5\n \"40\" ,\t301,5\n", PLAIN},
    {"12~~301~~4\n12~~87~~3.5\n40~~301~~5\n", PLAIN, {.separator = "~~"}},
    {"auth0|1,a|b,4\nauth0|2,a|c,3\n", "auth0|1|a|b|4;auth0|2|a|c|3;"},
    {"User 1,Item 2\nUser 2,Item 3\n", "User 1|Item 2;User 2|Item 3;"},
    {"Ann Lee\t301\nBo Li\t87\n", "Ann Lee|301;Bo Li|87;"},
    {"1\tGood, Bad\t4\n2\tUp, Down\t3\n", "1|Good, Bad|4;2|Up, Down|3;"},
    {"1::a:b::4\n", "1|a:b|4;"},
    {"a,x;1\nb,y;2\n", "a|x;1;b|y;2;", {0}, "semicolons would also"},
    /* What surrounds the table */
    {"\xef\xbb\xbf"
     "12,301,4\n\n  \n,,\n12,87,3.5\n\xef\xbb\xbf"
     "40,301,5\n\x1a",
     PLAIN},
    {"# it's \"new\n% 1,2,3\n12,301,4\n#note\n// more\n12,87,3.5\n40,301,5\n", PLAIN},
    {"#tag,301,4\n%20,87,3\n", "#tag|301|4;%20|87|3;"},
    {"# item user rating\n301 12 4\n87 12 3.5\n301 40 5\n", PLAIN},
    {"#item,user,rating\n301,12,4\n87,12,3.5\n301,40,5\n", PLAIN},
    {"# item and user ratings\n12 301 4 964982703\n12 87 3.5 964982704\n", TIMED},
    {"Ratings by user, movie\nExported,2024-01-31\n\nuser,item,rating\n12,301,4\n", "12|301|4;"},
    {"My ratings\n12,301,4\n12,87,3.5\n40,301,5\n", PLAIN},
    {"sep=;\r\nuser;item;rating\r\n12;301;4\r\n12;87;3,5\r\n40;301;5\r\n", PLAIN},
    {"user,item,rating\n12,301,4\n\xef\xbb\xbfUser,Item,Rating\n12,87,3.5\n40,301,5\n", PLAIN},
    {"user,item\na,x\nuser,item\nb,y\n", "a|x;b|y;"},
    {"12,301,4\nuser,item,rating\n12,87,3.5\n40,301,5\n", PLAIN},
    {"user,item,rating\n12,301,4,\n12,87,3.5,\n40,301,5,\n", PLAIN},
    {"user,item,rating,note\n12,301,4,fine\n12,87,3.5\n40,301,5,\n", PLAIN},
    /* Quotes */
    {"u,i,rating,text\na,\"Good, Bad\",4,\"x\r\ny\"\nb,\"12\"\" single\",3,\n",
     "a|Good, Bad|4;b|12\" single|3;"},
    {"\" a\nb \",12\" single,\"4\"\n", " a\nb |12\" single|4;"},
    {"\"1\";\"\\\"021\\\"\";\"5\"\n\"2\";\"a\\\";\"3\"\n", "1|\"021\"|5;2|a\\|3;"},
    {"1\t\"weird al\" yankovic\t4\n2\t\"Heroes\t3\n3\t\"a\tb\"\t2\n",
     "1|\"weird al\" yankovic|4;2|\"Heroes|3;3|a\tb|2;"},
    {"1,\"a,4\n2,b\",3\n", "1|\"a|4;2|b\"|3;", {.quoting = QUERN_QUOTES_NO}},
    {"1,x\n2,\"Good\nBad, Ugly\"\n", "1|x;2|Good\nBad, Ugly;"},
    /* Ids */
    {"007,7,1\n7,7.0,2\n9007199254740993,NA,3\n", "007|7|1;7|7.0|2;9007199254740993|NA|3;"},
    {"zo\xe9,Am\xe9lie,5\n", "zo\xe9|Am\xe9lie|5;"},
    {"u,i,4\nreader,book,3\n", "u|i|4;reader|book|3;"},
    {"ann,x\nuser,item\nbo,y\n", "bo|y;", {0}, "taken for a title"},
    {"alice,book\nbob,book\n", "alice|book;bob|book;"},
    {"{0A-1},x,4\n", "{0A-1}|x|4;"},
    /* Values */
    {"a,x,4.0\nb,x,+4\nc,x,4e0\nd,x,-.5\ne,x,true\n", "a|x|4;b|x|4;c|x|4;d|x|-0.5;e|x|1;"},
    {"a,x,NA\nb,x,\nc,x,NaN\nd,x,null\ne,x,2\n", "e|x|2;"},
    {"a,x,99.00\nb,x,2\n", "b|x|2;", {.missing = "99"}},
    {"12;301;4,0\n12;87;3,5\n40;301;5,0\n", PLAIN},
    {"12 301 4,0\n12 87 3,5\n40 301 5,0\n", PLAIN},
    {"a;x;1.234\nb;x;0,5\nc;x;1.234,5\n", "a|x|1234;b|x|0.5;c|x|1234.5;"},
    {"a;x;1,234\n", "a|x|1234;", {.decimal = QUERN_DECIMAL_POINT}},
    /* Columns */
    {"\"User-ID\";\"ISBN\";\"Book-Rating\"\n\"12\";\"301\";\"4\"\n", "12|301|4;"},
    {"Rating (1-5),Title,MOVIE ID,user name,user_id\n4,Up,301,Ann,12\n", "12|301|4;"},
    {",item,user,score\n0,301,12,4\n1,87,12,3.5\n2,301,40,5\n", PLAIN},
    {"Unnamed: 0,user,thing,rating\n0,12,301,4\n1,12,87,3.5\n2,40,301,5\n", PLAIN},
    {"id,movie,stars\n12,301,4\n12,87,3.5\n40,301,5\n", PLAIN},
    {"\"user\" \"item\" \"rating\"\n\"1\" 12 301 4\n\"2\" 12 87 3.5\n\"3\" 40 301 5\n", PLAIN},
    {"who,what\nu1,i1\nu2,i1\n", "who|what;u1|i1;u2|i1;", {0}, "may be a header"},
    {"p,q\nu1,i1\nu2,i1\n", "p|q;u1|i1;u2|i1;", {0}, "'p,q', is read as data"},
    {"source,target_id\nann,tea\n", "source|target_id;ann|tea;", {0}, "may be a header"},
    {"V1,V2\nann,tea\n", "V1|V2;ann|tea;", {0}, "may be a header"},
    {"from,x,to\nann,y,bo\n", "from|to;ann|bo;", {.columns = "1,3"}, "may be a header"},
    {"from,to\nann,bo\n", "from|to;ann|bo;", {.header = QUERN_HEADER_NO}},
    {"david,squid\nann,tea\nbo,jam\n", "david|squid;ann|tea;bo|jam;"},
    {"v1,c1\nv2,c2\nv3,c3\n", "v1|c1;v2|c2;v3|c3;"},
    {"a,x,2e30\nb,x,3.5e30\n", "a|x|2e+30;b|x|3.5e+30;"},
    {"user,item,opinion\n12,301,4\n", "12|301|4;"},
    {"user,item,0\n12,301,4\n", "12|301|4;"},
    {"user,item,order_id\n12,301,4\n", "12|301;", {0}, "each row counts 1"},
    {"userID\tartistID\tweight\n2\t51\t13883\n", "2|51|13883;", {0}, "`implicit`"},
    {"user_id,book_id,is_read,rating,is_reviewed\n12,301,1,4,0\n", "12|301|4;"},
    {"review_id,user_id,business_id,stars,useful,date\nr,u,b,4,0,2018-07-07 22:09:11\n",
     "u|b|4|1531001351;"},
    {"0001388703,A1ZCPG3D3HGRSS,5.0,1387670400\n",
     "A1ZCPG3D3HGRSS|0001388703|5|1387670400;",
     {0},
     "Amazon"},
    {"a,b,c,d\n301,x,12,4\n", "12|301|4;", {.columns = "c,1,D"}},
    {"301,x,12,964982703\n", "12|301|964982703;", {.columns = "3,1,,4"}},
    {"who,what\nann,up\n", "ann|up;", {.columns = "1,2", .header = QUERN_HEADER_YES}},
    {"user,item\nann,up\n", "user|item;ann|up;", {.header = QUERN_HEADER_NO}},
    {"0,1,2\n5,6,3\n", "0|1|2;5|6|3;", {0}, "`header`"},
    {"user,item,rating\na,x,\nb,y,?\nc,z\n", "a|x;b|y;c|z;", {.pairs = true}},
    /* Times and events */
    {"12,301,4,964982703000\n12,87,3.5,9.64982704e8\n", TIMED},
    {"12,301,4,2000-07-30T18:45:03Z\n12,87,3.5,2000-07-30 20:45:04+02:00\n", TIMED},
    {"a,x,4,01/02/1975\nb,x,4,13/02/1975\n", "a|x|4|160444800;b|x|4|161481600;"},
    {"a,x,4,01/02/1975\n", "a|x|4|157852800;", {.date_order = QUERN_DATES_MONTH_FIRST}},
    {"a,x,4,01/02/1975\n", "a|x|4;", {0}, "`date_order"},
    {"user,item,date\na,x,19750201\n", "a|x|160444800;"},
    {"a,x,964982703\n", "a|x|964982703;", {0}, "read as times"},
    {"user,item,rating,time\na,x,4,noon\n", "a|x|4;", {0}, "times are left out"},
    {"timestamp,visitorid,event,itemid,transactionid\n1433221332000,7,view,9,\n"
     "1433221333000,7,Transaction,9,4\n1433221334000,7,addtocart,9,\n",
     "7|9|1|1433221332;7|9|5|1433221333;",
     {.weights = "*=0,view=1,transaction=5"}},
    {"user,event,item\n7,view,9\n", "7|9;", {0}, "`weights`"},
    {"a,x,1,1000000001\nb,x,1,1000000002\nc,x,1,1000000003\n",
     "b|x|1|1000000002;",
     {.since = 1000000002000000, .until = 1000000003000000}},
    /* Other layouts */
    {"1:\n822,5,2005-05-13\n30,4,2005-12-26\n2:\n822,3,2004-02-01\n",
     "822|1|5|1115942400;30|1|4|1135555200;822|2|3|1075593600;"},
    {"1:\n822\n30\n10:\n7\n", "822|1;30|1;7|10;"},
    {"%%MatrixMarket matrix coordinate real general\n% c\n40 301 3\n12 301 4\n12 87 3.5\n40 301 "
     "5\n",
     PLAIN},
    {"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n", "2|1;1|2;3|3;"},
    {"%%MatrixMarket matrix coordinate integer general\n3 3 1\n2 1 4\n",
     "1|2|4;",
     {.columns = "2,1,3"}},
    {"user,301,87\n12,4,3.5\n40,5,\n", PLAIN, {.layout = QUERN_LAYOUT_WIDE}},
    {"2,-7.82,99,8.5\n1,99,4.08,99\n",
     "1|1|-7.82;1|3|8.5;2|2|4.08;",
     {.layout = QUERN_LAYOUT_WIDE, .missing = "99"}},
    {"a,x,4\nb,x,four\nc\nd,x,1,2\n,x,1\ne,x,3\n", "a|x|4;e|x|3;", {.skip_bad = true}},
};

static const struct example refused[] = {
    {"user,item,rating\r\n1,2,3\r\n\r\n1,3,fo\033ur\r\n", "text:4: column 3 (rating): 'fo\\x1bur'"},
    {"u,i,rating,text\n1,2,3,\"a\nb\rc\"\n1,3,inf,\n", "text:5: column 3 (rating): 'inf'"},
    {"5,9,four\n1,2,3\n1,3,3\n", "text:1: column 3: 'four' is not a number"},
    {"1,2,3\n1,3,1e39\n", "not a finite"},
    {"1,2,3\n1,3,0x10\n", "not a number"},
    {"user,item,rating\n1,2,3\n1,3,3,5\n", "text:3: '1,3,3,5' has 4 columns, but the header has 3"},
    {"user,item,rating\n1,2,3,964982703\n", "has 4 columns"},
    {"1,2,3\n1,3,3\n1,4\n", "has 2 columns"},
    {"user item rating note\n1 2 3 4\n1 3 4\n1 5 3 4\n", "has 3 columns"},
    {"1,2,3\n,3,3\n", "has no user"},
    {"1,2,3\n5,\"9,4\n6,9,3\n", "text:2: column 2: '\"9' opens a quote"},
    {"1,2,3\n5,\"9\"x,4\n", "after its closing quote"},
    {"1\tx\t3\n2\t\"a\t4\n3\t12\"\t5\n4\ty\t1\n", "`quoting="},
    {"1\tx\n2\t\"a\n3\t12\"\n4\ty\n", "`quoting="},
    {"1\t2009-05-04\tx\t\"a\n2\t2009-05-05\ty\t12\"\n3\t2009-05-06\tz\tb\n",
     "`quoting=",
     {.columns = "1,3,,2"}},
    {"1\tx\tbuy\tb\n2\ty\tbuy\t\"a\n3\tz\tbuy\t12\"\n", "`quoting=", {.weights = "buy=1"}},
    {"a;x;1,234\n", "`decimal="},
    {"a,b,c\n1,2,3\n", "`columns`"},
    {",0,1,2\n0,5,6,3\n", "`columns`"},
    {"0,12,301,4\n1,12,87,3\n2,40,301,5\n", "`columns`"},
    {"12,301,3,5\n12,87,4,0\n", "`columns`"},
    {"u1,mbid,the beatles,2137\n", "`columns`"},
    {"user,movie_id,book_id,rating\n1,2,3,4\n", "could be the item"},
    {"user,item,price,age\n1,2,3,4\n", "which column is the value"},
    {"user,item\na,x\nitem,user\nx,b\n", "another order", {.skip_bad = true}},
    {"user,item\na,x\n", "'score' is not there", {.columns = "user,item,score"}},
    {"a,x\n", "'1' is asked for twice", {.columns = "1,1"}},
    {"a,x,4\n", "need times", {.since = 1}},
    {"a,x,4,2024-01-31\nb,x,4,2023-02-29\n", "text:2: column 4"},
    {"user,item,event\na,x,view\nb,x,buy\n", "'buy' has no weight", {.weights = "view=1"}},
    {"a,x,view\nb,x,buy\n", "give events their `weights`"},
    {"1,x,3\n2,\"a,4\n3,12\",5\n4,y,1\n", "`quoting="},
    {"one\ntwo\n3\n", "`separator`"},
    {"1:\n5,3,2005-01-01\n2x:\n6,3,2005-01-01\n", "should name an item", {.skip_bad = true}},
    {"%%MatrixMarket matrix coordinate real general\n3 3 2\n1 1 1\n", "cut short"},
    {"%%MatrixMarket matrix coordinate real general\n3 3 1\n4 1 1\n", "from 1 to the declared 3"},
    {"%%MatrixMarket matrix array real general\n1 1\n4\n", "coordinate"},
    {"{\"user\": 1, \"item\": 2}\n", "without a JSON parser"},
};

/* Writes the rows as an example has them. */
static quern_status spell_rows(quern_import *import, FILE *out)
{
    for (quern_builder_rows rows = {.count = 1}; rows.count;) {
        quern_status st = quern_import_next(import, &rows, &err);
        if (st != QUERN_OK) return st;
        for (size_t i = 0; i < rows.count; i++) {
            (void)fprintf(out, "%.*s|%.*s", (int)rows.users[i].length, rows.users[i].bytes,
                          (int)rows.items[i].length, rows.items[i].bytes);
            if (rows.values) (void)fprintf(out, "|%g", (double)rows.values[i]);
            if (rows.times) (void)fprintf(out, "|%lld", (long long)(rows.times[i] / 1000000));
            (void)fputc(';', out);
        }
    }
    return QUERN_OK;
}

static char spelled[1024], doubt[1024];
static quern_import_info counts;

static quern_status import_text(const char *bytes, size_t length, quern_import_options options)
{
    struct memory_text text = {bytes, length, length < 1000 ? 3 : 0};
    quern_stream stream = stream_of(&text);
    quern_import *import;
    options.size = sizeof options;
    if (!options.since) options.since = INT64_MIN;
    if (!options.until) options.until = INT64_MAX;
    quern_status st = quern_import_open(&stream, &options, &import, &err);
    if (st != QUERN_OK) return st;
    FILE *out = fmemopen(spelled, sizeof spelled, "w");
    spelled[0] = 0;
    st = spell_rows(import, out);
    (void)fclose(out);
    counts = *quern_import_describe(import);
    (void)snprintf(doubt, sizeof doubt, "%s", counts.doubt ? counts.doubt : "");
    quern_import_close(import);
    return st;
}

#define IMPORT(literal, ...)                                                                       \
    import_text(literal, sizeof(literal) - 1, (quern_import_options){__VA_ARGS__})

START_TEST(reads_each_kind)
{
    for (size_t i = 0; i < QUERN_LENGTH(readable); i++) {
        const struct example *example = &readable[i];
        quern_status st = import_text(example->text, strlen(example->text), example->options);
        ck_assert_msg(st == QUERN_OK, "%s\nwas refused: %s", example->text, err.message);
        ck_assert_msg(strcmp(spelled, example->result) == 0, "%s\nwas read as %s", example->text,
                      spelled);
        ck_assert_msg(example->doubt ? strstr(doubt, example->doubt) != NULL : !*doubt,
                      "%s\nleft the doubt '%s'", example->text, doubt);
    }
}

START_TEST(refuses_each_fault)
{
    for (size_t i = 0; i < QUERN_LENGTH(refused); i++) {
        const struct example *example = &refused[i];
        quern_status st = import_text(example->text, strlen(example->text), example->options);
        ck_assert_msg(st == QUERN_EINPUT, "%s\nwas read as %s", example->text, spelled);
        ck_assert_msg(strstr(err.message, example->result), "%s\ngave: %s", example->text,
                      err.message);
    }
}

/* Puts `first` above 60 rows of made-up words, `kinds` to a column. Users start with `prefix`. */
static bool doubts_first_row(const char *first, const char *prefix, int kinds)
{
    char text[2000], *end = stpcpy(text, first);
    for (int row = 0; row < 60; row++) {
        int user = row % kinds, item = row * 7 % kinds;
        end += sprintf(end, "%s%c%c,%.*s%c%c\n", prefix, 'a' + user % 8, 'a' + user / 8, item % 3,
                       "oo", 'a' + item % 8, 'a' + item / 8);
    }
    ASSERT_OK(import_text(text, strlen(text), (quern_import_options){0}));
    ck_assert_uint_eq(counts.rows, 61);
    return strstr(doubt, "may be a header") != NULL;
}

START_TEST(doubts_a_first_row_unlike_the_rest)
{
    ck_assert(!doubts_first_row("wer,was\n", "z", 60));
    ck_assert(doubts_first_row("wer,was\n", "z", 10));  /* all other ids recur */
    ck_assert(!doubts_first_row("zaa,was\n", "z", 10)); /* and so does this one */
    ck_assert(doubts_first_row("Wer,Was\n", "z", 60));
    ck_assert(doubts_first_row("wer,was\n", "@", 60));
    ck_assert(doubts_first_row("wer,was\n", "7", 60));
    ck_assert(doubts_first_row("wer,was\n", "zzzz", 60));
}

START_TEST(counts_what_it_leaves_out)
{
    ASSERT_OK(IMPORT("Title\nuser,item,rating,date\na,x,1,2024-01-01\n# note\nb,x,NA,2024-01-01\n"
                     "user,item,rating,date\nc,x,bad,2024-01-01\n#d,x,2,\n",
                     .skip_bad = true));
    ck_assert_uint_eq(counts.rows, 2);
    ck_assert_uint_eq(counts.comments, 2);
    ck_assert_uint_eq(counts.missing, 1);
    ck_assert_uint_eq(counts.headers, 1);
    ck_assert_uint_eq(counts.bad, 1);
    ck_assert_uint_eq(counts.marked, 1);
    ck_assert_uint_eq(counts.untimed, 1);
}

START_TEST(finds_no_rows_in_empty_texts)
{
    static const char *const texts[] = {"", "\n\n", "\xef\xbb\xbf", "# note\n", "user,item,rating"};
    for (size_t i = 0; i < QUERN_LENGTH(texts); i++) {
        ASSERT_OK(import_text(texts[i], strlen(texts[i]), (quern_import_options){0}));
        ck_assert(counts.empty && !counts.rows);
    }
}

START_TEST(decodes_utf16)
{
    ASSERT_OK(IMPORT("\xff\xfe\xe9\0,\0\x3d\xd8\0\xde,\0\x34\0", 0));
    ck_assert_str_eq(spelled, "\xc3\xa9|\xf0\x9f\x98\x80|4;");
    ASSERT_OK(IMPORT("\xfe\xff\x20\xac\0,\0x\0,\0\x34\0\r\0\n", 0));
    ck_assert_str_eq(spelled, "\xe2\x82\xac|x|4;");
    ASSERT_FAILS(IMPORT("\xff\xfe\x61\0,\0x\0,\0\x34", 0), QUERN_EINPUT, "within a character");
    ASSERT_FAILS(IMPORT("\xff\xfe\0\0\x61\0\0\0", 0), QUERN_EINPUT, "UTF-32");
}

START_TEST(keeps_to_its_limits)
{
    const size_t size = QUERN_IMPORT_MAX_ROW + (1 << 20);
    const quern_import_options options = {0};
    char *text = calloc(size, 1);
    ASSERT_FAILS(import_text(text, size, options), QUERN_EINPUT, "binary");
    memset(text, 'x', size);
    ASSERT_FAILS(import_text(text, size, options), QUERN_ELIMIT, "longer than the limit of 16 MB");
    text[QUERN_ID_MAX_LENGTH + 1] = ',';
    ASSERT_FAILS(import_text(text, QUERN_ID_MAX_LENGTH + 3, options), QUERN_ELIMIT, "65535 bytes");
    ASSERT_OK(import_text(text + 1, QUERN_ID_MAX_LENGTH + 2, options));
    ck_assert_uint_eq(counts.rows, 1);
    free(text);
}

/* A text, and then one long line again and again, up to `most` bytes. */
struct endless {
    struct memory_text text;
    char line[1 << 16];
    size_t given, most;
};

static quern_status read_endless(void *user, void *buffer, size_t capacity, size_t *got,
                                 quern_error *error)
{
    struct endless *endless = user;
    if (!endless->text.left && endless->given < endless->most)
        endless->text = (struct memory_text){endless->line, sizeof endless->line, 0};
    quern_status st = read_memory(&endless->text, buffer, capacity, got, error);
    endless->given += *got;
    return st;
}

static quern_status import_endless(const char *start, const char *line)
{
    static struct endless endless;
    quern_import *import;
    endless = (struct endless){.text = {start, strlen(start), 0}, .most = 260 << 20};
    memset(endless.line, 'x', sizeof endless.line);
    memcpy(endless.line, line, strlen(line) + 1);
    endless.line[strlen(line)] = 'x';
    endless.line[sizeof endless.line - 1] = '\n';
    ASSERT_OK(
        quern_import_open(&(quern_stream){"text", read_endless, &endless}, NULL, &import, &err));
    quern_status st = QUERN_OK;
    for (quern_builder_rows rows = {.count = 1}; st == QUERN_OK && rows.count;)
        st = quern_import_next(import, &rows, &err);
    quern_import_close(import);
    return st;
}

START_TEST(limits_lines_with_no_data_but_not_rows_left_out)
{
    const char *start =
        "user,item,rating,note\na,x,1,\nb,x,1,\nc,x,1,\nd,x,1,\ne,x,1,\nf,x,1,\ng,x,1,\n";
    ASSERT_FAILS(import_endless(start, "user,item,rating,"), QUERN_ELIMIT, "limit of 256 MB");
    ASSERT_OK(import_endless(start, "a,x,NA,"));
}

START_TEST(refuses_unusable_options)
{
    ASSERT_FAILS(IMPORT("", .columns = "user"), QUERN_EINVAL, "`columns`");
    ASSERT_FAILS(IMPORT("", .columns = "0,1"), QUERN_EINVAL, "from 1");
    ASSERT_FAILS(IMPORT("", .columns = "1,2,3,4,5"), QUERN_EINVAL, "`columns`");
    ASSERT_FAILS(IMPORT("", .weights = "view"), QUERN_EINVAL, "`weights`");
    ASSERT_FAILS(IMPORT("", .weights = "a=1,A=2"), QUERN_EINVAL, "twice");
    ASSERT_FAILS(IMPORT("", .separator = ""), QUERN_EINVAL, "`separator`");
    ASSERT_FAILS(IMPORT("", .since = 2, .until = 1), QUERN_EINVAL, "earlier");
}

void test_suite(TCase *tests)
{
    tcase_add_test(tests, reads_each_kind);
    tcase_add_test(tests, refuses_each_fault);
    tcase_add_test(tests, doubts_a_first_row_unlike_the_rest);
    tcase_add_test(tests, counts_what_it_leaves_out);
    tcase_add_test(tests, finds_no_rows_in_empty_texts);
    tcase_add_test(tests, decodes_utf16);
    tcase_add_test(tests, keeps_to_its_limits);
    tcase_add_test(tests, limits_lines_with_no_data_but_not_rows_left_out);
    tcase_add_test(tests, refuses_unusable_options);
}
