/* From a key, a paste or a click to whoever should have it. */
#ifndef CDCSCOPE_UI_DISPATCH_H
#define CDCSCOPE_UI_DISPATCH_H

#include "ui/app/app.h"

/* False if it only edited the prompt, so that no frame is needed before the next input. */
bool dispatch_input(App *app, const Input *input);

#endif
