"""A class's entries: reading what was handed in, and keeping the students' names private."""
