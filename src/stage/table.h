/* The stages, each after those that it waits for. A row names the StageType that one file of this
 * folder defines. Rows may be added anywhere, as checkpoints know a stage by its `id`. */
#pragma once

#define STAGE_TABLE(ROW)                                                                           \
    ROW(STAGE_FEATURES, features_stage)                                                            \
    ROW(STAGE_GRAM, gram_stage)                                                                    \
    ROW(STAGE_ROOT, root_stage)                                                                    \
    ROW(STAGE_FACTOR, factor_stage)                                                                \
    ROW(STAGE_TERMS, terms_stage)                                                                  \
    ROW(STAGE_ERRORS, errors_stage)                                                                \
    ROW(STAGE_FIT, fit_stage)                                                                      \
    ROW(STAGE_RESAMPLE, resample_stage)                                                            \
    ROW(STAGE_REFIT, refit_stage)                                                                  \
    ROW(STAGE_SCORE, score_stage)                                                                  \
    ROW(STAGE_HOLDOUT, holdout_stage)                                                              \
    ROW(STAGE_BASELINE, baseline_stage)                                                            \
    ROW(STAGE_FOLD, fold_stage)                                                                    \
    ROW(STAGE_LEAVE_OUT, leave_out_stage)                                                          \
    ROW(STAGE_CALIBRATE, calibrate_stage)                                                          \
    ROW(STAGE_GAPS, gaps_stage)                                                                    \
    ROW(STAGE_EFFECTS, effects_stage)                                                              \
    ROW(STAGE_OMIT, omit_stage)                                                                    \
    ROW(STAGE_SUFFICE, suffice_stage)                                                              \
    ROW(STAGE_STAND_IN, stand_in_stage)

#define STAGE_ENUMERATOR(stage, type) stage,
typedef enum { STAGE_TABLE(STAGE_ENUMERATOR) STAGE_COUNT } Stage;

typedef unsigned StageSet;
#define STAGE_BIT(stage) (1U << (stage))
enum {
    STAGES_TO_FIT = STAGE_BIT(STAGE_FIT + 1) - 1, /* all that the ranking waits for */
    ALL_STAGES = STAGE_BIT(STAGE_COUNT) - 1,
};
