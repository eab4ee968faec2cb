"""Tasks in GAIA's format: loading, running and scoring them."""
