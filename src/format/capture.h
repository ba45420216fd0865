/* Finds out what kind of capture some bytes are, and cuts them into records as they come. */
#ifndef CDCSCOPE_FORMAT_CAPTURE_H
#define CDCSCOPE_FORMAT_CAPTURE_H

#include "base/error.h"
#include "format/scanner.h"

typedef struct Capture Capture;

/* Borrows all its arguments. `name` is for messages. Unless a format is `stated`, it is guessed. */
Capture *capture_create(const char *name, const WireFormat *stated, RelationSet *relations,
                        Sink *sink, Catalog *catalog);
void capture_free(Capture *capture);

/* These fail on input of another kind, and on a record past the limit. */
bool capture_feed(Capture *capture, Slice bytes, Error *error);
bool capture_finish(Capture *capture, Error *error);
/* At the present end of a file that may grow: fails if it has whole lines but no record. */
bool capture_may_go_on(const Capture *capture, Error *error);

/* Nothing has come for a while. That ends the open group in a format that has no COMMIT. */
void capture_pause(Capture *capture);

/* Something that the user should know about the input, to be freed; NULL when there is no more. */
char *capture_take_remark(Capture *capture);
bool capture_uses_sequence(const Capture *capture);
bool capture_is_masked(const Capture *capture);

#endif
