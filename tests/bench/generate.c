/* generate USERS ITEMS RATINGS SEED TRAIN TEST: writes about that many half-star ratings with a
 * low-rank signal under noise and long-tailed counts, a tenth of them to TEST. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANK = 32, ROW = RANK + 1 /* the bias comes last */ };

static double bell(void)
{
    return 2 * (drand48() + drand48() + drand48()) - 3;
}

static void draw_row(float *row)
{
    for (int f = 0; f < RANK; f++)
        row[f] = (float)(bell() * 0.55 / cbrt(f + 1));
    row[RANK] = (float)(0.4 * bell());
}

static double stars(const float *user, const float *item)
{
    float score = user[RANK] + item[RANK];
    for (int f = 0; f < RANK; f++)
        score += user[f] * item[f];
    return fmin(fmax(round(2 * (3.5 + (double)score + 0.75 * bell())) / 2, 0.5), 5);
}

/* One draw from each of `count` slices of a long-tailed distribution, so that none repeats. */
static void rate(long user, long count, const float *rows, long items, FILE *const files[2])
{
    float row[ROW];
    draw_row(row);
    long item = -1;
    for (long slice = 0; slice < count; slice++) {
        long drawn = (long)(pow(((double)slice + drand48()) / (double)count, 3) * (double)items);
        item = drawn > item ? drawn : item + 1;
        if (item >= items) return;
        (void)fprintf(files[drand48() < 0.1], "%ld %ld %g\n", user, item,
                      stars(row, rows + item * ROW));
    }
}

int main(int argc, char **argv)
{
    if (argc != 7) {
        (void)fputs("usage: generate USERS ITEMS RATINGS SEED TRAIN TEST\n", stderr);
        return 2;
    }
    long users = strtol(argv[1], NULL, 10);
    long items = strtol(argv[2], NULL, 10);
    double per_user = strtod(argv[3], NULL) / (double)users;
    srand48(strtol(argv[4], NULL, 10));
    FILE *const files[2] = {fopen(argv[5], "w"), fopen(argv[6], "w")};
    float *rows = calloc((size_t)items, ROW * sizeof *rows);
    if (!files[0] || !files[1] || !rows) {
        perror("generate");
        free(rows);
        return 1;
    }
    for (long item = 0; item < items; item++)
        draw_row(rows + item * ROW);
    /* The mean of exp(bell()) is sinh(1)^3. */
    for (long user = 0; user < users; user++)
        rate(user, lround(per_user * (0.2 + 0.8 * exp(bell()) / pow(sinh(1), 3))), rows, items,
             files);
    free(rows);
    return (fclose(files[0]) | fclose(files[1])) != 0;
}
