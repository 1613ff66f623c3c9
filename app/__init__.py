"""The command line, the API, the pages and the jobs."""
