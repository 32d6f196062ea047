"""The suite file: its model, its declarations and its loading."""
