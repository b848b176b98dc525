// Every command, in the order of --help. The includer defines COMMAND.

COMMAND(export)
COMMAND(import)
COMMAND(help)
