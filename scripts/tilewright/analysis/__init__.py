"""Questions about a kernel. Nothing here changes one."""
