"""The Markdown that the bot posts. Each piece is a pure function of stored values."""
