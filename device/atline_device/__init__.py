"""The analyser beside the line: instruments, the measuring cycle and the journal."""
