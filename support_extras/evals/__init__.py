"""The full `support-eval` command: suites, trials, recordings and result files."""
