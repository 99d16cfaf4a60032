"""The course as static files, for `osdg site`."""
