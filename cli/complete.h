/* What the shell's Tab key offers. */
#pragma once

#include "arguments.h"

#include <lochan/lochan.h>

/* Whether a byte can be part of a name such as db.orders. */
bool is_name_byte(char byte);

/* Adds the keywords, namespaces and tables that start with `prefix`, and the columns that do of the
 * tables that `statement` names. They are sorted, and each is there once. */
void find_completions(lochan_catalog *catalog, const char *statement, const char *prefix,
                      string_list *out);
