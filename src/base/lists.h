/* Arrays with their lengths. */
#pragma once

typedef struct {
    const char **items;
    int count;
} Names;

typedef struct {
    double *items;
    int count;
} Numbers;

typedef struct {
    int *items;
    int count;
} Sizes;
