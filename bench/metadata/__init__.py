"""Small commits from 1 and 16 processes; commits and plans on a table with a long history."""
