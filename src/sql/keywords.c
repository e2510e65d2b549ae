/* What a shell needs to know of SQL. */
#include "expr/parser.h"
#include "sql/sql.h"

const char *const *lch_sql_keywords(void) {
    // clang-format off
    static const char *const keywords[] = {
        "ADD", "AFTER", "ALL", "ALTER", "ALWAYS", "ANALYZE", "AND", "ARRAY", "AS", "ASC", "BETWEEN",
        "BIGINT", "BINARY", "BOOLEAN", "BRANCH", "BY", "CALL", "CASCADE", "CASE", "CAST", "CHECK",
        "COLUMN", "COLUMNS", "COMMENT", "CONSTRAINT", "CREATE", "DATE", "DAYS", "DECIMAL",
        "DEFAULT", "DELETE", "DESC", "DESCRIBE", "DISTINCT", "DOUBLE", "DROP", "DRY", "DYNAMIC",
        "ELSE", "END", "EXISTS", "EXPLAIN", "EXTENDED", "FALSE", "FIELD", "FIRST", "FLOAT", "FORCE",
        "FROM", "GENERATED", "GROUP", "HAVING", "HISTORY", "HOURS", "IF", "IN", "INSERT", "INT",
        "INTO", "IS", "LAST", "LIKE", "LIMIT", "LOCATION", "MAP", "MATCHED", "MERGE", "MSCK",
        "NAMESPACE", "NAMESPACES", "NOT", "NULL", "NULLS", "OF", "OFFSET", "ON", "OPTIMIZE", "OR",
        "ORDER", "ORDERED", "OVERWRITE", "PARTITION", "PARTITIONED", "PARTITIONS", "PURGE",
        "RENAME", "REPAIR", "REPLACE", "RESTORE", "RETAIN", "RUN", "SELECT", "SET", "SHOW",
        "SMALLINT", "SOURCE", "STRING", "STRUCT", "TABLE", "TABLES", "TAG", "TBLPROPERTIES", "THEN",
        "TIME", "TIMESTAMP", "TIMESTAMP_NTZ", "TINYINT", "TO", "TRUE", "TRUNCATE", "TYPE",
        "UNORDERED", "UNSET", "UPDATE", "USE", "USING", "UUID", "VACUUM", "VALUES", "VERSION",
        "WHEN", "WHERE", "WITH", "WRITE", NULL};
    // clang-format on
    return keywords;
}

bool lch_sql_is_complete(const char *text) {
    lch_parser parser;
    lch_parser_init(&parser, NULL, lch_span_of(text));
    bool complete = true;
    for (; parser.token.kind != LCH_TOKEN_END; lch_parser_advance(&parser)) {
        if (parser.token.kind == LCH_TOKEN_BROKEN)
            return false;
        complete = lch_peek(&parser, ";");
    }
    return complete;
}
