#include "cli/viewer_options.h"

#include "cli/open.h"

#include <locale.h>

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

static Theme choose_theme(const char *name)
{
    for (Theme theme = 0; name && theme < THEME_COUNT; theme++)
        if (strcmp(name, theme_name(theme)) == 0)
            return theme;
    return usual_theme();
}

bool viewer_options_read(const Arguments *arguments, ViewerOptions *options, Error *error)
{
    /* A container often has no locale at all, and yet a UTF-8 terminal. */
    if (!getenv("LC_ALL") && strcmp(setlocale(LC_CTYPE, NULL), "C") == 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    *options = (ViewerOptions){.format = arguments_format(arguments, "json"),
                               .view = arguments->view,
                               .theme = choose_theme(arguments->theme),
                               .ascii = arguments->ascii,
                               .uses_mouse = !arguments->no_mouse,
                               .read_only = arguments->read_only,
                               .uncommitted = arguments->uncommitted,
                               .follows = arguments->source.follow};
    bool is_valid = arguments_verify_options(arguments, &options->verify, error);
    options->verify.source = NULL;
    options->max_store = options->verify.stream.max_store;
    return is_valid && arguments_mask(arguments, &options->mask, error);
}
