#include "io/table/hdf5/coding.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

enum { MOST_MISSING_VALUES = 1000 };

static const double DEFAULT_REAL_FILL = 0x1.ep122; /* 9.97e36 */
static const double NOT_A_TIME = -0x1p63;          /* NumPy's */

/* The attribute, and how many values it has; or negative. */
static hid_t open_attribute(hid_t object, const char *name, int64_t *count) {
    const hid_t attribute = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
    const hid_t space = H5Aget_space(attribute);
    *count = MAX(0, H5Sget_simple_extent_npoints(space));
    H5Sclose(space);
    return attribute;
}

AttributeText attribute_text(hid_t object, const char *name) {
    int64_t count = 0;
    const hid_t attribute = open_attribute(object, name, &count), type = H5Aget_type(attribute);
    AttributeText found = {""};
    char *allocated = NULL;
    if (count == 1 && H5Tget_class(type) == H5T_STRING && H5Tget_size(type) < sizeof found.text &&
        H5Aread(attribute, type, H5Tis_variable_str(type) > 0 ? (void *)&allocated : found.text) <
            0)
        *found.text = '\0';
    if (allocated)
        (void)snprintf(found.text, sizeof found.text, "%s", allocated);
    H5free_memory(allocated);
    H5Tclose(type);
    H5Aclose(attribute);
    return found;
}

bool attribute_starts_with(hid_t object, const char *name, const char *start) {
    return strncasecmp(attribute_text(object, name).text, start, strlen(start)) == 0;
}

/* Returns how many numbers it read: none if there are more than `most`. */
static int read_numbers(hid_t dataset, const char *name, int most, double *values) {
    int64_t count = 0;
    const hid_t attribute = open_attribute(dataset, name, &count);
    const bool found =
        count > 0 && count <= most && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    H5Aclose(attribute);
    return found ? (int)count : 0;
}

int coding_first_dimension(hid_t dataset) {
    double numbers[H5S_MAX_RANK];
    const bool found = read_numbers(dataset, "_Netcdf4Coordinates", H5S_MAX_RANK, numbers) ||
                       read_numbers(dataset, "_Netcdf4Dimid", 1, numbers);
    return found && numbers[0] >= 0 && numbers[0] < INT32_MAX ? (int)numbers[0] : -1;
}

bool coding_is_time(hid_t dataset) {
    const AttributeText units = attribute_text(dataset, "units");
    const char *since = strcasestr(units.text, " since ");
    if (!since)
        return false;
    since += strlen(" since");
    since += strspn(since, " -");
    const size_t n_digits = strspn(since, "0123456789");
    return n_digits > 0 && since[n_digits] == '-'; /* not "days since planting" or "since 1990" */
}

bool coding_read_time(hid_t dataset, const char *path, const char *name, Coding *coding,
                      Error *error) {
    const AttributeText units = attribute_text(dataset, "units");
    const AttributeText calendar = attribute_text(dataset, "calendar");
    const bool is_proleptic = strcasecmp(calendar.text, "proleptic_gregorian") == 0;
    if (*calendar.text && !is_proleptic && strcasecmp(calendar.text, "standard") != 0 &&
        strcasecmp(calendar.text, "gregorian") != 0)
        return BAD_INPUT(error,
                         "%s: '%s' is in the calendar '%s', and only the standard one is read; "
                         "convert it, as xarray's convert_calendar does, or use --exclude",
                         path, name, text_excerpt(calendar.text).text);
    coding->is_time = date_read_units(units.text, is_proleptic, &coding->time);
    return coding->is_time ||
           BAD_INPUT(error,
                     "%s: '%s' has the units '%s', but a time must count days, or a shorter unit, "
                     "since a valid date; convert it, or use --exclude",
                     path, name, text_excerpt(units.text).text);
}

typedef struct {
    bool is_real, is_signed;
    int bits;
} NumberFormat;

static bool is_netcdf(hid_t dataset) {
    return H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
           H5Aexists(dataset, "_Netcdf4Dimid") > 0 || H5Aexists(dataset, "_Netcdf4Coordinates") > 0;
}

/* netCDF's default fill value, which marks cells that were never written; NaN if none applies. For
 * integers it could be real data, so it applies only if the dataset declares it, or if the file is
 * netCDF and the type is wider than a byte. */
static double default_fill(hid_t dataset, NumberFormat type) {
    if (type.is_real)
        return DEFAULT_REAL_FILL;
    const double fill = type.is_signed ? 1 - ldexp(1, type.bits - 1) : ldexp(1, type.bits) - 1;
    const hid_t creation = H5Dget_create_plist(dataset);
    double own = 0;
    const bool is_filled = H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &own) >= 0 && own == fill;
    H5Pclose(creation);
    return is_filled || (type.bits > 8 && is_netcdf(dataset)) ? fill : NAN;
}

/* An attribute's number as the dataset would hold it, or `otherwise` if it could not. */
static double as_stored(const Coding *coding, NumberFormat type, double value, double otherwise) {
    if (type.is_real)
        return type.bits == 32 && fabs(value) < 0x1p127 ? (float)value : value;
    return value != floor(value) ? otherwise : value < 0 ? value + coding->wrap : value;
}

bool coding_read(hid_t dataset, Pool *pool, Coding *coding, Error *error) {
    const hid_t id = H5Dget_type(dataset);
    const bool is_integer = H5Tget_class(id) == H5T_INTEGER;
    const NumberFormat type = {!is_integer, is_integer && H5Tget_sign(id) == H5T_SGN_2,
                               8 * (int)H5Tget_size(id)};
    H5Tclose(id);
    *coding = (Coding){.valid = {-INFINITY, INFINITY}, .scale = 1};
    if (is_integer && type.bits == 64)
        coding->storage = type.is_signed ? STORED_AS_INT64 : STORED_AS_UINT64;
    if (type.is_signed && attribute_starts_with(dataset, "_Unsigned", "true"))
        coding->wrap = ldexp(1, type.bits);
    read_numbers(dataset, "scale_factor", 1, &coding->scale);
    read_numbers(dataset, "add_offset", 1, &coding->offset);
    if (read_numbers(dataset, "valid_range", 2, coding->valid) != 2) {
        coding->valid[0] = -INFINITY;
        read_numbers(dataset, "valid_min", 1, &coding->valid[0]);
        read_numbers(dataset, "valid_max", 1, &coding->valid[1]);
    }
    coding->valid[0] = as_stored(coding, type, coding->valid[0], -INFINITY);
    coding->valid[1] = as_stored(coding, type, coding->valid[1], INFINITY);

    double missing[1 + MOST_MISSING_VALUES] = {coding->wrap ? NAN : default_fill(dataset, type)};
    read_numbers(dataset, "_FillValue", 1, missing);
    const int count = 1 + read_numbers(dataset, "missing_value", MOST_MISSING_VALUES, missing + 1);
    coding->missing = (Numbers){POOL_NEW(pool, double, count), count};
    TRY(succeeded(pool_status(pool), error));
    for (int i = 0; i < count; i++)
        coding->missing.items[i] = as_stored(coding, type, missing[i], NAN);
    return true;
}

/* Turns the bits of an integer into its value. False if that had to be rounded. */
static bool convert_integer(Storage storage, double *value) {
    uint64_t bits = 0;
    memcpy(&bits, value, sizeof bits);
    const bool negative = storage == STORED_AS_INT64 && bits >> 63;
    const uint64_t size = negative ? -bits : bits;
    *value = negative ? -(double)size : (double)size;
    return size == 0 || size >> __builtin_ctzll(size) >> 53 == 0;
}

static bool is_missing(const Coding *coding, double value) {
    bool missing = value < coding->valid[0] || value > coding->valid[1];
    for (int i = 0; i < coding->missing.count; i++)
        missing |= value == coding->missing.items[i];
    return missing;
}

/* Nearly every dataset is plain reals, which need only this loop. */
static bool apply_to_plain_reals(const Coding *coding, double *values, int64_t count) {
    const bool is_plain = coding->storage == STORED_AS_REAL && !coding->is_time &&
                          coding->wrap == 0 && coding->missing.count == 1 &&
                          isinf(coding->valid[0]) && isinf(coding->valid[1]) &&
                          coding->scale == 1 && coding->offset == 0;
    const double fill = coding->missing.items[0];
    for (int64_t i = 0; is_plain && i < count; i++)
        values[i] = values[i] == fill ? NAN : values[i];
    return is_plain;
}

int64_t coding_apply(const Coding *coding, double *values, int64_t count) {
    if (apply_to_plain_reals(coding, values, count))
        return count;
    const Storage storage =
        coding->storage == STORED_AS_INT64 && coding->wrap ? STORED_AS_UINT64 : coding->storage;
    for (int64_t i = 0; i < count; i++) {
        const bool exact = storage == STORED_AS_REAL || convert_integer(storage, &values[i]);
        values[i] += values[i] < 0 ? coding->wrap : 0;
        if (is_missing(coding, values[i]) || (coding->is_time && values[i] == NOT_A_TIME))
            values[i] = NAN;
        else if (coding->is_time) /* a count of nanoseconds may be rounded */
            values[i] = date_of_steps(&coding->time, values[i] * coding->scale + coding->offset);
        else if (exact)
            values[i] = values[i] * coding->scale + coding->offset;
        else
            return i;
    }
    return count;
}
