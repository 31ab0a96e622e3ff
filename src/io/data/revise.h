/* What the pilot changes in a job's rows, once they are loaded: wild rows leave, and the target is
 * transformed. Everything after that sees only the result. */
#pragma once

#include "grid/config.h"
#include "io/data/file_rows.h"

/* A file's rows with their survey. Both are NULL for a file that the job lacks. */
typedef struct {
    FileRows *rows;
    Survey *survey;
    const char *path;
} SurveyedRows;

/* Each leaves the surveys up to date, but not the dataset's description. */
bool revise_wild_rows(SurveyedRows train, Dataset *dataset, Error *error);

/* Resolves config->data.transform, and refuses a row that it cannot take. */
bool revise_target(SurveyedRows train, SurveyedRows test, Config *config, Dataset *dataset,
                   Error *error);

/* n mean(ln g'(t)), which takes an evidence to the target's own units. For the final rows. */
bool find_transform_evidence(const Config *config, Dataset *dataset, Error *error);
