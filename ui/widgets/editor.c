#include "ui/widgets/editor.h"

#include "base/text.h"

static size_t before_cursor(const Editor *editor)
{
    return editor->cursor ? utf8_floor(buffer_slice(&editor->text), editor->cursor - 1) : 0;
}

static size_t after_cursor(const Editor *editor)
{
    Slice rest = slice_from(buffer_slice(&editor->text), editor->cursor);
    size_t length = rest.length ? utf8_decode(rest, &(uint32_t){0}) : 0;
    return editor->cursor + (rest.length ? MAX(length, 1) : 0);
}

static size_t word_start(const Editor *editor)
{
    size_t at = editor->cursor;
    while (at && editor->text.data[at - 1] == ' ')
        at--;
    while (at && editor->text.data[at - 1] != ' ')
        at--;
    return at;
}

static void replace(Editor *editor, size_t from, size_t to, Slice text)
{
    Buffer edited = {0};
    buffer_add_slice(&edited, slice_head(buffer_slice(&editor->text), from));
    buffer_add_slice(&edited, text);
    editor->cursor = edited.length;
    buffer_add_slice(&edited, slice_from(buffer_slice(&editor->text), to));
    buffer_free(&editor->text);
    editor->text = edited;
}

void editor_insert(Editor *editor, Slice text)
{
    replace(editor, editor->cursor, editor->cursor, text);
}

static bool step_in_history(Editor *editor, bool back)
{
    const StringList *history = editor->history;
    if (!history || editor->steps_back == (back ? history->count : 0))
        return history != NULL;
    if (!editor->steps_back)
        replace_string(&editor->draft, xstrdup(buffer_string(&editor->text)));
    editor->steps_back = back ? editor->steps_back + 1 : editor->steps_back - 1;
    replace(editor, 0, editor->text.length,
            slice_of(editor->steps_back ? history->items[history->count - editor->steps_back]
                                        : editor->draft));
    return true;
}

static bool move_cursor(Editor *editor, int key)
{
    if (key == PRESS_LEFT || key == CONTROL('B'))
        editor->cursor = before_cursor(editor);
    else if (key == PRESS_RIGHT || key == CONTROL('F'))
        editor->cursor = after_cursor(editor);
    else if (key == PRESS_HOME || key == CONTROL('A'))
        editor->cursor = 0;
    else if (key == PRESS_END || key == CONTROL('E'))
        editor->cursor = editor->text.length;
    else
        return false;
    return true;
}

static bool delete_text(Editor *editor, int key)
{
    size_t from = editor->cursor;
    size_t to = editor->cursor;
    if (key == PRESS_BACKSPACE)
        from = before_cursor(editor);
    else if (key == CONTROL('W'))
        from = word_start(editor);
    else if (key == CONTROL('U'))
        from = 0;
    else if (key == PRESS_DELETE || key == CONTROL('D'))
        to = after_cursor(editor);
    else if (key == CONTROL('K'))
        to = editor->text.length;
    else
        return false;
    replace(editor, from, to, slice_of(""));
    return true;
}

bool editor_press(Editor *editor, int key)
{
    if (key == PRESS_UP || key == CONTROL('P') || key == PRESS_DOWN || key == CONTROL('N'))
        return step_in_history(editor, key == PRESS_UP || key == CONTROL('P'));
    if (move_cursor(editor, key) || delete_text(editor, key))
        return true;
    if (key < ' ' || key >= PRESS_UP)
        return false;
    Buffer character = {0};
    utf8_encode(&character, (uint32_t)key);
    editor_insert(editor, buffer_slice(&character));
    buffer_free(&character);
    return true;
}

void editor_remember(StringList *history, const char *text)
{
    if (history && *text && !(history->count && strcmp(ARRAY_LAST(*history), text) == 0))
        string_list_add(history, xstrdup(text));
}

int editor_render(const Editor *editor, Line *line)
{
    enum {
        LONGEST_CHARACTER = 4
    };
    int room = MAX(line->limit - line->width - 2, 1);
    Slice before = slice_head(buffer_slice(&editor->text), editor->cursor);
    size_t start = editor->cursor - MIN(editor->cursor, (size_t)room * LONGEST_CHARACTER);
    before = slice_from(before, utf8_floor(before, start));
    while (text_width(before, room + 1) > room)
        before = slice_from(before, text_fit(before, 1, false));
    if (before.length < editor->cursor)
        line_add(line, STYLE_QUIET, "…");
    line_add_data(line, STYLE_PLAIN, before);
    int column = line->width;
    line_add_data(line, STYLE_PLAIN, slice_from(buffer_slice(&editor->text), editor->cursor));
    return column;
}

void editor_free(Editor *editor)
{
    buffer_free(&editor->text);
    free(editor->draft);
    *editor = (Editor){0};
}
