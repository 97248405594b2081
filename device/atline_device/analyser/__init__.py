"""The run: the cycle, joined to a port, a clock, the journal and the command socket."""
