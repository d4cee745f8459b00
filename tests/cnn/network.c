/* Configs, what a network holds, and its file. */
#include "base/sizes.h"
#include "cnn/cases.h"
#include "container/reader.h"
#include "reseal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static quern_status create(const char *text, quern_network **out)
{
    return quern_network_create(text, strlen(text), "net.config", NULL, out, &err);
}

START_TEST(works_out_sizes_that_do_not_divide)
{
    quern_network *network = make_network(
        "LC=2; ht_input=10; wd_input=13; ch_input=[2,5,3]; wd_pad_added=[1,0]; wd_filter=[3,2];"
        "strides=[2,1]; wd_subimage_pool=[1,3]; full_neurons=[7,2];",
        QUERN_PRECISION_F32);
    const quern_network_info *info = quern_network_describe(network);
    const quern_layer_info *second = quern_network_layer(network, 1);
    ck_assert(info->layers == 4 && info->convolutions == 2 && info->outputs == 2);
    ck_assert(second->height == 4 && second->width == 6 && second->first_parameter == 95);
    ck_assert_uint_eq(quern_network_layer(network, 2)->weights, 7 * 3 * 1 * 2);
    ck_assert_uint_eq(info->parameters, 95 + 63 + 49 + 16);
    ck_assert_ptr_null(quern_network_layer(network, 4));
    quern_network_close(network);
}
END_TEST

static const char *const spellings[] = {
    "\xef\xbb\xbf% L = 9;\r\nL=3;LC=1;LF=2;\r\nwd_input=6;ht_input=6; % two\r\nch_input=[1 4];\r\n"
    "wd_pad_added=1;wd_filter=3;strides=1;wd_subimage_pool=2;full_neurons=[8;3];",
    "full_neurons = [ 8, ... the hidden one\n 3, ]'\rch_input = [1 % gray\n 4]\n# remark\nLC = 1,"
    "wd_input\t= 6\nht_input = 06\nwd_pad_added = 1\nwd_filter = 3\nstrides = "
    "1\nwd_subimage_pool=2",
};

START_TEST(reads_each_spelling_of_a_config)
{
    quern_network *plain = make_network(small_config, QUERN_PRECISION_F32);
    quern_network *other = make_network(spellings[_i], QUERN_PRECISION_F32);
    for (uint32_t m = 0; m < 3; m++)
        ck_assert_uint_eq(quern_network_layer(other, m)->weights,
                          quern_network_layer(plain, m)->weights);
    ck_assert_uint_eq(quern_network_describe(other)->layers, 3);
    quern_network_close(plain);
    quern_network_close(other);
}
END_TEST

/* Each replaces some text of small_config. */
static const struct {
    const char *old, *new, *words;
} mistakes[] = {
    {"L = 3", "L = 4", "net.config:1: L is 4, but LC and full_neurons make 3"},
    {"LF = 2", "LF = 1", ":3: LF is 1"},
    {"LC = 1", "LC = 2", ":6: ch_input needs 3 values"},
    {"LC = 1", "LC 1", ":2: expected '=' after LC"},
    {"LC = 1", "LC = ", ":2: LC needs a number"},
    {"LC = 1;", "LC = 1;\nLC = 1;", ":3: LC was already set on line 2"},
    {"strides = [1];", "", "net.config: strides is not set"},
    {"strides", "stride", ":9: 'stride' is not a setting"},
    {"strides = [1]", "strides = [0]", ":9: strides takes whole numbers from 1"},
    {"strides = [1]", "strides = [1,1]", ":9: strides needs 1 value"},
    {"strides = [1]", "strides = [1", ":9: the list of strides lacks its ']'"},
    {"added = [1]", "added = [-1]", "not '-1'"},
    {"filter = [3]", "filter = [2.5]", "not '2.5'"},
    {"filter = [3]", "filter = [18446744073709551619]", ":8: wd_filter takes whole numbers"},
    {"filter = [3]", "filter = [9]", "layer 1: the filter of 9 is larger than the padded input"},
    {"pool = [2]", "pool = [7]", "layer 1: the pool of 7 is larger"},
    {"added = [1]", "added = [100000000]", "layer 1: it has more than"},
    {"wd_input = [6]", "wd_input = [100000000]", "an image must have"},
    {"[8,3]", "[]", ":11: full_neurons needs 1 value or more"},
};

START_TEST(refuses_a_config_with_the_place_at_fault)
{
    char text[512];
    quern_network *network;
    const char *at = strstr(small_config, mistakes[_i].old);
    ck_assert_ptr_nonnull(at);
    (void)snprintf(text, sizeof text, "%.*s%s%s", (int)(at - small_config), small_config,
                   mistakes[_i].new, at + strlen(mistakes[_i].old));
    ASSERT_FAILS(create(text, &network), QUERN_EINPUT, mistakes[_i].words);
    ck_assert_ptr_null(network);
}
END_TEST

START_TEST(refuses_what_cannot_fit)
{
    quern_network *network;
    char text[1024] = "full_neurons = [";
    for (size_t i = strlen(text); i < 600; i += 2)
        memcpy(text + i, "1,", 3);
    ASSERT_FAILS(create(text, &network), QUERN_EINPUT, "at most 256 layers");
    ASSERT_FAILS(create("", &network), QUERN_EINPUT, "empty");
    ASSERT_FAILS(
        create("LC=0; wd_input=8000; ht_input=8000; ch_input=1; full_neurons=100000000", &network),
        QUERN_ENOMEM, "this network needs");
}
END_TEST

START_TEST(starts_from_he_normal_weights)
{
    quern_network *network = make_network(
        "LC=0; wd_input=10; ht_input=20; ch_input=1; full_neurons=100", QUERN_PRECISION_F64);
    const double *weights = quern_network_weights(network);
    ck_assert_double_eq_tol(inner(weights, weights, 20000) / 20000, 2.0 / 200, 0.0005);
    ck_assert_double_eq(inner(weights + 20000, weights + 20000, 100), 0);
    quern_network_close(network);
}
END_TEST

/* The example of formats/network.md. */
static quern_network *tiny_network(quern_precision precision)
{
    quern_network *network =
        make_network("LC=1; ht_input=2; wd_input=2; ch_input=[1,1]; wd_pad_added=0; wd_filter=1;"
                     "strides=1; wd_subimage_pool=2; full_neurons=1",
                     precision);
    ASSERT_OK(quern_network_set_weights(network, (double[]){1, 0, 5, -2}, 4, &err));
    return network;
}

START_TEST(a_refused_setter_changes_nothing)
{
    quern_network *network = tiny_network(QUERN_PRECISION_F32);
    const double huge[] = {7, 7, 1e39, 7};
    ASSERT_FAILS(quern_network_set_weights(network, huge, 3, &err), QUERN_EINVAL, "4 parameters");
    ASSERT_FAILS(quern_network_set_weights(network, huge, 4, &err), QUERN_EINVAL, "not finite");
    ASSERT_FAILS(quern_network_set_preprocessing(network, 2, huge, 4, &err), QUERN_EINVAL,
                 "finite");
    ASSERT_FAILS(quern_network_set_preprocessing(network, (double)NAN, NULL, 0, &err), QUERN_EINVAL,
                 "finite");
    ck_assert(quern_network_weights(network)[0] == 1 && quern_network_mean(network)[0] == 0 &&
              quern_network_scale(network) == 1);
    quern_network_close(network);

    network = make_network(small_config, QUERN_PRECISION_F32);
    ASSERT_OK(quern_network_set_labels(network, (int64_t[]){5, -1, 3}, 3, &err));
    ASSERT_FAILS(quern_network_set_labels(network, (int64_t[]){4, 2, 4}, 3, &err), QUERN_EINVAL,
                 "two outputs have the label 4");
    ck_assert_int_eq(quern_network_labels(network)[0], 5);
    quern_network_close(network);
}
END_TEST

START_TEST(comes_back_from_its_file)
{
    quern_precision precision = _i ? QUERN_PRECISION_F64 : QUERN_PRECISION_F32;
    quern_network *network = tiny_network(precision), *opened;
    void *image;
    size_t size, file_size;
    ASSERT_OK(quern_network_set_preprocessing(network, 2, (double[]){1, 3, 1, 1}, 4, &err));
    ASSERT_OK(quern_network_set_labels(network, (int64_t[]){-9}, 1, &err));
    ASSERT_OK(quern_network_save(network, "net.qrn", &err));
    ASSERT_OK(quern_network_open("net.qrn", NULL, &opened, &err));
    ASSERT_OK(quern_network_save_memory(opened, &image, &size, &err));
    void *file = read_file("net.qrn", &file_size);
    ck_assert_uint_eq(size, file_size);
    ck_assert_mem_eq(image, file, size);

    double output;
    int64_t label;
    quern_samples samples = samples_of((double[]){1, 3, -4, 0}, 1);
    quern_evaluator *evaluator = make_evaluator(opened, 0, 0, 1);
    ASSERT_OK(quern_evaluator_predict(evaluator, &samples, &output, &label, &err));
    ck_assert(output == 13 && label == -9 &&
              quern_network_describe(opened)->precision == precision);
    quern_evaluator_free(evaluator);
    quern_network_close(opened);
    quern_network_close(network);
    quern_free(image);
    free(file);
}
END_TEST

/* Each overwrites 32 bits of a column. */
static const struct {
    const char *column;
    size_t word;
    uint32_t value;
    const char *words;
} forgeries[] = {
    {"layers", 0, 0, "layer 1: it has no outputs"},
    {"layers", 0, 3000000, "weights"},
    {"layers", 1, 0, "a dense layer has no stride"},
    {"layers", 2, 0, "stride and pool must be at least 1"},
    {"layers", 3, UINT32_MAX, "more than"},
    {"layers", 11, 1, "convolutions must come before"},
    {"weights", 5, 0x7fc00000, "not finite"},
    {"mean", 1, 0x7ff00000, "not finite"},
    {"labels", 0, 8, "two outputs have the label 8"},
    {"moments", 2 * 363 + 1, 0xbff00000, "second moment is negative"},
};

START_TEST(refuses_wrong_contents_under_right_checksums)
{
    quern_network *network = make_network(small_config, QUERN_PRECISION_F32), *opened;
    quern_images *images = banded_images(3, 1);
    quern_network_train_options options;
    quern_file *file;
    void *image;
    size_t size;
    quern_network_train_options_init(&options, sizeof options);
    options.optimizer = QUERN_OPTIMIZER_ADAM;
    ASSERT_OK(quern_network_train(network, images, &options, NULL, &err));
    ASSERT_OK(quern_network_save_memory(network, &image, &size, &err));
    ASSERT_OK(quern_file_open_memory(image, size, NULL, &file, &err));
    size_t offset = quern_file_find(file, forgeries[_i].column)->entry.offset;
    quern_file_close(file);
    memcpy((char *)image + offset + 4 * forgeries[_i].word, &forgeries[_i].value, 4);
    reseal(image, size);
    ASSERT_FAILS(quern_network_open_memory(image, size, NULL, &opened, &err), QUERN_ECORRUPT,
                 forgeries[_i].words);
    ck_assert_ptr_null(opened);
    quern_free(image);
    quern_images_close(images);
    quern_network_close(network);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, works_out_sizes_that_do_not_divide);
    tcase_add_loop_test(tests, reads_each_spelling_of_a_config, 0, (int)QUERN_LENGTH(spellings));
    tcase_add_loop_test(tests, refuses_a_config_with_the_place_at_fault, 0,
                        (int)QUERN_LENGTH(mistakes));
    tcase_add_test(tests, refuses_what_cannot_fit);
    tcase_add_test(tests, starts_from_he_normal_weights);
    tcase_add_test(tests, a_refused_setter_changes_nothing);
    tcase_add_loop_test(tests, comes_back_from_its_file, 0, 2);
    tcase_add_loop_test(tests, refuses_wrong_contents_under_right_checksums, 0,
                        (int)QUERN_LENGTH(forgeries));
}
