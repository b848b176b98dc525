#include "tests/fuzz/fuzz.h"

#include <sqlite3.h>
#include <unistd.h>

struct edit {
    uint8_t action, column[2], row, period, shift;
    int8_t amount;
};

// Each is given a table, a column, a value and a condition on the rows.
static const char *const actions[] = {
    "UPDATE OR IGNORE %1$s SET %2$s = %3$s WHERE %4$s",
    "UPDATE OR IGNORE %1$s SET %2$s = %2$s + %3$s WHERE %4$s",
    "UPDATE OR IGNORE %1$s SET %2$s = ~(%3$s) WHERE %4$s",
    "UPDATE OR IGNORE %1$s SET %2$s = nullif(%3$s, %3$s) WHERE %4$s",
    "UPDATE OR IGNORE %1$s SET %2$s = CAST(x'ff1b22' AS TEXT) || %2$s || %3$s WHERE %4$s",
    "UPDATE OR IGNORE %1$s SET %2$s = %3$s * 1e300 WHERE %4$s",
    "DELETE FROM %1$s WHERE %4$s -- %2$s %3$s",
    "ALTER TABLE %1$s RENAME COLUMN %2$s TO gone -- %3$s %4$s",
};

struct column {
    const char *table, *name;
};

static struct column *list_columns(struct arena *arena, sqlite3 *db) {
    struct column *columns = NULL;
    sqlite3_stmt *rows = NULL;
    REQUIRE(!sqlite3_prepare_v2(db,
                                "SELECT t.name, c.name FROM sqlite_master t, "
                                "pragma_table_info(t.name) c "
                                "WHERE t.type = 'table' AND t.name NOT LIKE 'ENUM%'",
                                -1, &rows, NULL));
    while (sqlite3_step(rows) == SQLITE_ROW) {
        struct column column = {arena_copy(arena, (const char *)sqlite3_column_text(rows, 0)),
                                arena_copy(arena, (const char *)sqlite3_column_text(rows, 1))};
        arrput(columns, column);
    }
    sqlite3_finalize(rows);
    return columns;
}

// Stands in for a row's number, which tables without rowids lack.
static void count_rows(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    (void)values;
    sqlite3_result_int(context, (*(int *)sqlite3_user_data(context))++);
}

// SQLite may refuse an edit, which then changes nothing.
static void apply(struct arena *arena, sqlite3 *db, const struct column *column, struct edit edit) {
    int row = 0;
    REQUIRE(!sqlite3_create_function(db, "row", 0, SQLITE_UTF8, &row, count_rows, NULL, NULL));
    const char *value = arena_printf(arena, "(%d << %d)", edit.amount, edit.shift % 64);
    const char *rows = arena_printf(arena, "(row() + %d) %% %d = 0", edit.row, edit.period + 1);
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    const char *sql = arena_printf(arena, actions[edit.action % COUNT_OF(actions)], column->table,
                                   column->name, value, rows);
    sqlite3_exec(db, sql, NULL, NULL, NULL);
}

static void copy_database(sqlite3 *from, sqlite3 *to) {
    sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
    REQUIRE(backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE);
    sqlite3_backup_finish(backup);
}

void fuzz_edit_database(const char *original, const char *path, const uint8_t *bytes,
                        size_t size_bytes) {
    static struct arena lasting;
    static struct column *columns;
    static sqlite3 *source;
    if (!source) {
        REQUIRE(!sqlite3_open_v2(original, &source, SQLITE_OPEN_READONLY, NULL));
        columns = list_columns(&lasting, source);
        REQUIRE(arrlen(columns) > 0);
    }
    unlink(path);
    sqlite3 *db = NULL;
    REQUIRE(!sqlite3_open(path, &db));
    REQUIRE(!sqlite3_exec(db, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY", NULL, NULL,
                          NULL));
    copy_database(source, db);
    struct arena arena = {0};
    struct edit edit;
    for (size_t at = 0; at + sizeof edit <= size_bytes; at += sizeof edit) {
        memcpy(&edit, bytes + at, sizeof edit);
        apply(&arena, db, &columns[(edit.column[0] << 8 | edit.column[1]) % arrlen(columns)], edit);
    }
    arena_release(&arena);
    REQUIRE(!sqlite3_close(db));
}
