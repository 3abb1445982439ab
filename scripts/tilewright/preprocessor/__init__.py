"""What the preprocessor makes of a source, for the config, the parser and the reference alike."""
