"""What every part of the bot needs: the settings, the log and the calendar."""
