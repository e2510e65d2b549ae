#include "column/reserved.h"

bool lch_is_reserved_word(lch_span word) {
    static const char *const reserved[] = {
        "AND",      "AS",   "BETWEEN", "CASE", "CURRENT_DATE", "CURRENT_TIMESTAMP",
        "DISTINCT", "ELSE", "FALSE",   "FROM", "HAVING",       "IN",
        "IS",       "LIKE", "NOT",     "NULL", "OR",           "SELECT",
        "THEN",     "TRUE", "WHEN",    "WHERE"};
    for (size_t i = 0; i < LCH_COUNT(reserved); i++)
        if (lch_span_is(word, reserved[i]))
            return true;
    return false;
}
