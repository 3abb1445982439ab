"""Warp specialisation, after Singe: a lane is a work-item, and a warp does a part of its work.

`layout.lay_out` reads as the list of passes, and `overlay.overlaid` writes the result as code.
"""
