"""From users' tables and study folders to what each analysis takes."""
