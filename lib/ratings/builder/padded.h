/* The way into a builder for the library's own parsers. */
#ifndef QUERN_RATINGS_BUILDER_PADDED_H
#define QUERN_RATINGS_BUILDER_PADDED_H

#include <quern/builder.h>

/* As quern_builder_add_rows(), for rows whose values are known to be finite, and whose ids are
 * known not to be too long and to have 8 bytes that may be read from their start. */
quern_status quern_builder_add_padded(quern_builder *builder, unsigned lane, uint64_t ordinal,
                                      const quern_builder_rows *rows, quern_error *err);

#endif
