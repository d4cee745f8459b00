/* Following a chain of ids that fall short one after another, without a pass over the log for each
 * link. The ids nearest their minimum get a list of their partners, as many as the memory allows.
 */
#include "ratings/builder/job.h"

#include "base/sizes.h"

enum { IDS_PER_REPORT = 1 << 16 };

struct side {
    uint64_t *counts;
    size_t ids;
    uint64_t least;
    uint64_t *starts; /* of each id's partners; one more closes the last */
    uint32_t *partners;
    uint32_t *fallen; /* ids that are short, and whose partners have yet to lose them */
    size_t fallen_count;
};

/* With a minimum of 1, an id falls only after all its partners have. */
static uint64_t list_length(const struct side *side, size_t id, uint64_t margin)
{
    const uint64_t count = side->counts[id];
    return side->least > 1 && count < quern_add(side->least, margin) ? count : 0;
}

static uint64_t total_length(const struct side *side, uint64_t margin)
{
    uint64_t total = 0;
    for (size_t id = 0; id < side->ids; id++)
        total += list_length(side, id, margin);
    return total;
}

/* How far above its minimum an id may be and still get a list; 0 if no lists fit. */
static uint64_t choose_margin(const struct side sides[2], uint64_t room)
{
    uint64_t margin = UINT32_MAX;
    while (margin > 0 && total_length(&sides[0], margin) + total_length(&sides[1], margin) > room)
        margin >>= margin > UINT16_MAX ? 16 : 2;
    return margin;
}

/* Leaves each start at the end of its list, which is filled backwards. */
static quern_status reserve_lists(struct side *side, uint64_t margin, quern_error *err)
{
    uint64_t end = 0;
    QUERN_CHECK(QUERN_NEW(side->starts, side->ids + 1, err));
    QUERN_CHECK(QUERN_NEW(side->fallen, side->ids, err));
    for (size_t id = 0; id < side->ids; id++) {
        side->starts[id] = end += list_length(side, id, margin);
        if (side->counts[id] > 0 && side->counts[id] < side->least)
            side->fallen[side->fallen_count++] = (uint32_t)id;
    }
    side->starts[side->ids] = end;
    return QUERN_NEW(side->partners, end, err);
}

static quern_status fill_lists(struct quern_job *job, struct side sides[2], uint64_t margin,
                               quern_error *err)
{
    const struct quern_log *log = job->log;
    struct quern_records *records = &job->benches[0].records;
    for (size_t s = 0; s < log->segment_count; s++) {
        QUERN_CHECK(quern_job_report(job, 0, "dropping rare ids", s, log->segment_count, err));
        QUERN_CHECK(quern_log_get(log, s, records, err));
        for (size_t k = 0; k < records->count; k++) {
            const uint64_t key = quern_record_at(records, k)->key;
            const uint32_t ids[2] = {quern_pair_id(key, QUERN_USERS),
                                     quern_pair_id(key, QUERN_ITEMS)};
            for (int own = 0; own < 2; own++)
                if (list_length(&sides[own], ids[own], margin) > 0)
                    sides[own].partners[--sides[own].starts[ids[own]]] = ids[1 - own];
        }
    }
    return QUERN_OK;
}

static void drop_one(struct side *own, struct side *other)
{
    const uint32_t id = own->fallen[--own->fallen_count];
    for (uint64_t k = own->starts[id]; k < own->starts[id + 1]; k++) {
        const uint32_t partner = own->partners[k];
        if (other->counts[partner] >= other->least && --other->counts[partner] < other->least)
            other->fallen[other->fallen_count++] = partner;
    }
}

quern_status quern_job_peel(struct quern_job *job, const uint64_t least[2], quern_error *err)
{
    struct side sides[2];
    quern_status st;
    for (int s = 0; s < 2; s++)
        sides[s] = (struct side){job->log->counts[s], job->log->ids[s], least[s]};
    const uint64_t margin = choose_margin(sides, job->options->memory / 8 / sizeof(uint32_t));
    if (margin == 0) return QUERN_OK;
    for (int s = 0; s < 2; s++)
        QUERN_TRY(reserve_lists(&sides[s], margin, err));
    QUERN_TRY(fill_lists(job, sides, margin, err));
    for (uint64_t dropped = 0; sides[0].fallen_count + sides[1].fallen_count > 0; dropped++) {
        if (dropped % IDS_PER_REPORT == 0)
            QUERN_TRY(quern_job_report(job, 0, "dropping rare ids", dropped, 0, err));
        const int own = sides[0].fallen_count > 0 ? 0 : 1;
        drop_one(&sides[own], &sides[1 - own]);
    }
done:
    for (int s = 0; s < 2; s++) {
        quern_free(sides[s].starts);
        quern_free(sides[s].partners);
        quern_free(sides[s].fallen);
    }
    return st;
}
