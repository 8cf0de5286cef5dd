"""Calls as models write them, repaired where the meaning is plain, before anything sees them."""
