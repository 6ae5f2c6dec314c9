"""The service: HTTP, the store, the jobs and the command line, in a folder per feature."""
