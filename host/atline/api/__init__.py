"""The public functions, one for each command. `atline` imports each on first use."""
