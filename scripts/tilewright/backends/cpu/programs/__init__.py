"""Programs on a CPU: one parallel region, in which launches advance as wavefronts."""
