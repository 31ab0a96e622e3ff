#include "base/text.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

const char *text_for_shell(const char *text, Pool *pool) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,/:@%";
    if (*text && !text[strspn(text, plain)])
        return text;
    char *word = POOL_NEW(pool, char, 4 * (int64_t)strlen(text) + 3);
    if (!word)
        return NULL;
    char *end = stpcpy(word, "'");
    for (; *text; text++)
        end = stpcpy(end, *text == '\'' ? "'\\''" : (char[]){*text, '\0'});
    *end = '\'';
    return word;
}

Excerpt text_excerpt(const char *text) {
    Excerpt excerpt = {{0}};
    const size_t most = sizeof excerpt.text - sizeof "...";
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80) /* not inside a character */
        length--;
    for (size_t i = 0; i < length; i++)
        excerpt.text[i] = (unsigned char)text[i] < ' ' || text[i] == '\x7f' ? '?' : text[i];
    if (text[length])
        memcpy(excerpt.text + length, "...", sizeof "...");
    return excerpt;
}

/* Moves past the digits. 0 if there are none, and -1 if they are no line's number. */
static int64_t take_line_number(const char **at) {
    const size_t n_digits = strspn(*at, "0123456789");
    const int64_t number = n_digits > 0 && n_digits < 18 ? strtoll(*at, NULL, 10) : 0;
    *at += n_digits;
    return n_digits > 0 && number == 0 ? -1 : number;
}

bool text_read_lines(const char *text, LineRange *lines) {
    const int64_t first = take_line_number(&text);
    if (strncmp(text, "..", 2) != 0)
        return false;
    text += 2;
    *lines = (LineRange){first == 0 ? 1 : first, take_line_number(&text)};
    return !*text && first >= 0 && (lines->last == 0 || lines->last >= lines->first);
}

bool text_is_utf8(const char *text) {
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if ((intptr_t)decoder == -1)
        return false;
    char *next = (char *)text;
    size_t left = strlen(text);
    for (size_t before = SIZE_MAX; left > 0 && left < before;) {
        char decoded[256], *output = decoded;
        size_t room = sizeof decoded;
        before = left;
        (void)iconv(decoder, &next, &left, &output, &room); /* stops at a bad byte */
    }
    iconv_close(decoder);
    return left == 0;
}

locale_t text_locale(void) {
    return newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* FNV-1a over the case-folded characters. */
uint64_t text_folded_hash(const char *text, locale_t locale) {
    const locale_t previous = uselocale(locale);
    uint64_t hash = 14695981039346656037U;
    for (size_t left = strlen(text); left > 0;) {
        mbstate_t state = {0};
        wchar_t letter = 0;
        size_t length = mbrtowc(&letter, text, left, &state);
        if (length > left) {
            letter = (unsigned char)*text;
            length = 1;
        }
        const wint_t folded = towlower(towupper(letter));
        const bool sharp_s = folded == L'ß'; /* whose capital is SS */
        for (int i = 0; i <= sharp_s; i++)
            hash = (hash ^ (sharp_s ? 's' : folded)) * 1099511628211U;
        text += length;
        left -= length;
    }
    uselocale(previous);
    return hash;
}
