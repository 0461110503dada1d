"""The built-in renderer, which paints a level panorama column by column."""
