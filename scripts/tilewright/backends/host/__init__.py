"""What backends share whose code this machine's compiler builds and its processor runs."""
