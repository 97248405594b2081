"""Errors that a user can act on. Commands print them as one message and exit with status 2."""


class AtlineError(Exception):
    """Bad input. The message names the place, the cause and the remedy."""


class ModelError(AtlineError):
    """A model file that is missing, damaged, too new, or wrong on this machine."""


class ChannelError(AtlineError):
    """Readings that lack channels which a model needs."""
