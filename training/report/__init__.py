"""The validation report, and the pages and plots that other studies share with it."""
