from atline_shared.errors import AtlineError, ChannelError, ModelError

__all__ = ["AtlineError", "ChannelError", "ModelError"]
