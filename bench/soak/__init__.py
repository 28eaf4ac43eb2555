"""An hour of one-second commits to two tables, which only the service compacts and cleans."""
