"""What is drawn on axes: the charts of the page, and the figures for a paper."""
