/* The small public functions of quern/core.h. */
#include <quern/core.h>

#include <string.h>

const char *quern_version(void)
{
    return QUERN_VERSION;
}

const char *quern_status_name(quern_status status)
{
    switch (status) {
    case QUERN_OK: return "success";
    case QUERN_EINVAL: return "invalid argument";
    case QUERN_ENOMEM: return "out of memory";
    case QUERN_EIO: return "input or output failed";
    case QUERN_EINPUT: return "unusable input";
    case QUERN_ECORRUPT: return "damaged file";
    case QUERN_ENEWER: return "file from a newer quern";
    case QUERN_EKIND: return "wrong kind of file";
    case QUERN_ELIMIT: return "beyond a limit";
    case QUERN_ENOTFOUND: return "no such id";
    case QUERN_EDIVERGED: return "training diverged";
    case QUERN_ECANCELLED: return "cancelled";
    }
    return "unknown status";
}

quern_id quern_id_of(const char *text)
{
    return (quern_id){text, strlen(text)};
}
