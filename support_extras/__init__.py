"""All that the course does not teach, a folder for each thing. These paths are not API."""
