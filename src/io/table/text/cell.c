/* Decimals of up to 19 digits with a modest exponent are converted here, exactly; strtod takes the
 * rest. The grammar is checked first, since strtod would also accept hexadecimal. */
#include "io/table/text/cell.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/date.h"
#include "base/numbers.h"
#include "rows/column.h"

enum { EXACT_DIGITS = 19, LONGEST_NUMBER = 1200, HUGE_EXPONENT = 100000 };

__extension__ typedef unsigned __int128 Wide;

static const char DIGITS[] = "0123456789";

/* significand x 10^exponent */
typedef struct {
    uint64_t significand; /* wraps past EXACT_DIGITS */
    int64_t n_digits, exponent;
} Decimal;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *skip_sign(const char *text, bool *negative) {
    const bool typeset = text[0] == '\xe2' && text[1] == '\x88' && text[2] == '\x92'; /* U+2212 */
    *negative = typeset || text[0] == '-';
    return typeset ? text + 3 : text + (*negative || text[0] == '+');
}

static const char *take_digits(const char *text, Decimal *decimal) {
    uint64_t significand = decimal->significand;
    while (decimal->n_digits == 0 && *text == '0')
        text++;
    const char *first = text;
    for (; is_digit(*text); text++)
        significand = 10 * significand + (uint64_t)(*text - '0');
    decimal->significand = significand;
    decimal->n_digits += text - first;
    return text;
}

/* Returns `text` if no exponent starts there. */
static const char *take_exponent(const char *text, Decimal *decimal) {
    if ((*text | 0x20) != 'e' && (*text | 0x20) != 'd')
        return text;
    const char *end = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!is_digit(*end))
        return text;
    int64_t exponent = 0;
    for (; is_digit(*end); end++)
        exponent = MIN(10 * exponent + (*end - '0'), HUGE_EXPONENT);
    decimal->exponent += text[1] == '-' ? -exponent : exponent;
    return end;
}

/* significand / 10^k, for k from 1 to 27, where 5^k still fits in 63 bits. The quotient keeps at
 * least 62 bits and the remainder sets the last of them, so the one rounding, to double, is right.
 */
static double divide_exactly(uint64_t significand, int k) {
    uint64_t divisor = 1;
    for (uint64_t power = 5, left = (uint64_t)k; left; left /= 2, power *= power)
        divisor *= left % 2 ? power : 1;
    const int shift = __builtin_clzll(significand) + 62 - __builtin_clzll(divisor);
    const Wide dividend = (Wide)significand << shift;
    const uint64_t quotient = (uint64_t)(dividend / divisor);
    const int64_t sticky = (int64_t)(quotient | ((Wide)quotient * divisor != dividend));
    const uint64_t scale_bits = (uint64_t)(DBL_MAX_EXP - 1 - shift - k) << (DBL_MANT_DIG - 1);
    double scale = 0;
    memcpy(&scale, &scale_bits, sizeof scale);
    return (double)sticky * scale;
}

static double convert_by_strtod(const char *text) {
    char plain[LONGEST_NUMBER + 1];
    int length = 0;
    for (; text[length]; length++) {
        const char c = text[length];
        plain[length] = c == ',' ? '.' : c == 'd' || c == 'D' ? 'e' : c;
    }
    plain[length] = '\0';
    return strtod(plain, NULL);
}

static double convert(Decimal decimal, const char *text) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (decimal.n_digits > EXACT_DIGITS)
        return convert_by_strtod(text);
    if (decimal.significand == 0 || decimal.exponent == 0)
        return (double)decimal.significand;
    /* Both operands are exact, so the one operation rounds correctly (Clinger 1990). */
    if (decimal.significand >> DBL_MANT_DIG == 0 && llabs(decimal.exponent) <= 22) {
        const double significand = (double)decimal.significand;
        return decimal.exponent < 0 ? significand / powers[-decimal.exponent]
                                    : significand * powers[decimal.exponent];
    }
    if (decimal.exponent < 0 && decimal.exponent >= -27)
        return divide_exactly(decimal.significand, (int)-decimal.exponent);
    return convert_by_strtod(text);
}

static bool is_grouped_by(const char *text, const char *separator) {
    const size_t length = strlen(separator);
    size_t n_digits = strspn(text, DIGITS), n_groups = 0;
    if (n_digits < 1 || n_digits > 3)
        return false;
    for (text += n_digits; strncmp(text, separator, length) == 0; n_groups++) {
        n_digits = strspn(text + length, DIGITS);
        if (n_digits != 2 && n_digits != 3) /* lakhs and crores come in twos */
            return false;
        text += length + n_digits;
    }
    if (*text == '.' || *text == ',')
        text += 1 + strspn(text + 1, DIGITS);
    return n_groups > 0 && n_digits == 3 && *text == '\0';
}

/* `field` is no plain number, and `text` is what follows its sign. */
static CellKind classify(const char *field, const char *text) {
    static const char *const missing[] = {"NA", "NaN", "N/A", "#N/A", "NULL", "#NULL!", "?"};
    static const char *const separators[] = {",", ".", " ", "'", "_", "\u00a0", "\u202f", "\u2019"};
    DateReading date;
    if (date_read(field, &date))
        return CELL_DATE;
    if (!field[strspn(field, "-")] || !field[strspn(field, "*")] || strcmp(field, ".") == 0)
        return CELL_DASH;
    if (is_digit(*text)) {
        for (size_t i = 0; i < COUNT_OF(separators); i++)
            if (is_grouped_by(text, separators[i]))
                return CELL_GROUPED;
        return CELL_WORD;
    }
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        if (strcasecmp(text, missing[i]) == 0)
            return CELL_MISSING;
    return strcasecmp(text, "inf") == 0 || strcasecmp(text, "infinity") == 0 ? CELL_HUGE
                                                                             : CELL_WORD;
}

Cell cell_read(const char *text) {
    if (*text == '\0')
        return (Cell){.value = NAN, .kind = CELL_EMPTY};
    bool negative = false;
    Decimal decimal = {0};
    const char *start = skip_sign(text, &negative), *mark = take_digits(start, &decimal);
    const bool has_mark = *mark == '.' || *mark == ',';
    const char *digits_end = has_mark ? take_digits(mark + 1, &decimal) : mark;
    const int64_t n_whole = mark - start, n_decimals = digits_end - mark - has_mark;
    decimal.exponent = -n_decimals;
    const char *end = take_exponent(digits_end, &decimal);
    if (*end || n_whole + n_decimals == 0 || (*mark == ',' && n_decimals == 0) ||
        end - start > LONGEST_NUMBER)
        return (Cell){.value = NAN, .kind = classify(text, start)};

    const double size = convert(decimal, start);
    if (size > MAX_CELL_VALUE)
        return (Cell){.value = NAN, .kind = CELL_HUGE};
    return (Cell){
        .value = negative ? -size : size,
        .kind = CELL_NUMBER,
        .mark = has_mark ? *mark : 0,
        .doubtful =
            n_decimals == 3 && end == digits_end && n_whole >= 1 && n_whole <= 3 && *start != '0',
        .integer = end == mark,
        .padded = *start == '0' && n_whole > 1,
    };
}

/* Moves past a number with a decimal point, if one starts there. */
static bool skip_decimal(const char **at) {
    bool negative = false;
    Decimal decimal = {0};
    const char *mark = take_digits(skip_sign(*at, &negative), &decimal);
    if (*mark != '.' || !is_digit(mark[1]))
        return false;
    *at = take_exponent(take_digits(mark + 1, &decimal), &decimal);
    return true;
}

const char *cell_why_tangled(const char *text) {
    const char *inside = text + strspn(text, "([");
    if (inside > text && is_digit(inside[*inside == '-']) && !strpbrk(text, ")]"))
        return "opens a list of numbers in brackets; remove the brackets, so that each number has "
               "a column";
    if (skip_decimal(&text) && *text == '-' && skip_decimal(&text))
        return "seems to be numbers that run together, as in columns of fixed width; put a space "
               "between them";
    return NULL;
}
