/* A schema inside a model, and features laid out by a model's ids. */
#include "base/sizes.h"
#include "features/fixture.h"
#include "model/model.h"

#include <quern/builder.h>
#include <quern/train.h>

#include <math.h>

static const char catalogue[] = "id,title,genres,size,zip,new,sale\n"
                                "cold,Red Sea (1990),x|y,S,02139,1,0\n"
                                "a,Red Sky (1990),y|z,S,02144,1,1\n"
                                "b,Big Sky (2000),x|z,40,94043,0,1\n"
                                "colder,Big (2000),,40,94043,0,0\n";

/* Its items are a, b and c. */
static quern_model *plain_model(void)
{
    quern_builder *builder;
    quern_ratings *data;
    quern_model *model;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (int i = 0; i < 3; i++)
        ASSERT_OK(quern_builder_add(builder, "u", (char[]){(char)('a' + i), 0}, (float)i, 0, &err));
    ASSERT_OK(quern_builder_finish(builder, NULL, &data, NULL, &err));
    ASSERT_OK(quern_train(data, NULL, &model, NULL, &err));
    quern_ratings_close(data);
    quern_builder_free(builder);
    return model;
}

/* The plain model's file with a schema for the items. */
static quern_model *model_with(const struct quern_feature_schema *schema)
{
    quern_model *plain = plain_model(), *model;
    const quern_file *from = quern_model_file(plain);
    struct quern_writer *writer;
    quern_file *file;
    size_t size;
    ASSERT_OK(quern_writer_create(QUERN_KIND_MODEL, NULL, 0, &writer, &err));
    ASSERT_OK(quern_spec_write(&plain->spec, writer, &err));
    ASSERT_OK(quern_writer_integer(writer, "stride", (int64_t)plain->stride, &err));
    for (size_t i = 0; i < from->header.column_count; i++) {
        const struct quern_column *column = &from->columns[i];
        if (!strcmp(column->entry.name, QUERN_PROPERTIES) ||
            !strcmp(column->entry.name, QUERN_CHUNK_TABLE))
            continue;
        ASSERT_OK(quern_writer_array(writer, column->entry.name, column->entry.type, column->stored,
                                     column->count, &err));
    }
    ASSERT_OK(quern_schema_write(schema, QUERN_ITEMS, writer, &err));
    ASSERT_OK(quern_writer_finish(writer, &err));
    void *bytes = quern_writer_take(writer, &size);
    ck_assert_uint_le(size, from->size + quern_schema_bytes(schema));
    ASSERT_OK(quern_file_adopt(bytes, size, "model", &file, &err));
    ASSERT_OK(quern_model_adopt(file, &model, &err));
    quern_writer_free(writer);
    quern_model_close(plain);
    return model;
}

START_TEST(a_later_row_is_read_as_the_first_file_was)
{
    quern_features *first = features_of(catalogue, NULL), *later;
    quern_model *model = model_with(&first->schema);
    quern_features_options options = with_columns(NULL);
    struct quern_feature_schema schema;
    struct quern_feature_rows rows;
    ASSERT_OK(quern_model_verify(model, NULL, NULL, &err));
    ASSERT_OK(quern_schema_read(model->file, QUERN_ITEMS, &schema, &err));
    ck_assert_uint_eq(schema.ids, 4);
    ck_assert_mem_eq(schema.id_counts, first->schema.id_counts, schema.count * sizeof(uint32_t));

    options.model = model;
    ASSERT_OK(try_reading("id,Sale,size,other,ZIP,Genres,title\nd,1,40,7,02100,z,Sky (2005)\n",
                          options, &later));
    ck_assert_pstr_eq(later->info.doubt, NULL);
    ASSERT_OK(quern_features_encode(later, &schema, &rows, &err));
    ck_assert_str_eq(row_text(&schema, &rows, 0),
                     "sky=1.00 title (year)=0.67 title (year)>=2000=1.00 z=1.00 40=1.00 0=0.58 "
                     "02=0.58 021=0.58 sale=1.00");
    quern_features_free(later);

    ASSERT_OK(try_reading("id,genres\nd,z\n", options, &later));
    ck_assert_ptr_nonnull(strstr(later->info.doubt, "the model's column 'size' is not here"));
    quern_features_free(later);
    ASSERT_FAILS(try_reading("4,z\n", options, &later), QUERN_EINPUT, "none of the model's");
    options.side = QUERN_USERS;
    ASSERT_FAILS(try_reading("4,z\n", options, &later), QUERN_EINVAL, "without user features");
    quern_feature_rows_release(&rows);
    quern_schema_release(&schema);
    quern_model_close(model);
    quern_features_free(first);
}
END_TEST

START_TEST(a_comma_within_a_known_label_does_not_split_it)
{
    quern_features *first = features_of("id,tags\na,\"x, y|z\"\nb,\"x, y\"\n", NULL), *later;
    quern_model *model = model_with(&first->schema);
    quern_features_options options = with_columns(NULL);
    struct quern_feature_rows rows;
    options.model = model;
    ASSERT_OK(try_reading("id,tags\nc,\"x, y\"\n", options, &later));
    ASSERT_OK(quern_features_encode(later, &first->schema, &rows, &err));
    ck_assert_str_eq(row_text(&first->schema, &rows, 0), "x, y=1.00");
    quern_feature_rows_release(&rows);
    quern_features_free(later);
    quern_model_close(model);
    quern_features_free(first);
}
END_TEST

/* Each is the first row again: in cells that could be read in two ways, and in other notations. */
static const char *const notations[] = {"id;kg;day\nc;1,250;01/12/2020\n",
                                        "id;kg;day\nc;1.25;12/01/2020\nd;2;31/12/2020\n"};

START_TEST(an_ambiguous_cell_follows_its_own_file_or_else_the_first)
{
    quern_features *first = features_of("id;kg;day\na;1,25;01/12/2020\nb;2,5;12/31/2020\n", NULL);
    quern_model *model = model_with(&first->schema);
    quern_features_options options = with_columns(NULL);
    quern_features *later;
    struct quern_feature_rows rows;
    options.model = model;
    ASSERT_OK(try_reading(notations[_i], options, &later));
    ck_assert_pstr_eq(later->info.doubt, NULL);
    ASSERT_OK(quern_features_encode(later, &first->schema, &rows, &err));
    ck_assert_str_eq(row_text(&first->schema, &rows, 0),
                     "kg=-0.34 kg>=1=1.00 day=-0.34 day>=2020=1.00");
    quern_feature_rows_release(&rows);
    quern_features_free(later);
    quern_model_close(model);
    quern_features_free(first);
}
END_TEST

START_TEST(a_schema_may_have_no_feature)
{
    quern_features *features = features_of("id,kind\na,x\n", NULL);
    quern_model *model = model_with(&features->schema);
    ASSERT_OK(quern_model_verify(model, NULL, NULL, &err));
    quern_model_close(model);
    quern_features_free(features);
}
END_TEST

enum { DEFECTS = 11 };

START_TEST(an_impossible_schema_is_damage)
{
    quern_features *features = features_of(catalogue, NULL);
    struct quern_feature_schema *schema = &features->schema;
    const uint32_t years = schema->firsts[1];
    switch (_i) {
    case 0: schema->kinds[0] = 9; break;
    case 1: schema->firsts[1] = schema->count + 1; break;
    case 2: schema->firsts[2] = years + 1; break;
    case 3: schema->scales[1] = 0; break;
    case 4: schema->centres[1] = NAN; break;
    case 5: schema->floors[years + 2] = schema->floors[years + 1]; break;
    case 6: schema->id_counts[0] = schema->ids + 1; break;
    case 7: schema->names.offsets[1] = schema->names.bytes.size + 1; break;
    case 8: schema->names.bytes.data[schema->names.offsets[schema->columns]] = 'z'; break;
    case 9: schema->notations[1] = QUERN_NOTATIONS; break;
    default: schema->firsts[schema->columns]--;
    }
    quern_model *model = model_with(schema);
    ASSERT_FAILS(quern_model_verify(model, NULL, NULL, &err), QUERN_ECORRUPT, "item features");
    quern_model_close(model);
    quern_features_free(features);
}
END_TEST

START_TEST(rows_follow_the_ids_of_a_model)
{
    quern_features *features = features_of("id,tags\ncold,x\nb,x|y\nicy,y\n", NULL);
    quern_model *model = plain_model();
    struct quern_aligned_features aligned;
    uint32_t b;
    ASSERT_OK(quern_model_find(model, QUERN_ITEMS, &(quern_id){"b", 1}, 1, &b, &err));
    ASSERT_OK(quern_features_align(features, &features->rows, quern_model_ids(model, QUERN_ITEMS),
                                   &aligned, &err));
    ck_assert_uint_eq(aligned.matched, 1);
    ck_assert_uint_eq(aligned.rows.count, 5);
    ck_assert(quern_same_id(quern_id_list_at(&aligned.extra, 1), quern_id_of("icy")));
    const char *expected[5] = {"", "", "", "x=1.00", "y=1.00"};
    expected[b] = "x=0.71 y=0.71";
    for (uint32_t i = 0; i < 5; i++)
        ck_assert_str_eq(row_text(&features->schema, &aligned.rows, i), expected[i]);
    quern_aligned_features_release(&aligned);
    quern_model_close(model);
    quern_features_free(features);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, a_later_row_is_read_as_the_first_file_was);
    tcase_add_test(tests, a_comma_within_a_known_label_does_not_split_it);
    tcase_add_loop_test(tests, an_ambiguous_cell_follows_its_own_file_or_else_the_first, 0,
                        QUERN_LENGTH(notations));
    tcase_add_test(tests, a_schema_may_have_no_feature);
    tcase_add_loop_test(tests, an_impossible_schema_is_damage, 0, DEFECTS);
    tcase_add_test(tests, rows_follow_the_ids_of_a_model);
}
