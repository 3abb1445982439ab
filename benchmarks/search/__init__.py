"""The search and the space builder, against Kernel Tuner."""
