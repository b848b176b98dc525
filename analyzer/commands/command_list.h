// Every command, in the order of --help. The includer defines COMMAND.

COMMAND(import)
COMMAND(help)
