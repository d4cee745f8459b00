/* The factors of a blend: the leading right singular vectors of its pairs.
 *
 * Unlike ALS's factors they are nested, so one run serves every smaller rank, and a user's vector
 * is a plain sum of item rows. */
#ifndef QUERN_SOLVERS_SPECTRAL_SPECTRAL_H
#define QUERN_SOLVERS_SPECTRAL_SPECTRAL_H

#include "solvers/neighbours/pairs.h"

/* Sets *out to [items][rank], for quern_free(). Columns are orthonormal and strongest first, or 0
 * beyond the rank of the pairs. `rank` is from 1 to QUERN_BLEND_RANK. The result does not depend on
 * the number of threads. */
quern_status quern_spectral_factors(const struct quern_pairs_matrix *pairs, uint32_t rank,
                                    uint64_t seed, const struct quern_job *job, float **out,
                                    quern_error *err);

#endif
