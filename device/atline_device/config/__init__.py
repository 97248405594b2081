"""Configuration: the TOML file, overridden by flags."""
