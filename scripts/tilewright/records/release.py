"""The package's version. pyproject.toml reads it here, so an uninstalled copy knows it too."""

VERSION = "0.1.0"
