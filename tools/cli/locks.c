/* The locks are on the outputs themselves, so a run that is killed leaves nothing behind. They are
 * fcntl's, so that a script may still hold the same file with flock(1). */
#include "cli/paths.h"

#include "cli/cli.h"
#include "cli/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RETRY_MILLISECONDS = 20 };

/* False if another run has the file, or has just replaced it. */
static bool try_lock(cli_slot *slot, const char *path, bool updated)
{
    struct stat named, opened;
    if (stat(path, &named) != 0 || !S_ISREG(named.st_mode)) return true;
    slot->lock = open(path, (updated ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    if (slot->lock < 0) return true;
    struct flock whole = {.l_type = updated ? F_WRLCK : F_RDLCK};
    /* Any other failure means a file system without locks. */
    if (fcntl(slot->lock, F_OFD_SETLK, &whole) != 0) return errno != EAGAIN && errno != EACCES;
    return fstat(slot->lock, &opened) == 0 && stat(path, &named) == 0 &&
           cli_same_file(&opened, &named);
}

/* Takes all the locks or none, so that two runs never wait for each other. *busy is the output
 * that stood in the way, or NULL. */
static quern_status try_all(cli_context *cli, const char **busy, quern_error *err)
{
    *busy = NULL;
    for (size_t i = 0; i < cli->parse->slot_count && !*busy; i++) {
        cli_slot *slot = &cli->parse->slots[i];
        const char *path = cli_output_of(slot);
        if (!path) continue;
        if (!try_lock(slot, path, slot->updated))
            *busy = path;
        else if (slot->updated && !cli_output_is_updated(cli, path))
            return cli_fail(err, QUERN_EIO,
                            "another run has replaced %s, and the input is still the old file; "
                            "run this again",
                            path);
    }
    if (*busy) cli_unlock_outputs(cli);
    return QUERN_OK;
}

quern_status cli_lock_outputs(cli_context *cli, quern_error *err)
{
    const char *busy;
    for (size_t i = 0; i < cli->parse->slot_count; i++) {
        cli_slot *slot = &cli->parse->slots[i];
        slot->updated = cli_output_of(slot) && cli_output_is_updated(cli, cli_output_of(slot));
    }
    CLI_CHECK(try_all(cli, &busy, err));
    if (busy) cli_note(cli, "%s: waiting for another run that is writing it", busy);
    while (busy) {
        if (cli_interrupted()) return cli_fail(err, QUERN_ECANCELLED, "interrupted");
        (void)poll(NULL, 0, RETRY_MILLISECONDS);
        CLI_CHECK(try_all(cli, &busy, err));
    }
    return QUERN_OK;
}

void cli_unlock_outputs(cli_context *cli)
{
    for (size_t i = 0; i < cli->parse->slot_count; i++) {
        cli_slot *slot = &cli->parse->slots[i];
        if (slot->lock >= 0) close(slot->lock);
        slot->lock = -1;
    }
}
