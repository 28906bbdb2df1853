"""Where the cells of a strip go."""
