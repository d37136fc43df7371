"""Tools for the afternoon on which edgeclean is fitted."""
