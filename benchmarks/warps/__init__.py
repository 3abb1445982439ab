"""What warp-specialised chemistry kernels need on sm_90, beside one thread for each point."""
