"""What launching a job needs to know about Spark: its command line, files, masters, logs and failures."""
