#include "diff/comparison.h"

#include "base/json_text.h"
#include "base/map.h"
#include "diff/sequence_diff.h"

/* Anything deeper stays on one line. */
enum {
    MAX_INDENT = 32,
    MAX_PATHS = 50
};

/* A value that is empty is absent on this side. */
typedef struct Member {
    Slice name;
    Slice value;
    bool more; /* a comma follows */
    bool paired;
    struct Member *next_of_name;
} Member;

typedef ARRAY(Member) Members;

typedef struct Walk {
    Comparison comparison;
    Buffer path;
    bool two_sided;
} Walk;

static void add_line(Walk *walk, int depth, const Member sides[2], bool ends_member, bool changed)
{
    LinePair pair = {.changed = changed && walk->two_sided};
    for (int side = 0; side < 2; side++) {
        Buffer *text = &walk->comparison.texts[side];
        pair.present[side] = sides[side].value.length > 0;
        if (!pair.present[side])
            continue;
        pair.lines[side].start = (uint32_t)text->length;
        for (int i = 0; i < depth; i++)
            buffer_add(text, "  ");
        buffer_add_slice(text, sides[side].name);
        buffer_add(text, sides[side].name.length ? ": " : "");
        buffer_add_slice(text, sides[side].value);
        buffer_add(text, ends_member && sides[side].more ? "," : "");
        pair.lines[side].end = (uint32_t)text->length;
    }
    comparison_add_pair(&walk->comparison, pair);
}

static Members members_of(Slice container)
{
    Members list = {0};
    JsonMembers members = json_members(container);
    for (Member member = {.more = true}; json_next_member(&members, &member.name, &member.value);)
        ARRAY_PUSH(list, member);
    if (list.count)
        ARRAY_LAST(list).more = false;
    return list;
}

static void compare(Walk *walk, int depth, const Member sides[2], bool path_is_noted);

static void descend(Walk *walk, int depth, const Member sides[2], size_t index, bool path_is_noted)
{
    size_t length = walk->path.length;
    Slice name = sides[sides[1].value.length > 0].name;
    buffer_add_char(&walk->path, name.length ? '.' : '[');
    if (name.length) {
        buffer_add_bytes(&walk->path, name.data + 1, name.length - 2);
    } else {
        buffer_add_number(&walk->path, index);
        buffer_add_char(&walk->path, ']');
    }
    compare(walk, depth + 1, sides, path_is_noted);
    walk->path.length = length;
}

static void compare_objects(Walk *walk, int depth, Members lists[2], bool path_is_noted)
{
    Map by_name = {0};
    /* The json type keeps repeated names. Those pair off in their order. */
    for (size_t i = lists[1].count; i-- > 0;) {
        Member *member = &lists[1].items[i];
        member->next_of_name = map_get(&by_name, member->name);
        map_put(&by_name, member->name, member);
    }
    for (size_t i = 0; i < lists[0].count; i++) {
        Member sides[2] = {lists[0].items[i]};
        Member *other = map_get(&by_name, sides[0].name);
        if (other) {
            other->paired = true;
            map_put(&by_name, other->name, other->next_of_name);
            sides[1] = *other;
        }
        descend(walk, depth, sides, i, path_is_noted);
    }
    for (size_t i = 0; i < lists[1].count; i++)
        if (!lists[1].items[i].paired)
            descend(walk, depth, (Member[]){{.more = false}, lists[1].items[i]}, i, path_is_noted);
    map_free(&by_name, NULL);
}

static void compare_arrays(Walk *walk, int depth, Members lists[2], bool path_is_noted)
{
    Sequence sequences[2] = {0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < lists[side].count; i++)
            ARRAY_PUSH(sequences[side].hashes, slice_hash(lists[side].items[i].value, 0));
    sequence_diff(&sequences[0], &sequences[1]);
    size_t next[2] = {0, 0};
    while (next[0] < lists[0].count || next[1] < lists[1].count) {
        bool changed[2];
        for (int side = 0; side < 2; side++)
            changed[side] = next[side] < lists[side].count && sequences[side].changed[next[side]];
        Member sides[2] = {0};
        size_t index = 0;
        for (int side = 0; side < 2; side++)
            if (next[side] < lists[side].count && (changed[side] || !changed[!side])) {
                index = next[side]++;
                sides[side] = lists[side].items[index];
            }
        descend(walk, depth, sides, index, path_is_noted);
    }
    sequence_free(&sequences[0]);
    sequence_free(&sequences[1]);
}

static void note_path(Walk *walk, const Member sides[2])
{
    const char *what = "changed";
    if (!sides[0].value.length)
        what = "added";
    else if (!sides[1].value.length)
        what = "removed";
    for (int side = 0; side < 2 && !walk->comparison.path_count; side++)
        walk->comparison.first_values[side] = sides[side].value;
    if (walk->two_sided && walk->comparison.path_count++ < MAX_PATHS)
        string_list_add(&walk->comparison.paths,
                        xformat("$%s %s", buffer_string(&walk->path), what));
}

static void compare(Walk *walk, int depth, const Member sides[2], bool path_is_noted)
{
    Slice a = sides[0].value;
    Slice b = sides[1].value;
    bool one_sided = !a.length || !b.length;
    char opener = '\0';
    if (a.length)
        opener = a.data[0];
    else if (b.length)
        opener = b.data[0];
    bool opens = (opener == '{' || opener == '[') && (one_sided || opener == b.data[0]) &&
                 MAX(a.length, b.length) > 2 && depth < MAX_INDENT;
    bool differs = opens ? one_sided : !slice_equal(a, b);
    if (differs && !path_is_noted)
        note_path(walk, sides);
    if (!opens) {
        add_line(walk, depth, sides, true, differs);
        return;
    }

    Member marks[2] = {sides[0], sides[1]};
    for (int side = 0; side < 2; side++)
        marks[side].value = slice_head(sides[side].value, 1);
    add_line(walk, depth, marks, false, differs);
    Members lists[2] = {members_of(a), members_of(b)};
    (opener == '{' ? compare_objects : compare_arrays)(walk, depth, lists, differs);
    for (int side = 0; side < 2; side++) {
        free(lists[side].items);
        marks[side].name = slice_of("");
        marks[side].value = slice_from(sides[side].value, sides[side].value.length - 1);
    }
    add_line(walk, depth, marks, true, differs);
}

Comparison compare_json(const Slice *before, const Slice *after)
{
    Walk walk = {.two_sided = before && after};
    Member sides[2] = {{.value = before ? slice_trim(*before) : slice_of("")},
                       {.value = after ? slice_trim(*after) : slice_of("")}};
    if (before || after)
        compare(&walk, 0, sides, false);
    buffer_free(&walk.path);
    return walk.comparison;
}
