#include "sqlite/row_json.h"

#include "base/json_text.h"

void row_json_add_member_start(Buffer *sql, Slice key, char opener)
{
    Buffer text = {0};
    buffer_add_char(&text, opener);
    json_add_string(&text, key);
    buffer_add_char(&text, ':');
    buffer_add_quoted(sql, buffer_slice(&text), '\'');
    buffer_free(&text);
}

/* An @ stands for the column. */
static void add_value_json(Buffer *sql, const RowJson *row, Slice column)
{
    static const char escaped_text[] =
        "CASE WHEN instr(@, char(0)) OR @ GLOB char(42, 91, 1, 45, 8, 11, 12, 14, 45, 31, 93, 42) "
        "THEN '{\"text_hex\":\"' || hex(@) || '\"}'"
        " ELSE '\"' || replace(replace(replace(replace(replace(@, '\\', '\\\\'), '\"', '\\\"'), "
        "char(10), '\\n'), char(13), '\\r'), char(9), '\\t') || '\"' END";
    /* json_object() rounds a real. quote() does too, rarely, where SQLite's own parser reads 15
     * digits back wrong. Far from 1, printf() needs spare digits to get 17 right. */
    static const char real[] =
        " WHEN 'real' THEN replace(CASE WHEN CAST(printf('%.12g', @) AS REAL) = @ THEN quote(@)"
        " WHEN abs(@) BETWEEN 1e-20 AND 1e20 THEN printf('%!.17g', @)"
        " ELSE printf('%!.20e', @) END, 'Inf', '9e999')";
    /* A log row past SQLite's limit of 1,000,000,000 bytes would fail the application's write. */
    static const char start[] =
        "CASE CASE WHEN length(@) > 100000000 THEN 'large' ELSE typeof(@) END"
        " WHEN 'null' THEN 'null'"
        " WHEN 'large' THEN '{\"too_large\":' || length(@) || '}'"
        " WHEN 'blob' THEN '{\"hex\":\"' || hex(@) || '\"}' WHEN 'text' THEN ";
    const char *const parts[] = {start, row->uses_json_quote ? "json_quote(@ || '')" : escaped_text,
                                 real, " ELSE quote(@) END"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const char *at = parts[i]; *at; at++) {
            if (*at != '@') {
                buffer_add_char(sql, *at);
                continue;
            }
            buffer_add(sql, row->prefix);
            buffer_add_quoted(sql, column, '"');
        }
}

void row_json_add(Buffer *sql, const RowJson *row)
{
    /* In groups, because an expression may nest only 1,000 deep. */
    enum {
        GROUP = 50
    };
    buffer_add_char(sql, '(');
    for (size_t i = 0; i < row->table->column_count; i++) {
        buffer_add(sql, i == 0 ? "" : i % GROUP ? "\n    || " : ")\n    || (");
        row_json_add_member_start(sql, row->keys ? row->keys[i] : row->table->columns[i].name,
                                  i ? ',' : '{');
        buffer_add(sql, " || ");
        add_value_json(sql, row, row->table->columns[i].name);
    }
    buffer_add(sql, ") || '}'");
}
