/* One round of a design's stages, or of one model's examination: which tasks are ready, and the
 * order of merging. */
#pragma once

#include "stage/task.h"

/* Planned seconds, over all designs. */
typedef struct {
    double done, total;
} WorkDone;

typedef struct {
    int64_t n_tasks, window;
    int64_t next;     /* the first task not yet handed out or restored */
    int64_t n_merged; /* in an ordered stage these are the first ones */
    bool combining;   /* a task is out with the next outputs */
    bool *received;   /* [n_tasks] */
    Payload *waiting; /* [n_tasks] outputs ahead of their turn */
} StageProgress;

typedef enum { UNOPENED, OPEN, CLOSED } DesignPhase;

typedef struct {
    DesignState *state;
    WorkDone *work;
    StageSet asked; /* the stages of this round */
    DesignPhase phase;
    bool is_fitted; /* the ranking has its fits */
    StageProgress stages[STAGE_COUNT];
    StageSet complete;
    StageSet undecided; /* fallbacks that may yet prove needless */
    Pool pool;          /* while it is open */
} DesignProgress;

/* Those that come before the ranking. */
StageSet stages_of_design(void);

int64_t progress_tasks_due(const DesignProgress *self, Stage stage);

/* False if memory runs out. Closing frees all of the state but the factor and the context. */
bool progress_open(DesignProgress *self);
void progress_close(DesignProgress *self);

/* As the calls of study.h. */
bool progress_next(DesignProgress *self, StageSet among, bool for_group, Task *task);
bool progress_input(DesignProgress *self, Task task, Payload *input, Error *error);
bool progress_accept(DesignProgress *self, Task task, Payload *output, Error *error);
bool progress_restore(DesignProgress *self, Task task, Payload *output, int64_t *n_used,
                      Error *error);

bool progress_is_complete(const DesignProgress *self);

/* If nothing is missing but outputs that are saved late, gives them up for a digest. *n_used is how
 * many tasks that spares. */
bool progress_yield_to_digest(DesignProgress *self, int64_t *n_used);
