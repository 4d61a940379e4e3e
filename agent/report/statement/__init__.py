"""A fleet's statement: in a few lines, as a page and a table, and for Prometheus."""
