"""A class's entries on the way in, and its results on the way out."""
