/* Configs as YAML text. */
#pragma once

#include "base/error.h"
#include "grid/config.h"

/* The targets of a job that may have several. Starts as {0}. */
typedef struct {
    int chosen;    /* the one to load */
    Names outputs; /* set by loading, if there are several: the results file of each */
    Pool pool;
} TargetList;

/* What the command line says about a job. */
typedef struct {
    const char *path;   /* a config; or with `target`, unless named *.yaml, a data file */
    const char *target; /* --target, or NULL */
    const char *inputs; /* --inputs a,b, or NULL */
    const char *exclude, *categories, *group_by, *sigma,
        *transform;      /* the options of those names, or NULL */
    const char *output;  /* -o, or NULL */
    Names settings;      /* each --set KEY=VALUE, in order */
    int64_t memory;      /* bytes that this node can give the job, or 0 if that is not known */
    TargetList *targets; /* or NULL for the first */
} JobRequest;

/* On failure the config is left empty. */
bool config_load(const JobRequest *request, Config *config, Error *error);

/* Reads what config_format wrote. `name` stands for the file in messages. */
bool config_parse(const char *text, const char *name, Config *config, Error *error);

/* Replaces the settings by those that config_format wrote, perhaps in an earlier version. Paths,
 * resources and output stay. */
bool config_adopt(Config *config, const char *text, Error *error);

/* Whether the file is a map with any of a config's keys, valid or not. */
bool config_is_in_file(const char *path);

typedef enum {
    CONFIG_WHOLE,    /* every key, with absolute paths to the data: runnable from anywhere */
    CONFIG_IDENTITY, /* only what decides the computed numbers: no paths, resources or output */
} ConfigView;

/* The text comes from the pool, and parses back to exactly the same values. A name or path
 * that is not UTF-8 is bad input. */
bool config_format(const Config *config, ConfigView view, Pool *pool, const char **text,
                   Error *error);

void config_free(Config *config);
