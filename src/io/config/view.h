/* Which keys of a config are written. */
#pragma once

typedef enum {
    CONFIG_WHOLE,    /* every key, with absolute paths to the data: runnable from anywhere */
    CONFIG_IDENTITY, /* only what decides the computed numbers: no paths, resources or output */
} ConfigView;
