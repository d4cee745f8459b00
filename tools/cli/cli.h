/* Everything that a subcommand needs from the framework. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "cli/command.h"
#include "cli/flow.h"
#include "cli/mappings.h"
#include "cli/number.h"
#include "cli/paths.h"
#include "cli/report.h"
#include "cli/signals.h"
#include "cli/writer.h"

#endif
