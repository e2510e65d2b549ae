/* Statements as they were written. Parsing looks at no catalog and no table. Each `at` points into
 * the text, for a caret. */
#pragma once

#include "engine/row_change.h"
#include "expr/parser.h"

/* db.t, or 'PATH' with perhaps more names after it. */
typedef struct {
    const char *path;
    lch_name_path parts;
    bool second_is_quoted; /* so it may be format.`PATH` */
    const char *at;
} lch_sql_name;

/* AS OF, or a bound of table_changes. With no `value` it is the current version. */
typedef struct {
    const lch_expr *value;
    bool is_time;
} lch_sql_moment;

typedef struct {
    const lch_expr **cells; /* row after row */
    size_t cell_count, width;
} lch_sql_values;

typedef struct {
    const char *name; /* NULL if given by position */
    const lch_expr *value;
} lch_sql_argument;

typedef struct {
    lch_sql_argument *items;
    size_t count;
} lch_sql_arguments;

typedef struct {
    enum {
        LCH_FROM_NOTHING,
        LCH_FROM_TABLE,
        LCH_FROM_VALUES,
        LCH_FROM_CSV,
        LCH_FROM_CHANGES,
        LCH_FROM_HUDI_QUERY,
        LCH_FROM_HUDI_CHANGES,
        LCH_FROM_QUERY /* only as the source of a MERGE */
    } kind;
    const char *at;
    lch_sql_name table;
    lch_sql_moment as_of;
    lch_sql_values values;
    lch_sql_arguments arguments;
    const struct lch_select *query;
    const char *alias;
    lch_name_path column_aliases;
} lch_from;

typedef struct {
    const lch_expr *value; /* NULL for a star */
    const char *alias;
    lch_name_path star; /* the names before it */
    const char *at;
} lch_select_item;

typedef struct {
    const lch_expr *value;
    bool descending, nulls_first;
} lch_order_item;

typedef struct lch_select {
    bool distinct;
    lch_select_item *items; /* none for a bare VALUES, which gives every column */
    size_t item_count;
    lch_from from;
    const lch_expr *where, *having;
    bool group_by_all;
    const lch_expr **groups;
    size_t group_count;
    lch_order_item *order;
    size_t order_count;
    int64_t limit, offset; /* a limit of -1 is none */
} lch_select;

/* An entry of PARTITIONED BY. */
typedef struct {
    lch_named_term term;
    const char *name;
    const char *at;
} lch_sql_partition;

typedef struct {
    lch_sql_partition *items;
    size_t count;
} lch_sql_partitioning;

typedef struct {
    bool replace, must_exist;
    lch_field columns;
    lch_sql_partitioning partitioning;
    const char *format, *location;
} lch_create;

typedef struct {
    const char *column;
    const lch_expr *value; /* NULL if the rows supply it */
    const char *at;
} lch_partition_value;

/* One PARTITION (...), and several. */
typedef struct {
    lch_partition_value *values;
    size_t count;
} lch_partition_clause;

typedef struct {
    lch_partition_clause *clauses;
    size_t count;
} lch_partition_list;

typedef struct {
    bool overwrite, dynamic, by_name;
    lch_name_path columns;
    lch_partition_value *partition;
    size_t partition_count;
} lch_insert;

/* DELETE, UPDATE, MERGE and OPTIMIZE. */
typedef struct {
    lch_where where; /* for MERGE, the ON */
    lch_assignment *assignments;
    size_t assignment_count;
    lch_from source;
    lch_merge_clause *clauses;
    size_t clause_count;
} lch_row_statement;

typedef struct {
    enum {
        LCH_CLAUSE_COLUMN,
        LCH_CLAUSE_PARTITION,
        LCH_CLAUSE_SET,
        LCH_CLAUSE_UNSET,
        LCH_CLAUSE_ORDER,
        LCH_CLAUSE_CREATE_REF,
        LCH_CLAUSE_DROP_REF,
        LCH_CLAUSE_CONSTRAINT
    } kind;
    lch_column_edit column;
    lch_partition_edit partition;
    lch_options properties;
    lch_named_sort_field *order;
    size_t order_count;
    lch_ref_request ref;
    lch_sql_moment ref_at;
    lch_constraint constraint; /* with no condition, it is dropped */
    bool if_exists;
} lch_alter_clause;

typedef struct {
    lch_alter_clause *clauses;
    size_t count;
    const char *at;
} lch_alteration;

typedef enum {
    LCH_SQL_EMPTY,
    LCH_SQL_SELECT,
    LCH_SQL_EXPLAIN,
    LCH_SQL_CREATE_NAMESPACE,
    LCH_SQL_DROP_NAMESPACE,
    LCH_SQL_DESCRIBE_NAMESPACE,
    LCH_SQL_USE,
    LCH_SQL_SHOW_NAMESPACES,
    LCH_SQL_SHOW_TABLES,
    LCH_SQL_SHOW_PARTITIONS,
    LCH_SQL_SHOW_PROPERTIES,
    LCH_SQL_SHOW_CREATE,
    LCH_SQL_DESCRIBE,
    LCH_SQL_DESCRIBE_HISTORY,
    LCH_SQL_CREATE_TABLE,
    LCH_SQL_DROP_TABLE,
    LCH_SQL_RENAME_TABLE,
    LCH_SQL_ALTER_TABLE,
    LCH_SQL_ADD_PARTITIONS,
    LCH_SQL_DROP_PARTITIONS,
    LCH_SQL_REPAIR,
    LCH_SQL_INSERT,
    LCH_SQL_DELETE,
    LCH_SQL_UPDATE,
    LCH_SQL_MERGE,
    LCH_SQL_RESTORE,
    LCH_SQL_OPTIMIZE,
    LCH_SQL_VACUUM,
    LCH_SQL_ADD_FILES
} lch_statement_kind;

typedef struct {
    lch_statement_kind kind;
    lch_sql_name name; /* of the table or the namespace */
    bool lenient;      /* IF EXISTS, IF NOT EXISTS */
    bool purge, cascade, extended, analyze;
    const char *pattern; /* SHOW ... LIKE, or the key of SHOW TBLPROPERTIES */
    lch_options properties;
    const lch_select *query;
    union {
        lch_create create;
        lch_sql_name new_name;
        lch_alteration alteration;
        lch_insert insert;
        lch_partition_list partitions;
        struct {
            bool adds, drops;
        } repair;
        lch_row_statement rows;
        lch_sql_moment restore_to;
        struct {
            int64_t retention_ms; /* -1 if not given */
            bool force, dry_run;
        } vacuum;
        lch_sql_arguments arguments;
    };
} lch_statement;

/* Takes one statement, and the semicolons around it. */
lochan_status lch_parse_statement(lch_parser *parser, lch_statement *out, lochan_error *err);

/* Each of these starts after the keyword that it is named for. */
typedef lochan_status lch_statement_parser(lch_parser *parser, lch_statement *out,
                                           lochan_error *err);
lch_statement_parser lch_parse_create, lch_parse_replace, lch_parse_drop, lch_parse_use,
    lch_parse_show, lch_parse_describe, lch_parse_alter, lch_parse_insert, lch_parse_delete,
    lch_parse_truncate, lch_parse_update, lch_parse_merge, lch_parse_restore, lch_parse_optimize,
    lch_parse_vacuum, lch_parse_call;

lch_statement_parser lch_parse_msck, lch_parse_repair;

/* ADD PARTITION, DROP PARTITION or RECOVER PARTITIONS, after the table's name. */
bool lch_peek_registration(const lch_parser *parser);
lch_statement_parser lch_parse_registration;
lch_statement_parser lch_parse_partition_list; /* from the word PARTITION on */
/* What follows "PARTITION (". */
lochan_status lch_parse_partition_values(lch_parser *parser, lch_partition_value **out,
                                         size_t *count, lochan_error *err);

bool lch_peek_query(const lch_parser *parser);
lochan_status lch_parse_query(lch_parser *parser, const lch_select **out, lochan_error *err);
lochan_status lch_parse_select_list(lch_parser *parser, lch_select *select, lochan_error *err);
lochan_status lch_parse_from(lch_parser *parser, bool may_be_query, lch_from *out,
                             lochan_error *err);
lochan_status lch_parse_partitioning(lch_parser *parser, lch_field *columns,
                                     lch_sql_partitioning *out, lochan_error *err);
lochan_status lch_parse_alter_clause(lch_parser *parser, lch_alteration *out, lochan_error *err);
lochan_status lch_parse_assignments(lch_parser *parser, lch_assignment **out, size_t *count,
                                    lochan_error *err);
lochan_status lch_parse_merge_clauses(lch_parser *parser, lch_row_statement *out,
                                      lochan_error *err);

/* Small pieces that several families share. */
lochan_status lch_parse_table_name(lch_parser *parser, lch_sql_name *out, lochan_error *err);
lochan_status lch_parse_name_path(lch_parser *parser, const char *what, lch_name_path *out,
                                  lochan_error *err);
lochan_status lch_parse_column_list(lch_parser *parser, lch_name_path *out, lochan_error *err);
lochan_status lch_parse_alias(lch_parser *parser, const char **out, lochan_error *err);
lochan_status lch_parse_direction(lch_parser *parser, bool *descending, bool *nulls_first,
                                  lochan_error *err);
lochan_status lch_parse_as_of(lch_parser *parser, lch_sql_moment *out, lochan_error *err);
lochan_status lch_parse_arguments(lch_parser *parser, lch_sql_arguments *out, lochan_error *err);
lochan_status lch_parse_term(lch_parser *parser, lch_named_term *out, lochan_error *err);
lochan_status lch_parse_property_key(lch_parser *parser, const char **out, lochan_error *err);
lochan_status lch_parse_properties(lch_parser *parser, bool with_values, lch_options *out,
                                   lochan_error *err);
/* An expression in parentheses, as it was written. */
lochan_status lch_parse_rule(lch_parser *parser, const char **out, lochan_error *err);
/* Any of NOT NULL, COMMENT and GENERATED ALWAYS AS, after a column's type. */
lochan_status lch_parse_column_options(lch_parser *parser, lch_field *column, lochan_error *err);
lochan_status lch_parse_duration(lch_parser *parser, int64_t *milliseconds, lochan_error *err);

#define LCH_CHECK_COMES_LATER                                                                      \
    "a CHECK constraint is added afterwards: use ALTER TABLE ... ADD CONSTRAINT name CHECK (...)"

/* Valid Spark SQL that Lochan does not run. */
typedef struct {
    const char *words, *message;
} lch_refusal;

/* Fails if the words of one of them are next. */
lochan_status lch_refuse(const lch_parser *parser, const lch_refusal *refusals, size_t count,
                         lochan_error *err);
/* The same for what may follow a column's type. */
lochan_status lch_refuse_column_extras(const lch_parser *parser, lochan_error *err);
