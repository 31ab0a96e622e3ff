/* Single values. The key decides the type, so quotes around a number change nothing. */
#include "io/config/keys.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

#define DIGITS "0123456789"

bool refuse_value(const ConfigReader *reader, Given given, const char *expected, ...) {
    char wanted[2 * HINT_SIZE], found[80];
    va_list arguments;
    va_start(arguments, expected);
    (void)vsnprintf(wanted, sizeof wanted, expected, arguments);
    va_end(arguments);
    const Node *node = given.node;
    if (node->kind == NODE_TEXT)
        (void)snprintf(found, sizeof found, "'%.60s'", node->text);
    else
        (void)snprintf(found, sizeof found, "%s %s", node->count ? "a" : "an empty",
                       node->kind == NODE_MAP ? "map" : "list");
    const char *word = given.key->zero_word;
    return BAD_NODE(node, reader->error, "%s must be %s%s%s%s, not %s", given.name,
                    given.key->takes_auto ? "auto or " : "", word ? word : "", word ? " or " : "",
                    wanted, found);
}

/* Reads the decimal number that `text` starts with, and returns the rest. NaN if there is none. */
static const char *scan_number(const char *text, double *value) {
    char *end = NULL;
    errno = 0;
    *value = strtod(text, &end);
    if (end == text || end > text + strspn(text, DIGITS "+-.eE") || (errno && *value == 0))
        *value = NAN;
    return end;
}

static double as_number(const char *text) {
    double value = 0;
    return *scan_number(text, &value) ? NAN : value;
}

/* Whether the number is in the key's range. A word that the key takes sets it. */
static bool is_allowed(Given given, double *value) {
    if (given.key->zero_word && strcasecmp(given.node->text, given.key->zero_word) == 0) {
        *value = 0;
        return true;
    }
    if (given.key->takes_auto && strcasecmp(given.node->text, "auto") == 0) {
        *value = AUTO;
        return true;
    }
    return *value >= given.key->min && *value <= given.key->max;
}

bool read_number(const ConfigReader *reader, Given given, double *value) {
    const Key *key = given.key;
    *value = as_number(given.node->text);
    if (key->why && *value < key->min)
        return refuse_value(reader, given, "at least %g (%s)", key->min, key->why);
    return is_allowed(given, value) ||
           refuse_value(reader, given, "a number from %g to %g", key->min, key->max);
}

static bool read_double(const ConfigReader *reader, Given given, void *field) {
    return read_number(reader, given, field);
}

void write_double(YamlWriter *writer, Held held) {
    const double value = *(const double *)held.field;
    if (value == 0 && held.key->zero_word)
        writer_word(writer, "%s", held.key->zero_word);
    else if (value == AUTO && held.key->takes_auto)
        writer_word(writer, "auto");
    else
        writer_number(writer, value);
}

const KeyType type_number = {read_double, write_double, .size = 0};

static bool read_integer(const ConfigReader *reader, Given given, void *field) {
    double value = as_number(given.node->text);
    if (!is_allowed(given, &value) || value != floor(value))
        return refuse_value(reader, given, "a whole number from %.0f to %.0f", given.key->min,
                            given.key->max);
    if (given.key->size == sizeof(int))
        *(int *)field = (int)value;
    else
        *(int64_t *)field = (int64_t)value;
    return true;
}

static void write_integer(YamlWriter *writer, Held held) {
    const double value =
        held.key->size == sizeof(int) ? *(const int *)held.field : *(const int64_t *)held.field;
    write_double(writer, (Held){held.key, &value, held.view});
}

const KeyType type_integer = {read_integer, write_integer, .size = 0};

/* A seed has more digits than a double holds. */
static bool read_seed(const ConfigReader *reader, Given given, void *field) {
    const char *text = given.node->text;
    errno = 0;
    *(uint64_t *)field = strtoull(text, NULL, 10);
    return (text[0] && !text[strspn(text, DIGITS)] && !errno) ||
           refuse_value(reader, given, "a whole number from 0 to %" PRIu64, UINT64_MAX);
}

static void write_seed(YamlWriter *writer, Held held) {
    writer_word(writer, "%" PRIu64, *(const uint64_t *)held.field);
}

const KeyType type_seed = {read_seed, write_seed, .size = 0};

/* Powers of 1024, as in SLURM. */
static const char byte_units[] = "KMGT";

static bool read_bytes(const ConfigReader *reader, Given given, void *field) {
    double value = 0;
    const char *rest = scan_number(given.node->text, &value);
    rest += strspn(rest, " ");
    for (int i = 0; byte_units[i]; i++)
        if (strncasecmp(rest, &byte_units[i], 1) == 0) {
            value = ldexp(value, 10 * (i + 1));
            rest += rest[1] == 'i' ? 2 : 1;
            break;
        }
    if (rest[0] && strcasecmp(rest, "B") != 0)
        value = NAN;
    if (!is_allowed(given, &value))
        return refuse_value(reader, given, "a size such as 500M or 2G");
    *(int64_t *)field = (int64_t)value;
    return true;
}

static void write_bytes(YamlWriter *writer, Held held) {
    int64_t count = *(const int64_t *)held.field;
    int unit = 0;
    for (; count && count % 1024 == 0 && byte_units[unit]; unit++)
        count /= 1024;
    if (unit)
        writer_word(writer, "%" PRId64 "%c", count, byte_units[unit - 1]);
    else
        write_integer(writer, held);
}

const KeyType type_bytes = {read_bytes, write_bytes, .size = 0};

/* [D-]HH:MM:SS, or NaN. "10:30" is refused: people read hours, and SLURM reads minutes. */
static double clock_seconds(const char *text) {
    static const struct {
        char end;
        double seconds, limit;
    } fields[] = {{'-', 86400, INFINITY}, {':', 3600, INFINITY}, {':', 60, 60}, {'\0', 1, 60}};
    double total = 0;
    for (size_t i = strchr(text, '-') ? 0 : 1; i < COUNT_OF(fields); i++) {
        const size_t n_digits = strspn(text, DIGITS);
        const double count = strtod(text, NULL);
        if (n_digits == 0 || text[n_digits] != fields[i].end || count >= fields[i].limit)
            return NAN;
        total += count * fields[i].seconds;
        text += n_digits + 1;
    }
    return total;
}

static bool read_seconds(const ConfigReader *reader, Given given, void *field) {
    const char *text = given.node->text;
    double *value = field;
    *value = strchr(text, ':') ? clock_seconds(text) : as_number(text);
    return is_allowed(given, value) ||
           refuse_value(reader, given, "%s seconds or HH:MM:SS",
                        given.key->min > 0 ? "a positive number of" : "a number of");
}

const KeyType type_seconds = {read_seconds, write_double, .size = 0};

static bool read_flag(const ConfigReader *reader, Given given, void *field) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(given.node->text, words[i]) == 0) {
            *(bool *)field = i % 2;
            return true;
        }
    return refuse_value(reader, given, "true or false");
}

static void write_flag(YamlWriter *writer, Held held) {
    writer_word(writer, "%s", *(const bool *)held.field ? "true" : "false");
}

const KeyType type_flag = {read_flag, write_flag, .size = 0};

static bool read_choice(const ConfigReader *reader, Given given, void *field) {
    Words words = {0};
    for (const char *word; (word = given.key->choice(words.count));) {
        if (strcasecmp(given.node->text, word) == 0) {
            *(int *)field = words.count;
            return true;
        }
        words.items[words.count++] = word;
    }
    const char *nearest = words_nearest(&words, given.node->text);
    char list[HINT_SIZE];
    if (nearest)
        return BAD_NODE(given.node, reader->error, "unknown %s '%.60s'; did you mean '%s'?",
                        given.name, given.node->text, nearest);
    return refuse_value(reader, given, "%s", words_join(&words, " or ", list));
}

static void write_choice(YamlWriter *writer, Held held) {
    writer_word(writer, "%s", held.key->choice(*(const int *)held.field));
}

const KeyType type_choice = {read_choice, write_choice, .size = 0};

static bool read_name(const ConfigReader *reader, Given given, void *field) {
    if (given.node->kind != NODE_TEXT)
        return refuse_value(reader, given, "a name");
    *(const char **)field = pool_printf(&reader->config->pool, "%s", given.node->text);
    return succeeded(pool_status(&reader->config->pool), reader->error);
}

static bool read_path(const ConfigReader *reader, Given given, const char *folder,
                      const char **path) {
    const char *text = given.node->text, *home = getenv("HOME");
    if (!text[0])
        return refuse_value(reader, given, "the name of a file");
    if (strncmp(text, "~/", 2) == 0 && home && home[0] == '/') {
        folder = home;
        text += 1 + strspn(text + 1, "/");
    }
    Pool *pool = &reader->config->pool;
    *path = folder && text[0] != '/' ? pool_printf(pool, "%s/%s", folder, text)
                                     : pool_printf(pool, "%s", text);
    return succeeded(pool_status(pool), reader->error);
}

static bool read_input_path(const ConfigReader *reader, Given given, void *field) {
    return read_path(reader, given, given.node->source->folder, field);
}

/* It stays relative, so that a stored config that is run elsewhere writes there. */
static bool read_output_path(const ConfigReader *reader, Given given, void *field) {
    return read_path(reader, given, NULL, field);
}

static void write_text(YamlWriter *writer, Held held) {
    writer_text(writer, *(const char *const *)held.field);
}

const KeyType type_name = {read_name, write_text, .size = sizeof(char *)};
const KeyType type_input_path = {read_input_path, write_text, .size = sizeof(char *)};
const KeyType type_output_path = {read_output_path, write_text, .size = sizeof(char *)};
