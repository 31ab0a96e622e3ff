/* Configs as YAML text. */
#pragma once

#include "io/config/targets.h"
#include "io/config/view.h"

/* What the command line says about a job. */
typedef struct {
    const char *path;   /* a config; or with `target`, unless named *.yaml, a data file */
    const char *target; /* --target, or NULL */
    const char *inputs; /* --inputs a,b, or NULL */
    const char *exclude, *categories, *group_by, *sigma, *missing, *lines,
        *transform;      /* the options of those names, or NULL */
    bool together;       /* --together */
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

/* The text comes from the pool, and parses back to exactly the same values. A name or path
 * that is not UTF-8 is bad input. */
bool config_format(const Config *config, ConfigView view, Pool *pool, const char **text,
                   Error *error);

void config_free(Config *config);
