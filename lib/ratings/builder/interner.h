/* Numbering ids as they first appear, from many threads at once. The numbers depend on timing, so
 * nothing in a file may depend on them. */
#ifndef QUERN_RATINGS_BUILDER_INTERNER_H
#define QUERN_RATINGS_BUILDER_INTERNER_H

#include <quern/core.h>

enum { QUERN_INTERN_BATCH = 512 };

struct quern_interner;

/* Free *out after a failure too. */
quern_status quern_interner_create(quern_side side, struct quern_interner **out, quern_error *err);
void quern_interner_free(struct quern_interner *interner);

/* Numbers up to QUERN_INTERN_BATCH ids, none longer than QUERN_ID_MAX_LENGTH. If they are `padded`,
 * 8 bytes may be read from the start of each. */
quern_status quern_intern(struct quern_interner *interner, const quern_id *ids, size_t count,
                          bool padded, uint32_t *numbers, quern_error *err);

/* Ends the numbering, and returns the ids by number. They last as long as the interner. */
const quern_id *quern_interner_finish(struct quern_interner *interner);

#endif
