#include "shell.h"

#include "complete.h"
#include "script.h"
#include "terminal.h"

#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define HISTORY_ENTRIES 1000

typedef struct {
    lochan_catalog *catalog;
    EditLine *editor;
    History *history;
    char *history_path; /* may be NULL */
    char *pending;      /* the lines of a statement that has not ended, or NULL */
} shell;

static shell *shell_of(EditLine *editor) {
    void *state;
    el_get(editor, EL_CLIENTDATA, &state);
    return state;
}

static char *prompt(EditLine *editor) {
    return shell_of(editor)->pending ? "   ...> " : "lochan> ";
}

static char *join(const char *first, const char *second, size_t second_size) {
    char *text;
    int size = asprintf(&text, "%s%.*s", first ? first : "", (int)second_size, second);
    return need(size < 0 ? NULL : text);
}

/* The length that all candidates share, ignoring case, in whole characters. */
static size_t shared_length(const string_list *found) {
    const char *first = found->items[0];
    size_t length = strlen(first);
    for (size_t i = 1; i < found->count; i++)
        while (strncasecmp(first, found->items[i], length) != 0 || (first[length] & 0xc0) == 0x80)
            if (--length == 0)
                return 0;
    return length;
}

static unsigned char apply_completions(EditLine *editor, const char *prefix, string_list *found) {
    if (found->count == 0)
        return CC_ERROR;
    size_t shared = shared_length(found);
    if (found->count > 1 && shared <= strlen(prefix)) {
        fputc('\n', stderr);
        for (size_t i = 0; i < found->count; i++)
            fprintf(stderr, "%s%s", found->items[i], i + 1 < found->count ? "  " : "\n");
        return CC_REDISPLAY;
    }
    char *text = found->items[0];
    text[shared] = '\0';
    el_deletestr(editor, (int)mbstowcs(NULL, prefix, 0));
    el_insertstr(editor, text);
    if (found->count == 1 && text[shared - 1] != '.')
        el_insertstr(editor, " ");
    return CC_REFRESH;
}

static unsigned char complete(EditLine *editor, wint_t key) {
    (void)key;
    const shell *state = shell_of(editor);
    const LineInfo *line = el_line(editor);
    const char *start = line->cursor;
    while (start > line->buffer && is_name_byte(start[-1]))
        start--;
    if (start == line->cursor && (start == line->buffer || start[-1] == '\t'))
        return el_insertstr(editor, "\t") == 0 ? CC_REFRESH : CC_ERROR; /* pasted indentation */
    char *prefix = join(NULL, start, line->cursor - start);
    char *statement = join(state->pending, line->buffer, line->lastchar - line->buffer);
    string_list found = {0};
    find_completions(state->catalog, statement, prefix, &found);
    unsigned char action = apply_completions(editor, prefix, &found);
    list_free(&found);
    free(statement);
    free(prefix);
    return action;
}

static void open_history(shell *state) {
    HistEvent event;
    state->history = need(history_init());
    history(state->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(state->history, &event, H_SETUNIQUE, 1);
    const char *named = getenv("LOCHAN_HISTORY"), *home = getenv("HOME");
    static const char file[] = "/.lochan_history";
    if (named)
        state->history_path = *named ? need(strdup(named)) : NULL;
    else if (home)
        state->history_path = join(home, file, strlen(file));
    if (state->history_path)
        history(state->history, &event, H_LOAD, state->history_path);
}

static void remember(shell *state) {
    HistEvent event;
    char *entry = join(NULL, state->pending, strlen(state->pending));
    for (size_t size = strlen(entry); size && entry[size - 1] == '\n';)
        entry[--size] = '\0';
    if (*entry) {
        history(state->history, &event, H_ENTER, entry);
        if (state->history_path)
            history(state->history, &event, H_SAVE, state->history_path);
    }
    free(entry);
}

/* The editor draws on standard error, since standard output is for results. */
static void open_editor(shell *state) {
    setlocale(LC_CTYPE, "");
    if (MB_CUR_MAX == 1) /* SQL is UTF-8, and the editor drops what its locale cannot decode */
        setlocale(LC_CTYPE, "C.UTF-8");
    EditLine *editor = state->editor = need(el_init("lochan", stdin, stderr, stderr));
    el_set(editor, EL_CLIENTDATA, state);
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, state->history);
    el_wset(editor, EL_ADDFN, L"complete", L"Complete a name", complete); /* el_set leaks here */
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_source(editor, NULL);
}

static bool is_word(const char *line, const char *word) {
    line += strspn(line, " \t");
    size_t size = strlen(word);
    return strncasecmp(line, word, size) == 0 && !line[size + strspn(line + size, " \t\n;")];
}

static void forget_pending(shell *state) {
    free(state->pending);
    state->pending = NULL;
}

/* False when the user leaves. */
static bool take_line(shell *state, const arguments *args, const char *line, size_t size) {
    if (!state->pending && (is_word(line, "exit") || is_word(line, "quit")))
        return false;
    if (!state->pending && is_word(line, "help")) {
        say("End each statement with a semicolon. Try SHOW NAMESPACES, SHOW TABLES, DESCRIBE t\n"
            "or SELECT * FROM 'FILE.csv'. Tab completes, Ctrl-R searches the history, Ctrl-C\n"
            "cancels, and exit or Ctrl-D leaves.");
        return true;
    }
    char *text = join(state->pending, line, size);
    free(state->pending);
    state->pending = text;
    if (lochan_sql_is_complete(text)) {
        remember(state);
        run_script(state->catalog, args, text);
        forget_pending(state);
    }
    return true;
}

int run_shell(lochan_catalog *catalog, const arguments *args) {
    shell state = {.catalog = catalog};
    open_history(&state);
    open_editor(&state);
    say("Lochan %s. End each statement with a semicolon; help says more.", lochan_version());
    for (bool going = true; going && caught_signal() != SIGTERM;) {
        catch_interrupts();
        int size;
        const char *line = el_gets(state.editor, &size);
        if (line && size > 0) {
            going = take_line(&state, args, line, strlen(line));
        } else {
            going = caught_signal() == SIGINT;
            say("%s", going ? "^C" : "");
            forget_pending(&state);
        }
    }
    forget_pending(&state);
    el_end(state.editor);
    history_end(state.history);
    free(state.history_path);
    return EXIT_DONE;
}
