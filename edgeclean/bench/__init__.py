"""`edgeclean bench`: how fast this machine runs edgeclean, and the paper beside it."""
