/* Values as HTML. Whatever comes from a table or a user passes through lch_html_text. */
#pragma once

#include "base/buffer.h"

/* Safe in an element and in a quoted attribute. Long text is cut, and bytes that are not UTF-8
 * and control characters become U+FFFD. */
void lch_html_text(lch_buffer *out, const char *text);

/* "1,234 files". The noun may be NULL. */
void lch_html_count(lch_buffer *out, int64_t count, const char *noun);

/* "12.5%". Only nothing is 0%, and only all is 100%. */
void lch_html_share(lch_buffer *out, int64_t part, int64_t whole);

/* A share of 1 as a CSS percentage. */
void lch_html_length(lch_buffer *out, const char *property, double share);
