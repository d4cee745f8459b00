/* Fails the Nth allocation, write, sync, rename, thread and mapping of each job, for every N. The
 * job must give its usual result or a fitting status, leak nothing and leave the old output whole.
 */
#include "reliability/faults.h"
#include "reliability/samples.h"
#include "support.h"

#include "container/layout.h"

#include <quern/blend.h>
#include <quern/images.h>

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char output[] = "output.qrn", old_contents[] = "the old output";
static const char *const fault_names[FAULTS] = {"allocation", "write",  "sync",
                                                "rename",     "thread", "mapping"};

/* It makes the sample if it has no use. */
struct job {
    enum sample sample;
    const struct use *use;
};

struct outcome {
    quern_status status;
    uint64_t digest, output;
    struct fault_report faults;
    int descriptors, files;
};

static int count_descriptors(void)
{
    DIR *directory = opendir("/dev/fd");
    int count = 0;
    ck_assert(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static struct outcome attempt(struct job job, enum fault fault, long nth, bool lasting)
{
    struct outcome outcome = {0};
    size_t size;

    write_anew(output, old_contents, sizeof old_contents);
    err = (quern_error){0};
    faults_begin(fault, nth, lasting);
    outcome.status = job.use ? run_use(job.use, sample_paths[job.sample], &outcome.digest, &err)
                             : make_sample(job.sample, output, &err);
    outcome.faults = faults_end();
    void *bytes = read_file(output, &size);
    outcome.output = quern_checksum(bytes, size);
    free(bytes);
    outcome.descriptors = count_descriptors();
    outcome.files = count_files();
    return outcome;
}

/* What is wrong with `got`, or NULL. */
static const char *complaint(const struct outcome *got, const struct outcome *usual,
                             enum fault fault)
{
    bool memory = fault == FAULT_ALLOCATE || fault == FAULT_THREAD;

    if (got->faults.held != 0 || got->descriptors != usual->descriptors) return "it leaked";
    if (got->files != usual->files) return "it left a file behind";
    if (got->status == QUERN_OK)
        return got->digest == usual->digest && got->output == usual->output
                   ? NULL
                   : "it went on to another result";
    if (got->status != (memory ? QUERN_ENOMEM : QUERN_EIO)) return "the status does not fit";
    if (err.status != got->status || !err.message[0]) return "the error was not filled in";
    if (got->output != quern_checksum(old_contents, sizeof old_contents))
        return "the old output is gone";
    return NULL;
}

/* Returns how many times the job failed. */
static long fail_each(struct job job, enum fault fault, bool lasting)
{
    struct outcome usual = attempt(job, fault, 0, false);
    long failures = 0;

    ASSERT_OK(usual.status);
    for (long nth = 1;; nth++) {
        struct outcome got = attempt(job, fault, nth, lasting);
        const char *wrong = complaint(&got, &usual, fault);
        ck_assert_msg(!wrong, "%s %s, failing %s %ld: %s (%s)", job.use ? job.use->name : "make",
                      sample_paths[job.sample], fault_names[fault], nth, wrong, err.message);
        failures += got.status != QUERN_OK;
        if (got.faults.calls < nth) return failures;
    }
}

static void prepare(void)
{
    sample_threads = 3;
    ASSERT_OK(make_samples(&err));
}

START_TEST(making_each_kind_of_file)
{
    prepare();
    for (enum fault fault = 0; fault < FAULTS; fault++) {
        struct job job = {(enum sample)_i, NULL};
        long failures = fail_each(job, fault, false);
        if (fault <= FAULT_RENAME) ck_assert_msg(failures > 0, "no %s failed", fault_names[fault]);
        if (full_run()) fail_each(job, fault, true);
    }
}
END_TEST

START_TEST(using_each_kind_of_file)
{
    prepare();
    for (const struct use *use = uses; use->name; use++) {
        struct job job = {(enum sample)_i, use};
        if (use->kind != sample_kinds[_i]) continue;
        if (!full_run() && (_i == SAMPLE_RATINGS || _i == SAMPLE_IMAGES)) continue;
        ck_assert_int_gt(fail_each(job, FAULT_ALLOCATE, false), 0);
        fail_each(job, FAULT_THREAD, false);
        if (!full_run()) continue;
        fail_each(job, FAULT_MAP, false);
        fail_each(job, FAULT_ALLOCATE, true);
    }
}
END_TEST

START_TEST(counts_and_offsets_may_pass_32_bits)
{
    enum { RUN = 1 << 20, RUNS = 4097 };
    static uint8_t zeros[RUN];
    quern_images_options options;
    quern_images_writer *writer;
    quern_images *images;
    uint8_t got[3] = {0};

    quern_images_options_init(&options, sizeof options);
    options.height = options.width = 1;
    options.pixel_type = QUERN_PIXEL_U8;
    ASSERT_OK(quern_images_writer_create(output, &options, &writer, &err));
    for (int run = 0; run < RUNS; run++)
        ASSERT_OK(quern_images_writer_add(writer, zeros, NULL, NULL, RUN, &err));
    ASSERT_OK(quern_images_writer_add(writer, "\7\11", NULL, NULL, 2, &err));
    ASSERT_OK(quern_images_writer_finish(writer, &images, &err));
    quern_images_writer_free(writer);

    uint64_t count = quern_images_describe(images)->count;
    ck_assert_uint_eq(count, (uint64_t)RUN * RUNS + 2);
    ASSERT_OK(quern_images_gather(images, NULL, count - 3, 3, QUERN_PIXEL_U8, got, &err));
    ck_assert_mem_eq(got, "\0\7\11", sizeof got);
    quern_images_close(images);
}
END_TEST

START_TEST(queries_allocate_nothing)
{
    const quern_basket basket = {(uint32_t[]){0, 1}, NULL, 2};
    quern_model *model;
    quern_ranker *ranker;
    quern_match best[3];
    uint32_t reasons[3];
    size_t count;
    float value;

    prepare();
    ASSERT_OK(quern_model_open(sample_paths[_i ? SAMPLE_BLEND : SAMPLE_MODEL], NULL, &model, &err));
    ASSERT_OK(quern_ranker_create(model, basket.count, &ranker, &err));
    faults_begin(FAULT_ALLOCATE, 0, false);
    bool failed = quern_rank_user(ranker, quern_id_of("u1"), NULL, 3, best, &count, &err) ||
                  quern_rank_basket(ranker, &basket, NULL, 3, best, &count, &err) ||
                  (_i && quern_explain_basket(model, &basket, best, count, reasons, &err)) ||
                  quern_model_predict(model, quern_id_of("u1"), quern_id_of("i2"), &value, &err);
    long allocations = faults_end().calls;
    ck_assert(!failed);
    ck_assert_int_eq(allocations, 0);
    quern_ranker_free(ranker);
    quern_model_close(model);
}
END_TEST

/* The parent has run threads and BLIS by then. */
START_TEST(a_forked_child_can_do_everything_again)
{
    int status = -1;

    prepare();
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) _exit(make_samples(NULL) != QUERN_OK);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, making_each_kind_of_file, 0, SAMPLES);
    tcase_add_loop_test(tests, using_each_kind_of_file, 0, SAMPLES);
    if (full_run()) tcase_add_test(tests, counts_and_offsets_may_pass_32_bits);
    tcase_add_loop_test(tests, queries_allocate_nothing, 0, 2);
    tcase_add_test(tests, a_forked_child_can_do_everything_again);
}
