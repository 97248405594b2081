"""The subcommands. Each parses its options, calls the API, and prints the result."""
