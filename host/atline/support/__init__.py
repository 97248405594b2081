"""What every package needs: checked arguments, whole files, progress, and pieces of messages."""
