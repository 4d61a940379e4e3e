"""Turns a study into one page that says what to change, why it works, and how sure we are."""
