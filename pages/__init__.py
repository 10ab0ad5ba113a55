"""One module per page: layout and callbacks, no science."""
