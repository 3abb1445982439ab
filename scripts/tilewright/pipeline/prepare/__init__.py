"""What happens before the first job: the config is read, and the results folder made ready."""
