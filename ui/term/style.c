#include "ui/term/style.h"

const char *theme_name(Theme theme)
{
    static const char *const names[THEME_COUNT] = {
        [THEME_DARK] = "dark", [THEME_LIGHT] = "light", [THEME_MONO] = "mono"};
    return names[theme];
}
