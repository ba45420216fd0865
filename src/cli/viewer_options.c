#include "cli/viewer_options.h"

#include "cli/open.h"

#include <locale.h>
#include <strings.h>

static Theme usual_theme(void)
{
    const char *no_color = getenv("NO_COLOR");
    const char *colours = getenv("COLORFGBG");
    const char *background = colours ? strrchr(colours, ';') : NULL;
    if (no_color && *no_color)
        return THEME_MONO;
    return background && (strcmp(background, ";7") == 0 || strcmp(background, ";15") == 0)
               ? THEME_LIGHT
               : THEME_DARK;
}

static bool read_theme(const char *name, Theme *theme, Error *error)
{
    static const char *const names[] = {
        [THEME_DARK] = "dark", [THEME_LIGHT] = "light", [THEME_MONO] = "mono"};
    *theme = usual_theme();
    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i]) == 0) {
            *theme = (Theme)i;
            return true;
        }
    return !name ||
           USAGE(error, "unrecognized theme \"%s\": the themes are dark, light and mono", name);
}

bool viewer_options_read(const Arguments *arguments, ViewerOptions *options, Error *error)
{
    /* A container often has no locale at all, and yet a UTF-8 terminal. */
    if (!getenv("LC_ALL") && strcmp(setlocale(LC_CTYPE, NULL), "C") == 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    StreamOptions stream = {0};
    *options = (ViewerOptions){.ascii = arguments->ascii,
                               .uses_mouse = !arguments->no_mouse,
                               .read_only = arguments->read_only,
                               .follows = arguments->source.follow};
    bool is_valid = read_theme(arguments->theme, &options->theme, error) &&
                    arguments_format(arguments, "json", &options->format, error) &&
                    arguments_stream_options(arguments, &stream, error);
    options->max_store = stream.max_store;
    return is_valid;
}
