"""Native engines: what one would take over, what that would gain, and how it is switched on."""
