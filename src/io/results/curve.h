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
    const char *models[MAX_COMPONENTS]; /* the label of each component's best */
    const char *rows_file;              /* or NULL */
    bool keeps_rows;                    /* those of its processes are in the file itself */
    FittedSet sets[MAX_COMPONENTS];     /* after curve_read_models */
    Pool pool;
} StoredCurve;

/* A results file of one target gives no components, and nothing else. Call curve_free in any case.
 */
bool curve_read(const char *path, StoredCurve *curve, Error *error);
void curve_free(StoredCurve *curve);

/* After that: fitted_set_read for each component. */
bool curve_read_models(const char *path, const char *choice, StoredCurve *curve, Error *error);

/* fitted_set_mark_inputs for those of its sets that were read. */
void curve_mark_inputs(const StoredCurve *curve, bool *needed);

static inline bool curve_is_stored(const StoredCurve *curve) {
    return curve->results.components.count > 0;
}
