"""The thin layer between the portable core and a MicroPython board. `bundle` packs it."""
