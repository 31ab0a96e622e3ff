/* The results file of targets that were fitted together. /component/K is laid out as the root of
 * an ordinary file is, and the root has what is true of the whole curve. */
#pragma once

#include "io/results/file.h"
#include "predict/fitted_set.h"
#include "study/curve.h"
#include "study/facts.h"

/* Once every component is in the file: writes the root, and gives the file its name. An update's
 * provenance has only the command. */
bool curve_file_finish(WholeFile *file, const CurveResults *results, const Provenance *provenance,
                       Error *error);

typedef struct {
    JobFacts facts; /* best_model is -1 */
    CurveResults results;
    bool keeps_rows;                /* those of its processes are in the file itself */
    FittedSet sets[MAX_COMPONENTS]; /* after curve_read_models */
    Pool pool;
} StoredCurve;

/* A results file of one target gives no components, and nothing else. Call curve_free in any case.
 */
bool curve_read(const char *path, StoredCurve *curve, Error *error);
void curve_free(StoredCurve *curve);

/* curve_read and fitted_set_read in one, for a command that takes either kind of file. Component 0
 * of a curve gives the curve's facts, fills its sets, and leaves `stored` empty. */
bool curve_read_models(const char *path, int component, const char *choice, JobFacts *facts,
                       FittedSet *stored, StoredCurve *curve, Error *error);

/* fitted_set_mark_inputs for those of its sets that were read. */
void curve_mark_inputs(const StoredCurve *curve, bool *needed);

/* Always false, for a command that needs one target. */
bool curve_refuse(const char *path, int n_components, Error *error);

static inline bool curve_is_stored(const StoredCurve *curve) {
    return curve->results.components.count > 0;
}
