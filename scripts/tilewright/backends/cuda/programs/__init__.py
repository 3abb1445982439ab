"""Programs on a GPU: their text, its builds, and what can be said of them without a device."""
