#include "ui/term/terminal.h"

#include "base/base64.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/timestamp.h"

#include <assert.h>
#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <unistd.h>

/* Apple's ncurses cannot report the wheel going down. */
#ifndef BUTTON5_PRESSED
#define BUTTON5_PRESSED 0
#endif

enum {
    ESCAPE_DELAY_MS = 25,
    PASTE_PATIENCE_MS = 3000,
    CODE_PASTE_BEGIN = KEY_MAX + 1000,
    CODE_PASTE_END,
};

struct Terminal {
    FILE *keyboard;
    SCREEN *curses;
    Signals *signals;
    Wakeup *wakeup;
    Suspension *suspension;
    Buffer pasted;
    int64_t pasting_until; /* 0 outside a paste */
};

static void send_sequence(const char *sequence)
{
    fputs(sequence, stdout);
    fflush(stdout);
}

static void take_over(void)
{
    refresh();
    send_sequence("\033[?2004h");
}

static void give_back(void)
{
    if (!stdscr || isendwin())
        return;
    send_sequence("\033[?2004l");
    endwin();
}

/* Not safe in a handler, but the program is lost anyway and the user's shell is not. */
static void give_back_and_die(int number)
{
    give_back(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
    raise(number);
}

static void give_back_on_crash(void)
{
    static const int fatal[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    struct sigaction action = {.sa_handler = give_back_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction present;
        if (sigaction(fatal[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    }
    atexit(give_back);
}

bool terminal_has_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

Terminal *terminal_open(Wakeup *wakeup, Suspension *suspension, Error *error)
{
    static const int watched[] = {SIGWINCH, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, 0};
    FILE *keyboard = fopen("/dev/tty", "re");
    if (!keyboard) {
        error_set(error, ERROR_FAILED, "could not open the terminal: %s", strerror(errno));
        return NULL;
    }
    Signals *signals = signals_watch(watched, wakeup);
    const char *type = getenv("TERM");
    SCREEN *curses = slice_is(slice_of(type), "dumb") ? NULL : newterm(NULL, stdout, keyboard);
    if (!curses) {
        error_set(error, ERROR_FAILED, "cannot draw on a terminal of type \"%s\"",
                  type ? type : "");
        error_hint(error, "Set TERM=xterm-256color, or use \"cdcscope dump\".");
        signals_release(signals);
        fclose(keyboard);
        return NULL;
    }
    Terminal *terminal = xcalloc(1, sizeof *terminal);
    *terminal = (Terminal){keyboard, curses, signals, wakeup, suspension};
    give_back_on_crash();
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    define_key("\033[200~", CODE_PASTE_BEGIN);
    define_key("\033[201~", CODE_PASTE_END);
    take_over();
    return terminal;
}

void terminal_close(Terminal *terminal)
{
    give_back();
    delscreen(terminal->curses);
    signals_release(terminal->signals);
    fclose(terminal->keyboard);
    buffer_free(&terminal->pasted);
    free(terminal);
}

static void follow_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    terminal_repaint();
}

/* Gives whether the keyboard is ready. On macOS, poll() does not work on /dev/tty. */
static bool wait_for_keyboard(Terminal *terminal, Wakeup *also, int timeout_ms)
{
    const int waited[] = {fileno(terminal->keyboard), wakeup_descriptor(terminal->wakeup),
                          wakeup_descriptor(also)};
    fd_set ready;
    FD_ZERO(&ready);
    int highest = 0;
    for (size_t i = 0; i < COUNT_OF(waited); i++) {
        assert(waited[i] < FD_SETSIZE);
        if (waited[i] >= 0)
            FD_SET(waited[i], &ready);
        highest = MAX(highest, waited[i]);
    }
    struct timeval timeout = {timeout_ms / 1000, (suseconds_t)(timeout_ms % 1000) * 1000};
    int count = select(highest + 1, &ready, NULL, NULL, timeout_ms < 0 ? NULL : &timeout);
    return count > 0 && FD_ISSET(waited[0], &ready);
}

int terminal_wait(Terminal *terminal, Wakeup *also, int timeout_ms)
{
    bool has_input = wait_for_keyboard(terminal, also, timeout_ms);
    wakeup_lower(terminal->wakeup);
    if (has_input && !isatty(fileno(terminal->keyboard)))
        return SIGHUP;
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (signals_take(terminal->signals, endings[i]))
            return endings[i];
    if (signals_take(terminal->signals, SIGTSTP)) {
        give_back();
        suspension_stop_process(terminal->suspension);
        take_over();
    }
    if (signals_take(terminal->signals, SIGCONT)) {
        reset_prog_mode();
        follow_size();
    }
    if (signals_take(terminal->signals, SIGWINCH))
        follow_size();
    return 0;
}

bool terminal_needs_attention(Terminal *terminal)
{
    return wakeup_is_raised(terminal->wakeup) || wait_for_keyboard(terminal, NULL, 0);
}

static int key_for_code(wint_t code)
{
    static const int keys[][2] = {
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_DC, PRESS_DELETE},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_BTAB, PRESS_TAB},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if ((wint_t)keys[i][0] == code)
            return keys[i][1];
    return PRESS_UNKNOWN;
}

static int key_for_character(wint_t character)
{
    if (character == '\n')
        return PRESS_ENTER;
    return character == CONTROL('H') ? PRESS_BACKSPACE : (int)character;
}

static bool read_mouse(Input *input)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return false;
    *input =
        (Input){event.bstate & BUTTON1_PRESSED ? INPUT_CLICK : INPUT_WHEEL,
                event.bstate & BUTTON4_PRESSED ? PRESS_UP : PRESS_DOWN, .y = event.y, .x = event.x};
    return event.bstate & (BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED);
}

static bool read_pasted(Terminal *terminal, bool is_code, wint_t code, Input *input)
{
    if (is_code && code == CODE_PASTE_END) {
        terminal->pasting_until = 0;
        *input = (Input){INPUT_PASTE, .text = buffer_slice(&terminal->pasted)};
        return true;
    }
    terminal->pasting_until = clock_ms() + PASTE_PATIENCE_MS;
    if (!is_code && code && terminal->pasted.length <= MAX_PASTE)
        utf8_encode(&terminal->pasted, code == '\r' ? '\n' : code);
    return false;
}

/* The tail of a key that terminfo does not know would otherwise act as several others. */
static bool skip_unknown_sequence(void)
{
    wint_t code;
    int result = get_wch(&code);
    if (result == OK && code == '[') {
        while (get_wch(&code) == OK && code < '@')
            ;
        return true;
    }
    if (result == OK)
        unget_wch((wchar_t)code);
    else if (result == KEY_CODE_YES)
        ungetch((int)code);
    return false;
}

bool terminal_read(Terminal *terminal, Input *input)
{
    wint_t code;
    for (int result; (result = get_wch(&code)) != ERR;) {
        bool is_code = result == KEY_CODE_YES;
        if (clock_ms() < terminal->pasting_until) {
            if (read_pasted(terminal, is_code, code, input))
                return true;
        } else if (is_code && code == CODE_PASTE_BEGIN) {
            terminal->pasting_until = clock_ms() + PASTE_PATIENCE_MS;
            buffer_clear(&terminal->pasted);
        } else if (is_code && code == KEY_MOUSE) {
            if (read_mouse(input))
                return true;
        } else if (!is_code && code == CONTROL('Z')) {
            /* The whole job stops, so that a pipe's writer does too. */
            kill(0, SIGTSTP);
        } else if (!is_code && code == PRESS_ESCAPE) {
            *input = (Input){INPUT_KEY, skip_unknown_sequence() ? PRESS_UNKNOWN : PRESS_ESCAPE};
            return true;
        } else if (!is_code || code != KEY_RESIZE) {
            *input = (Input){INPUT_KEY, is_code ? key_for_code(code) : key_for_character(code)};
            return true;
        }
    }
    return false;
}

void terminal_use_mouse(bool wanted)
{
    mousemask(wanted ? BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0, NULL);
}

void terminal_repaint(void)
{
    clearok(curscr, true);
}

void terminal_copy(Slice text)
{
    Buffer sequence = {0};
    buffer_add(&sequence, "\033]52;c;");
    base64_add(&sequence, text);
    buffer_add_char(&sequence, '\a');
    send_sequence(buffer_string(&sequence));
    buffer_free(&sequence);
}
