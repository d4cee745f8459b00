/* Choosing a schema: which labels are kept, and how numbers are scaled and binned. */
#include "features/table.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    LEAST_IDS = 2, /* what one id alone has says nothing about another */
    MOST_BINS = 16,
    MOST_CODES = 32 /* so few distinct numbers may be codes, and each gets a bin */
};

struct feature {
    uint32_t column, ids;
    double floor;
};

struct learner {
    struct quern_feature_schema *schema;
    struct feature *features;
    size_t capacity;
    uint32_t column;
    double *values; /* of that column, rising */
    size_t count;
};

static int compare_doubles(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static size_t run_end(const struct learner *learner, size_t start)
{
    size_t end = start + 1;
    while (end < learner->count && learner->values[end] == learner->values[start])
        end++;
    return end;
}

static quern_status add_feature(struct learner *learner, quern_id name, size_t ids, double floor,
                                quern_error *err)
{
    struct quern_feature_schema *schema = learner->schema;
    QUERN_CHECK(quern_id_list_add(&schema->names, name, err));
    QUERN_CHECK(QUERN_RESERVE(learner->features, learner->capacity, schema->count + 1, err));
    learner->features[schema->count++] = (struct feature){learner->column, (uint32_t)ids, floor};
    return QUERN_OK;
}

static quern_status learn_labels(struct learner *learner, const struct quern_id_list *labels,
                                 quern_error *err)
{
    for (size_t start = 0, end; start < learner->count; start = end) {
        end = run_end(learner, start);
        if (end - start < LEAST_IDS) continue;
        const quern_id label = quern_id_list_at(labels, (uint32_t)learner->values[start]);
        QUERN_CHECK(add_feature(learner, label, end - start, 0, err));
    }
    return QUERN_OK;
}

/* Two standard deviations, as a normal sample's quartiles would give them. Where most numbers are
 * equal those coincide, and the mean distance of the others stands in. */
static double robust_scale(const double *values, size_t count, double median)
{
    const double quartiles_in_deviations = 1.349;
    double scale = 2 * (values[count * 3 / 4] - values[count / 4]) / quartiles_in_deviations;
    if (scale == 0) {
        double sum = 0, others = 0;
        for (size_t i = 0; i < count; i++) {
            sum += fabs(values[i] - median);
            others += values[i] != median;
        }
        scale = others > 0 ? sum / others : 1;
    }
    return fmin(fmax(scale, DBL_MIN), DBL_MAX);
}

static size_t ids_per_bin(const struct learner *learner)
{
    size_t distinct = 0, bins = 2;
    for (size_t start = 0; start < learner->count; start = run_end(learner, start))
        distinct++;
    if (distinct <= MOST_CODES) return LEAST_IDS;
    while (bins < MOST_BINS && bins * bins * bins < learner->count)
        bins++;
    return learner->count / bins;
}

/* Bins hold about equally many ids, and never part equal numbers. */
static quern_status learn_numbers(struct learner *learner, quern_error *err)
{
    const double *values = learner->values;
    const size_t count = learner->count;
    const quern_id unnamed = {"", 0};
    if (count < LEAST_IDS) return QUERN_OK;
    const size_t enough = ids_per_bin(learner);
    const double median = values[(count - 1) / 2] / 2 + values[count / 2] / 2;
    learner->schema->centres[learner->column] = median;
    learner->schema->scales[learner->column] = robust_scale(values, count, median);
    QUERN_CHECK(add_feature(learner, unnamed, count, 0, err));
    size_t bin = 0;
    for (size_t start = 0, end; start < count; start = end) {
        end = run_end(learner, start);
        const size_t held = start - bin, left = count - start;
        const bool full = held >= enough && left >= enough / 2;
        if ((!full && end - start < enough) || held < LEAST_IDS || left < LEAST_IDS) continue;
        QUERN_CHECK(add_feature(learner, unnamed, held, values[bin], err));
        bin = start;
    }
    return add_feature(learner, unnamed, count - bin, values[bin], err);
}

static quern_status learn_column(struct learner *learner, const struct quern_feature_table *table,
                                 uint32_t column, quern_error *err)
{
    const quern_feature_kind kind = table->columns[column].kind;
    learner->column = column;
    learner->count = table->starts[column + 1] - table->starts[column];
    for (size_t i = 0; i < learner->count; i++)
        learner->values[i] = table->entries[table->starts[column] + i].value;
    qsort(learner->values, learner->count, sizeof *learner->values, compare_doubles);
    learner->schema->kinds[column] = (uint8_t)kind;
    learner->schema->scales[column] = 1;
    return kind == QUERN_FEATURE_NUMBER ? learn_numbers(learner, err)
                                        : learn_labels(learner, &table->labels, err);
}

static quern_status store_features(const struct learner *learner, quern_error *err)
{
    struct quern_feature_schema *schema = learner->schema;
    QUERN_CHECK(QUERN_NEW(schema->column_of, schema->count, err));
    QUERN_CHECK(QUERN_NEW(schema->id_counts, schema->count, err));
    QUERN_CHECK(QUERN_NEW(schema->floors, schema->count, err));
    for (uint32_t i = 0; i < schema->count; i++) {
        schema->column_of[i] = learner->features[i].column;
        schema->id_counts[i] = learner->features[i].ids;
        schema->floors[i] = learner->features[i].floor;
    }
    return QUERN_OK;
}

quern_status quern_schema_learn(const struct quern_feature_table *table, uint32_t ids,
                                struct quern_feature_schema *schema, quern_error *err)
{
    const uint32_t columns = table->column_names.count;
    struct learner learner = {schema};
    quern_status st;
    *schema = (struct quern_feature_schema){.columns = columns, .ids = ids};
    QUERN_TRY(QUERN_NEW(schema->kinds, columns, err));
    QUERN_TRY(QUERN_NEW(schema->notations, columns, err));
    QUERN_TRY(QUERN_NEW(schema->firsts, columns + 1, err));
    QUERN_TRY(QUERN_NEW(schema->centres, columns, err));
    QUERN_TRY(QUERN_NEW(schema->scales, columns, err));
    QUERN_TRY(QUERN_NEW(learner.values, table->starts[columns], err));
    QUERN_TRY(QUERN_RESERVE(learner.features, learner.capacity, 1, err));
    for (uint32_t column = 0; column < columns; column++)
        QUERN_TRY(
            quern_id_list_add(&schema->names, quern_id_list_at(&table->column_names, column), err));
    for (uint32_t column = 0; column < columns; column++) {
        QUERN_TRY(learn_column(&learner, table, column, err));
        schema->firsts[column + 1] = schema->count;
    }
    st = store_features(&learner, err);
done:
    quern_free(learner.values);
    quern_free(learner.features);
    return st;
}
