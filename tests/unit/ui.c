/* The parts of the viewer that need no terminal. */
#include "tests/support/unit.h"

#include "base/text.h"
#include "ui/widgets/editor.h"
#include "ui/widgets/list.h"
#include "ui/widgets/prose.h"

#include <locale.h>

static void assert_line(Line *line, const char *expected)
{
    Buffer text = {0};
    for (size_t i = 0; i < line->cells.count; i++)
        utf8_encode(&text, (uint32_t)line->cells.items[i].character);
    line_free(line);
    assert_built(&text, expected);
}

static void a_line_is_cut_between_characters(void **state)
{
    Line line = line_start(6);
    line_add_data(&line, STYLE_PLAIN, slice_of("a漢字漢字"));
    assert_true(line.is_cut);
    assert_line(&line, "a漢字…");
}

static void no_data_reaches_a_line_as_a_control_character(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char bytes[12];
        EACH (i, bytes)
            bytes[i] = (char)random_below(&seed, 256);
        Line line = line_start((int)random_below(&seed, 40));
        line_add_data(&line, STYLE_PLAIN, (Slice){bytes, sizeof bytes});
        assert_true(line.width <= line.limit);
        for (size_t i = 0; i < line.cells.count; i++) {
            wchar_t character = line.cells.items[i].character;
            assert_true(character >= ' ' && (character < 0x7f || character > 0x9f));
        }
        line_free(&line);
    }
}

static void the_editor_goes_by_characters_words_and_history(void **state)
{
    StringList history = {0};
    editor_remember(&history, "earlier");
    Editor editor = {.history = &history};
    editor_insert(&editor, slice_of("one twö x"));
    static const int keys[] = {CONTROL('W'), PRESS_LEFT, PRESS_BACKSPACE,
                               'o',          PRESS_HOME, PRESS_DELETE};
    EACH (i, keys)
        assert_true(editor_press(&editor, keys[i]));
    assert_slice(buffer_slice(&editor.text), "ne two ");
    editor_press(&editor, PRESS_UP);
    assert_slice(buffer_slice(&editor.text), "earlier");
    editor_press(&editor, PRESS_DOWN);
    assert_slice(buffer_slice(&editor.text), "ne two ");
    editor_free(&editor);
    string_list_free(&history);
}

static void render_number(List *list, size_t row, Line *line)
{
    line_add(line, STYLE_PLAIN, "row %zu.", row);
}

static void a_list_stops_at_its_ends_and_a_search_goes_round(void **state)
{
    List list = {render_number, .count = 30, .has_cursor = true,
                 .area = {.height = 10, .width = 20}};
    list_move(&list, ACTION_UP);
    assert_int_equal(list.selected, 0);
    list_move(&list, ACTION_LAST);
    list_move(&list, ACTION_PAGE_DOWN);
    assert_int_equal(list.selected, 29);
    assert_true(list_find(&list, "row 3.", false));
    assert_int_equal(list.selected, 3);
    assert_false(list_find(&list, "row 30.", true));
    assert_false(list_move(&list, ACTION_HELP));
}

static void prose_wraps_between_words(void **state)
{
    Prose prose = {0};
    report_add(&prose.report, TONE_TEXT, "alpha beta gamma delta");
    assert_int_equal(prose_wrap(&prose, 14), 2);
    assert_slice(slice_trim(prose.rows.items[1].text), "gamma delta");
    prose_free(&prose);
}

static void no_key_has_two_meanings_in_one_place(void **state)
{
    for (size_t i = 0; binding_at(i); i++) {
        const Binding *binding = binding_at(i);
        for (unsigned context = 1; context <= binding->contexts; context <<= 1)
            EACH (k, binding->keys)
                if (binding->keys[k] && (binding->contexts & context))
                    assert_int_equal(action_for_key(binding->keys[k], context), binding->action);
    }
}

int main(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_cut_between_characters),
        cmocka_unit_test(no_data_reaches_a_line_as_a_control_character),
        cmocka_unit_test(the_editor_goes_by_characters_words_and_history),
        cmocka_unit_test(a_list_stops_at_its_ends_and_a_search_goes_round),
        cmocka_unit_test(prose_wraps_between_words),
        cmocka_unit_test(no_key_has_two_meanings_in_one_place),
    };
    return cmocka_run_group_tests_name("ui", tests, NULL, NULL);
}
