/* Tables of features as people have them. */
#include "base/sizes.h"
#include "features/fixture.h"

#include <stdlib.h>

static const struct {
    const char *text, *columns;
    const char *summary; /* a part of it */
    const char *first_row;
} tables[] = {
    {"movieId,title,genres\n1,\"Salt, The (1990)\",Drama|War\n2,Salt (1990),War\n3,Up,Drama\n",
     NULL, "with a header; movieId: id, title: text and a year (1 word), genres: list (2 labels)",
     "salt=1.00 title (year)=0.00 title (year)>=1990=1.00 drama=0.71 war=0.71"},
    {"1::Caf\xe9 Noir (1990)::Drama|War\n2::Caf\xe9 (1990)::War\n", NULL,
     "separated by '::', no header; column 1: id, column 2: text and a year",
     "caf\xe9=1.00 column 2 (year)=0.00 column 2 (year)>=1990=1.00 war=1.00"},
    {"1|01-Jan-1995||http://a|0|1|1\n2|4-Feb-1995||http://b|1|1|0\n3||||0|0|1\n", "id,day",
     "day: date, column 3: category (0 labels), column 4: skip, column 5 to column 7: flag",
     "day=-0.34 day>=1995=1.00 column 6=0.71 column 7=0.71"},
    {"1|M|02139\n2|M|02144\n3|F|94043\n", NULL, "column 3: postcode",
     "m=1.00 0=0.58 02=0.58 021=0.58"},
    {"1,7\n1,8\n2,7\n2,9\n3,8\n", NULL, "several rows an id", "7=0.71 8=0.71"},
    {"item,tag\na,\"x, y\"\na,z\nb,\"x, y\"\n", NULL, "tag: list (1 label)", "x, y=1.00"},
    {"userId,movieId,tag\n5,1,fun\n6,2,fun\n", NULL, "movieId: id, tag: category", "fun=1.00"},
    {",item_id,colour\n0,a,red\n1,b,red\n", NULL, "column 1: skip, item_id: id", "red=1.00"},
    {"id,tags\na,\"['x', 'y, z']\"\nb,\"[\"\"y, z\"\", 'x']\"\n", NULL, "list split at ','",
     "x=0.71 y, z=0.71"},
    {"id\ttags\na\tx; y\nb\ty;x\n", NULL, "list split at ';'", "x=0.71 y=0.71"},
    {"sku;price\na;1,5 \xe2\x82\xac\nb;2,5 \xe2\x82\xac\nc;NA\n", NULL, "with decimal commas",
     "price=-0.34 price>=2=1.00"},
    {"sku,brandId,acid\na,17.0,3\nb,17.0,3\n", NULL, "brandId: category (1 label), acid: number",
     "17.0=1.00 acid=0.00 acid>=3=1.00"},
    {"sku,brand_id\na,17\nb,17\nc,4\n", NULL, "brand_id: category", "17=1.00"},
    {"\xef\xbb\xbfStock\r\n\r\nid,kind\r\n# note\r\na,x\r\nid,kind\r\nb,x\r\n", NULL,
     "kind: category (1 label)", "x=1.00"},
    {"size,sku,note\n40,a,x\n40,b,x\n", "size:category,SKU:id,3:skip",
     "size: category (1 label), sku: id, note: skip", "40=1.00"},
    {"id,kind\na,x|y\nb,x|y\n", "kind:category", "category", "x|y=1.00"},
    {"id,kind\na,NULL\nb,NULL\nc,x\nd,x\n", NULL, "(1 label)", ""},
    {"id,price\na,2\nb,?\nc,-\nd,Unknown\ne,#DIV/0!\nf,3\n", NULL, "price: number",
     "price=-0.34 price>=2=1.00"},
    {"id,day\na,1995-01-31\nb,?\nc,-\nd,1996-01-31\n", NULL, "day: date",
     "day=-0.34 day>=1995=1.00"},
    {"id,new\na,yes\nb,?\nc,unknown\nd,yes\n", NULL, "new: flag", "new=1.00"},
    {"id,new,sale\na,0,0\nb,no,\nc,1,0\n", NULL, "new to sale: flag", "(none)=1.00"},
    {"id,new\na,\nb,\nc,0\nd,0\n", NULL, "new: flag", ""},
    {"id,margin\na,-$3.00\nb,$2.00\nc,-1%\nd,$-2.00\n", NULL, "margin: number",
     "margin=-0.25 margin>=-3=1.00"},
};

START_TEST(columns_are_told_apart)
{
    quern_features *features = features_of(tables[_i].text, tables[_i].columns);
    const quern_features_info *info = quern_features_describe(features);
    ck_assert_msg(strstr(info->summary, tables[_i].summary), "%s", info->summary);
    ck_assert_pstr_eq(info->doubt, NULL);
    ASSERT_ROW(features, 0, tables[_i].first_row);
    quern_features_free(features);
}
END_TEST

static const char *const doubts[][2] = {
    {"id,size\na,38\nb,40\nc,40\nd,S\ne,M\n", "has words among its numbers"},
    {"id,sold\na,\"1,200\"\nb,7\n", "'1,200' in column 2 (sold) is taken to group thousands"},
    {"id,day\na,01/02/2024\nb,03/04/2024\n", "taken to have the day first"},
    {"id,tag,weight\na,x,2\na,y,3\nb,x,4\n", "the mean of its column 3 (weight)"},
    {"id,kind\na,x\nb,y\n", "no two ids have a feature in common"}};

START_TEST(guesses_are_reported)
{
    quern_features *features = features_of(doubts[_i][0], NULL);
    const char *doubt = quern_features_describe(features)->doubt;
    ck_assert_msg(doubt && strstr(doubt, doubts[_i][1]), "%s", doubt ? doubt : "no doubt");
    quern_features_free(features);
}
END_TEST

static const struct {
    const char *text, *columns;
    quern_status status;
    const char *words;
} refusals[] = {{"id,x\na,2\nb,3\nc,oops\n", NULL, QUERN_EINPUT,
                 "text:4: column 2 (x): 'oops' is not a number"},
                {"id,x\na,2\nb,3\nc,1e99\n", "x:number", QUERN_EINPUT, "is not a finite"},
                {"id,x\na,2\n", "x:flag", QUERN_EINPUT, "text:2: column 2 (x): '2' is not 0 or 1"},
                {"id,x\na,soon\n", "x:date", QUERN_EINPUT, "is not a date"},
                {"id,x\na,p\nb,q,r\nc,s\n", NULL, QUERN_EINPUT, "text:3: 'b,q,r' has 3 columns"},
                {"id,x,y\na,p,q\nb,r\nc,s,t\n", NULL, QUERN_EINPUT, "text:3: 'b,r' has 2 columns"},
                {"id,x\na,p\n,q\n", NULL, QUERN_EINPUT, "text:3: column 1 (id): '' is empty"},
                {",24,M\n2,53,F\n", NULL, QUERN_EINPUT, "text:1: column 1: '' is empty"},
                {"id,x\na,p\nb,\"q\n", NULL, QUERN_EINPUT, "opens a quote"},
                {"0\tp\n1\t\"p\n2\tq\n3\tr\"\n", NULL, QUERN_EINPUT, "look like other rows"},
                {"a\nb\n", NULL, QUERN_EINPUT, "a row needs an id and a feature"},
                {"", NULL, QUERN_EINPUT, "has no rows"},
                {"id,x\n", NULL, QUERN_EINPUT, "has no ids"},
                {"{\"id\":1,\"x\":2}\n", NULL, QUERN_EINPUT, "holds JSON"},
                {"id,x\na,p\n", "y:list", QUERN_EINPUT, "has no column 'y' for --item-columns"},
                {"id,x\na,p\n", "3:list", QUERN_EINPUT, "speaks of column 3"},
                {"id,x\na,p\n", "x:skip", QUERN_EINPUT, "every column but the ids is skipped"},
                {"id,x\na,p\n", "x:lisp", QUERN_EINVAL, "takes NAME[:KIND]"},
                {"id,x\na,p\n", "id:list", QUERN_EINVAL, "one column of the kind id"}};

START_TEST(bad_text_is_refused)
{
    quern_features *features;
    ASSERT_FAILS(try_reading(refusals[_i].text, with_columns(refusals[_i].columns), &features),
                 refusals[_i].status, refusals[_i].words);
    ck_assert_ptr_null(features);
}
END_TEST

START_TEST(a_skipped_row_adds_nothing)
{
    quern_features_options options = with_columns(NULL);
    quern_features *features;
    options.skip_bad = true;
    ASSERT_OK(try_reading("id,kind,x\na,p,2\nb,q,3\nc,p,oops\n", options, &features));
    ck_assert_uint_eq(features->info.ids, 2);
    ck_assert_uint_eq(features->info.columns[0].features, 0);
    ck_assert_ptr_nonnull(strstr(features->info.doubt, "1 bad row, the first being text:4:"));
    quern_features_free(features);
}
END_TEST

/* The second time, another row has a label of its own too, so the first may be data. */
START_TEST(a_header_of_unusual_words_is_found)
{
    enum { ROWS = 60 };
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    (void)fputs("code,maker\n", out);
    for (int i = 0; i < ROWS; i++)
        (void)fprintf(out, "i%d,m%d\n", i, _i && i == 9 ? i : i % 3);
    (void)fclose(out);
    quern_features *features = features_of(text, NULL);
    ck_assert_uint_eq(features->info.ids, _i ? ROWS + 1 : ROWS);
    quern_features_free(features);
    free(text);
}
END_TEST

static bool cancel(const quern_progress *progress, void *user)
{
    (void)progress;
    (void)user;
    return false;
}

START_TEST(a_long_text_is_read_to_its_end)
{
    enum { ROWS = 30000 };
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    (void)fputs("id,notes,kind\n", out);
    for (int i = 0; i < ROWS; i++)
        (void)fprintf(out, "i%d,\"two\nlines\",%s\n", i, i + 2 < ROWS ? "p" : "q|r");
    (void)fflush(out);
    quern_features *features = features_of(text, "notes:text");
    ck_assert_uint_eq(features->info.ids, ROWS);
    ASSERT_ROW(features, ROWS - 1, "lines=0.71 two=0.71 q=0.71 r=0.71");
    quern_features_free(features);
    (void)fputs("short,row\n", out);
    (void)fclose(out);
    quern_features_options options = with_columns(NULL);
    ASSERT_FAILS(try_reading(text, options, &features), QUERN_EINPUT, "text:60002:");
    options.progress = cancel;
    ck_assert_int_eq(try_reading(text, options, &features), QUERN_ECANCELLED);
    free(text);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, columns_are_told_apart, 0, QUERN_LENGTH(tables));
    tcase_add_loop_test(tests, guesses_are_reported, 0, QUERN_LENGTH(doubts));
    tcase_add_loop_test(tests, bad_text_is_refused, 0, QUERN_LENGTH(refusals));
    tcase_add_test(tests, a_skipped_row_adds_nothing);
    tcase_add_loop_test(tests, a_header_of_unusual_words_is_found, 0, 2);
    tcase_add_test(tests, a_long_text_is_read_to_its_end);
}
