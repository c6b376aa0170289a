"""Pure readers of terminal text. They say what a screen shows and decide nothing."""
