// Every command, in the order of --help. The includer defines COMMAND.

COMMAND(run)
COMMAND(report)
COMMAND(summary)
COMMAND(diff)
COMMAND(check)
COMMAND(export)
COMMAND(import)
COMMAND(help)
