"""Winners under their roofs, with working sets from within L1 to far beyond L3."""
