"""The integer program that picks tile shapes and what lives in which memory."""
