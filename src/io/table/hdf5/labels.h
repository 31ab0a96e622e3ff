/* Cells of an HDF5 file that are categories or dates. */
#pragma once

#include <hdf5.h>

#include "io/table/format.h"

/* Reads these rows of a dataset of strings, which `space` has selected, as the column's kind. */
bool labels_read_strings(Table *table, TableColumn *column, hid_t dataset, hid_t space, Span rows,
                         double *values, Error *error);

typedef struct {
    double value;
    char *name;
} EnumMember;

typedef struct {
    EnumMember *items; /* by value; NULL if the type is no enum */
    int count;
} EnumMembers;

/* Into the table's pool. Leaves `members` alone unless the type is an enum. */
bool labels_read_members(Table *table, hid_t type, EnumMembers *members, Error *error);

/* Turns numbers into level codes. Those of an enum stand for its names, and one that has no name is
 * missing. */
bool labels_code_numbers(Table *table, TableColumn *column, const EnumMembers *members,
                         bool are_dates, double *values, int64_t count, Error *error);

/* Turns numbers such as 20241231 into dates. */
bool labels_read_stamps(const Table *table, const TableColumn *column, double *values,
                        int64_t count, Error *error);
