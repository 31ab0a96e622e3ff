#include "base/text.h"

#include <string.h>
#include <wchar.h>
#include <wctype.h>

bool text_is_utf8(const char *text) {
    static const unsigned smallest[] = {0, 0x80, 0x800, 0x10000};
    for (const unsigned char *byte = (const unsigned char *)text; *byte;) {
        unsigned code = *byte++;
        if (code < 0x80)
            continue;
        if (code < 0xc0 || code >= 0xf8)
            return false;
        const int n_more = 1 + (code >= 0xe0) + (code >= 0xf0);
        code &= 0x3fU >> n_more;
        for (int i = 0; i < n_more; i++, byte++) {
            if ((*byte & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*byte & 0x3f);
        }
        if (code < smallest[n_more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            return false;
    }
    return true;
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
        hash = (hash ^ towlower(towupper(letter))) * 1099511628211U;
        text += length;
        left -= length;
    }
    uselocale(previous);
    return hash;
}
